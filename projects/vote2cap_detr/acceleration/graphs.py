"""Replaying whole functions as CUDA graphs, since launching their kernels costs more than running
them."""

import gc
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from weakref import WeakSet

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from .python_state import PythonState

Result = TypeVar("Result")

_MAX_GRAPHS = 32  # further shapes run eagerly
_live_graphs: WeakSet[Any] = WeakSet()  # they share one pool of memory


def is_capturing() -> bool:
    """Whether the host must not read from the GPU just now."""
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def padded_size(size: int, step: int, device: torch.device) -> int:
    """At least 1, and on a GPU a multiple of `step`, so that a few graphs serve all batches."""
    size = max(size, 1)
    return size + -size % step if device.type == "cuda" else size


@dataclass
class _Graph:
    graph: "torch.cuda.CUDAGraph"
    inputs: list[Tensor]
    result: Any


@dataclass
class _Call:
    state: PythonState
    graph: _Graph | None = None


class GraphCache:
    """Runs a function eagerly when its argument shapes are new, and from a graph after that.

    The function must not read tensors on the host. Only its arguments, autocast and the attributes
    of the module that it `reads` may steer it: when one of those changes, it runs eagerly again.
    Graphs hold the weights' addresses, so `clear` them when those change.
    """

    __slots__ = ("_calls", "can_capture")  # which keeps a cache out of its owner's `PythonState`

    def __init__(self, can_capture: Callable[[Tensor], bool] | None) -> None:
        """`can_capture` judges by a call's first tensor. With None, all runs eagerly."""
        self.can_capture = can_capture
        self._calls: dict[Hashable, _Call] = {}

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.can_capture,)  # a copy of a model has other addresses

    def __len__(self) -> int:
        return sum(call.graph is not None for call in self._calls.values())

    def clear(self) -> None:
        self._calls.clear()

    def run(
        self, function: Callable[..., Result], *args: Any, reads: nn.Module | None = None
    ) -> Result:
        leaves, structure = tree_flatten(args)
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        if not (self.can_capture and self.can_capture(tensors[0])):
            return function(*args)

        layout = tuple((x.shape, x.dtype) if isinstance(x, Tensor) else x for x in leaves)
        key = (function, layout, torch.is_autocast_enabled(), torch.is_inference_mode_enabled())
        call = self._calls.get(key)
        if call is None or call.state.has_changed():
            if call or len(self._calls) < _MAX_GRAPHS:
                self._calls[key] = _Call(PythonState(reads))
            return function(*args)  # also compiles the kernels, which capturing cannot

        if call.graph is None:
            call.graph = _capture(function, tree_map_only(Tensor, Tensor.clone, leaves), structure)
        captured = call.graph
        for target, source in zip(captured.inputs, tensors, strict=True):
            target.copy_(source)
        captured.graph.replay()
        # The graphs share their memory, so the next replay of any of them may overwrite this.
        return tree_map_only(Tensor, Tensor.clone, captured.result)


def _capture(function: Callable[..., Any], leaves: list[Any], structure: Any) -> _Graph:
    gc.collect()  # a dead graph must not be freed in mid-capture
    sibling = next(iter(_live_graphs), None)
    pool = sibling and sibling.pool()
    graph, stream = torch.cuda.CUDAGraph(), _capture_stream(torch.cuda.current_device())
    # Data loaders pin memory from a thread of their own, which the default mode forbids.
    with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
        result = function(*tree_unflatten(leaves, structure))
    _live_graphs.add(graph)
    return _Graph(graph, [leaf for leaf in leaves if isinstance(leaf, Tensor)], result)


@cache
def _capture_stream(device: int) -> "torch.cuda.Stream":
    """Always the same, since freed memory is reused only on its own stream."""
    return torch.cuda.Stream(device)
