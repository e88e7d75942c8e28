"""The Python values that a CUDA graph bakes in: loss weights, rates, modes, hooks."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn


class PythonState:
    """A shallow copy of a module's attributes, its children's, and their helper objects'."""

    def __init__(self, module: nn.Module | None) -> None:
        self._live = list(_containers(module, set(), enter_helpers=False))
        self._copies = [list(x) if isinstance(x, list) else dict(x) for x in self._live]

    def has_changed(self) -> bool:
        try:
            return self._live != self._copies  # which passes over identical values in C
        except (RuntimeError, ValueError):  # a tensor or an array was replaced
            return True


def _containers(value: Any, seen: set[int], enter_helpers: bool) -> Iterator[dict | list]:
    if id(value) in seen or isinstance(value, Tensor):
        return
    seen.add(id(value))
    is_module = isinstance(value, nn.Module)
    if not isinstance(value, dict | list | tuple):
        if not (
            is_module or (enter_helpers and hasattr(value, "__dict__") and not callable(value))
        ):
            return
        value, enter_helpers = vars(value), is_module
    if not isinstance(value, tuple):
        yield value
    for item in value.values() if isinstance(value, dict) else value:
        yield from _containers(item, seen, enter_helpers)
