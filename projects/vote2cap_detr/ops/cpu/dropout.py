"""Dropout. torch's own draws its numbers one by one, for longer than the layer takes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .jit import cpu_kernel


def dropout(x: Tensor, rate: float) -> Tensor:
    if x.dtype != torch.float32 or rate in (0, 1):
        return torch.nn.functional.dropout(x, rate)
    return _HashedDropout.apply(x, rate, *torch.randint(2**32, (2,)).tolist())


class _HashedDropout(torch.autograd.Function):
    """The mask is a hash of each value's position and of two keys, so it need not be stored."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *mask: float) -> Tensor:
        ctx.mask = mask
        result = x.new_empty(x.shape)
        _drop(x.detach().reshape(-1).contiguous().numpy(), result.view(-1).numpy(), *mask)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return _HashedDropout.apply(*gradients, *ctx.mask), None, None, None


@cpu_kernel
def _drop(values: np.ndarray, result: np.ndarray, rate: float, first: int, second: int) -> None:
    threshold, scale = np.uint32(rate * 2**32), np.float32(1 / (1 - rate))
    for index in range(len(values)):
        bits = np.uint32(index + first)
        bits = np.uint32((bits ^ bits >> 16) * 0x7FEB352D)
        bits = np.uint32((bits ^ bits >> 15 ^ second) * 0x846CA68B)
        result[index] = values[index] * (scale if bits >= threshold else np.float32(0))
