"""Compiling the network block by block: layers share their code, so warm-up stays short."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

import torch
from mmengine.logging import print_log

_compiling = ContextVar("compiling", default=False)


def fusable[**Arguments, Result](block: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a function that runs compiled inside `fused_blocks`, and as written elsewhere."""

    @wraps(block)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return (_compiled(block) if _compiling.get() else block)(*args, **kwargs)

    return run


@contextmanager
def fused_blocks(enabled: bool = True) -> Iterator[None]:
    """For CUDA tensors. Their backward pass must run outside autocast."""
    if not (enabled and _compiler_runs()):
        yield
        return
    from torch._functorch import config

    token = _compiling.set(True)
    try:
        # By default, float32 islands would be differentiated in the surrounding low precision.
        with config.patch(backward_pass_autocast="off"):
            yield
    finally:
        _compiling.reset(token)


@cache
def _compiled(block: Callable[..., Any]) -> Callable[..., Any]:
    # Static shapes give the best kernels. Past its limit of recompiles, torch runs a block eagerly.
    return torch.compile(block, dynamic=False)


@cache
def _compiler_runs() -> bool:
    try:
        torch.compile(lambda x: x + 1)(torch.zeros(1, device="cuda"))
    except Exception as error:  # anything from a missing C compiler to a read-only cache
        print_log(
            f"torch.compile cannot run here ({error}). The model runs uncompiled.",
            "current",
            logging.WARNING,
        )
        return False
    return True
