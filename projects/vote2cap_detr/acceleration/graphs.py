"""Replaying whole functions as CUDA graphs, since launching their kernels costs more than running
them."""

import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import RLock
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from .python_state import PythonState

_MAX_GRAPHS = 32  # further shapes run eagerly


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


@dataclass(eq=False)
class _Call:
    state: PythonState
    trains: bool
    graph: _Graph | None = None


class _Pool:
    """The memory that all graphs share, so that each may overwrite what another computed."""

    def __init__(self) -> None:
        self.calls: WeakSet[_Call] = WeakSet()  # those that have a graph
        self._lock = RLock()
        self._last_stream: torch.cuda.Stream | None = None

    @contextmanager
    def turn(self, device: torch.device) -> Iterator[None]:
        """One thread at a time, whose kernels follow those of the one before."""
        with self._lock:
            if device.type == "cuda":
                stream = torch.cuda.current_stream(device)
                if self._last_stream is not None and self._last_stream != stream:
                    stream.wait_stream(self._last_stream)
                self._last_stream = stream
            yield

    def make_room(self) -> None:
        """An eager run cannot use the pool, and beside a training step's would double the peak."""
        if any(call.trains for call in self.calls):
            while self.calls:
                self.calls.pop().graph = None  # to be captured again at its next use
            torch.cuda.empty_cache()


_pool = _Pool()


class GraphCache:
    """Runs a function eagerly when its argument shapes are new, and from a graph after that.

    The function must not read tensors on the host. Only its arguments, the precision and the
    attributes of the module that it `reads` may steer it: when one of those changes, it runs
    eagerly again. Graphs hold the weights' addresses, so `clear` them when those change.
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

    def run[Result](
        self, function: Callable[..., Result], *args: Any, reads: nn.Module | None = None
    ) -> Result:
        leaves, structure = tree_flatten(args)
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        if not (self.can_capture and self.can_capture(tensors[0])):
            return function(*args)

        device = tensors[0].device
        layout = tuple((x.shape, x.dtype) if isinstance(x, Tensor) else x for x in leaves)
        key = (function, layout, _precision(device), torch.is_inference_mode_enabled())
        with _pool.turn(device):
            call = self._calls.get(key)
            if call is None or call.state.has_changed():
                if call or len(self._calls) < _MAX_GRAPHS:
                    _pool.make_room()
                    self._calls[key] = _Call(PythonState(reads), torch.is_grad_enabled())
                return function(*args)  # also compiles the kernels, which capturing cannot

            if call.graph is None:
                with _without_cached_casts():
                    inputs = tree_map_only(Tensor, Tensor.clone, leaves)
                    call.graph = _capture(function, inputs, structure)
                _pool.calls.add(call)
            for target, source in zip(call.graph.inputs, tensors, strict=True):
                target.copy_(source)
            call.graph.graph.replay()
            return tree_map_only(Tensor, Tensor.clone, call.graph.result)  # out of the pool


def _precision(device: torch.device) -> Hashable:
    autocast = torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type)
    return autocast, torch.backends.cuda.matmul.fp32_precision


@contextmanager
def _without_cached_casts() -> Iterator[None]:
    """A graph would keep reading a weight's cast after the caller's autocast had freed it."""
    enabled = torch.is_autocast_cache_enabled()
    torch.set_autocast_cache_enabled(False)
    try:
        yield
    finally:
        torch.set_autocast_cache_enabled(enabled)


def _capture(function: Callable[..., Any], leaves: list[Any], structure: Any) -> _Graph:
    gc.collect()  # a dead graph must not be freed in mid-capture
    sibling = next((call.graph.graph for call in _pool.calls if call.graph), None)
    pool = sibling.pool() if sibling else None
    graph, stream = torch.cuda.CUDAGraph(), _capture_stream(torch.cuda.current_device())
    # Data loaders pin memory from a thread of their own, which the default mode forbids.
    with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
        result = function(*tree_unflatten(leaves, structure))
    return _Graph(graph, [leaf for leaf in leaves if isinstance(leaf, Tensor)], result)


@cache
def _capture_stream(device: int) -> "torch.cuda.Stream":
    """Always the same, since freed memory is reused only on its own stream."""
    return torch.cuda.Stream(device)
