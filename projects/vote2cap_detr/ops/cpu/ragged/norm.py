"""Batch norm and ReLU in two passes over the rows, and two more for their gradient."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....acceleration.scratch import scratch
from ...pooled_norm import track_statistics
from ..jit import cpu_kernel
from .balls import RaggedBalls, as_arrays

_BLOCK = 128  # rows that are summed in float32, which is fast, before float64 takes over


def norm_relu(rows: Tensor, balls: RaggedBalls, norm: Any) -> Tensor:
    """`relu(norm(rows))` of a `BatchNorm1d` in training. The backward pass overwrites `rows`."""
    shares = balls.repeats / balls.num_slots
    mean, variance = map(torch.from_numpy, _moments(*as_arrays(rows, shares)))
    track_statistics(norm, mean, variance, balls.num_slots)
    precision = (variance + norm.eps).rsqrt()
    return _NormRelu.apply(rows, norm.weight, norm.bias, mean, precision, shares)


class _NormRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        rows, weight, bias, mean, precision, _ = inputs
        ctx.save_for_backward(*inputs)
        result = scratch(*rows.shape)
        _normalise(*as_arrays(rows, weight * precision, bias, mean, result))
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        rows = ctx.saved_tensors[0].detach()
        arrays = as_arrays(*gradients, *ctx.saved_tensors)
        to_weight, to_bias = map(torch.from_numpy, _differentiate(*arrays))
        torch.autograd.graph.increment_version(rows)  # a second backward pass must fail
        return rows, to_weight, to_bias, None, None, None


@cpu_kernel
def _moments(rows: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    origin = rows[0].copy()  # any value near the mean keeps the squares from cancelling
    totals = np.zeros((2, len(origin)))
    for start in range(0, len(rows), _BLOCK):
        block = np.zeros(totals.shape, np.float32)
        sums, squares = block[0], block[1]
        for index in range(start, min(start + _BLOCK, len(rows))):
            row, share = rows[index], shares[index]
            for c in range(len(row)):
                value = row[c] - origin[c]
                sums[c] += share * value
                squares[c] += share * value * value
        totals += block
    variance = np.maximum(totals[1] - totals[0] ** 2, 0)
    return (origin + totals[0]).astype(np.float32), variance.astype(np.float32)


@cpu_kernel
def _normalise(
    rows: np.ndarray, scale: np.ndarray, bias: np.ndarray, mean: np.ndarray, result: np.ndarray
) -> None:
    for row in range(len(rows)):
        for c in range(len(scale)):
            result[row, c] = max((rows[row, c] - mean[c]) * scale[c] + bias[c], np.float32(0))


@cpu_kernel
def _differentiate(
    gradient: np.ndarray,
    rows: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    shares: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the rows by their gradient, and return the weight's and the bias's."""
    scale, totals = weight * precision, np.zeros((2, len(mean)))
    for start in range(0, len(rows), _BLOCK):
        block = np.zeros(totals.shape, np.float32)
        along, sums = block[0], block[1]
        for index in range(start, min(start + _BLOCK, len(rows))):
            row, incoming = rows[index], gradient[index]
            for c in range(len(row)):
                centred = row[c] - mean[c]
                passed = incoming[c] * np.float32(centred * scale[c] + bias[c] > 0)
                along[c] += passed * centred
                sums[c] += passed
        totals += block
    to_weight, to_bias = (totals[0] * precision).astype(np.float32), totals[1].astype(np.float32)

    through_mean, through_variance = -scale * to_bias, -scale * precision * to_weight
    for index, share in enumerate(shares):
        row, incoming = rows[index], gradient[index]
        for c in range(len(row)):
            centred = row[c] - mean[c]
            passed = incoming[c] * np.float32(centred * scale[c] + bias[c] > 0)
            row[c] = scale[c] * passed + share * (through_mean[c] + through_variance[c] * centred)
    return to_weight, to_bias
