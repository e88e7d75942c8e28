"""The Python values that a CUDA graph bakes in: loss weights, rates, modes, hooks."""

from collections.abc import Iterator
from logging import Logger
from types import ModuleType
from typing import Any

from torch import Tensor, nn

_OPAQUE = (Tensor, type, ModuleType, Logger)
_HELPER_DEPTH = 2  # a module's helpers, such as the objective, and theirs


class PythonState:
    """A shallow copy of a module's attributes, its children's, and their helper objects'."""

    def __init__(self, module: nn.Module | None) -> None:
        self._live = list(_containers(module, set(), helper_depth=0))
        self._copies = [list(x) if isinstance(x, list) else dict(x) for x in self._live]

    def has_changed(self) -> bool:
        try:
            return self._live != self._copies  # which passes over identical values in C
        except (RuntimeError, ValueError):  # a tensor or an array was replaced
            return True


def _containers(value: Any, seen: set[int], helper_depth: int) -> Iterator[dict | list]:
    if id(value) in seen or isinstance(value, _OPAQUE):
        return
    contents: dict | list | tuple
    if isinstance(value, nn.Module):
        contents, helper_depth = vars(value), _HELPER_DEPTH
    elif isinstance(value, dict | list | tuple):
        contents = value
    elif helper_depth and hasattr(value, "__dict__"):
        contents, helper_depth = vars(value), helper_depth - 1
    else:
        return
    seen.add(id(value))
    if not isinstance(contents, tuple):
        yield contents
    for item in contents.values() if isinstance(contents, dict) else contents:
        yield from _containers(item, seen, helper_depth)
