"""Batch norm, ReLU and pooling for training on a CPU, where moving large tensors is the cost.

A row stands for `repeats` equal rows, so a ball's repeated slots count without being computed.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .jit import cpu_kernel
from .pooled_norm import track_statistics
from .scratch import scratch


def ragged_norm_relu(
    rows: Tensor, repeats: Tensor, norm: Any, starts: Tensor | None = None
) -> Tensor:
    """`relu(norm(rows))` of a `BatchNorm1d` in training, for float32 rows [R, C] and repeats [R].

    With `starts` [M + 1], the result is the maximum [M, C] over each run of rows. The backward pass
    overwrites `rows`, which must be contiguous.
    """
    count = repeats.sum().item()
    mean, variance = map(torch.from_numpy, _moments(rows.detach().numpy(), repeats.numpy()))
    track_statistics(norm, mean, variance, count)
    statistics = mean, (variance + norm.eps).rsqrt()
    return _NormRelu.apply(rows, norm.weight, norm.bias, *statistics, repeats / count, starts)


class _NormRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        rows, weight, bias, mean, precision, shares, starts = inputs
        affine = (
            rows.detach().numpy(),
            (weight * precision).numpy(),
            mean.numpy(),
            bias.numpy(force=True),
        )
        output = scratch(len(rows) if starts is None else len(starts) - 1, len(mean))
        result = output.numpy()
        # A result comes from its own row, or from the row that won its ball.
        ctx.sources = None if starts is None else np.empty(result.shape, np.int32)
        if starts is None:
            _normalise(*affine, result)
        else:
            _normalise_and_pool(*affine, starts.numpy(), result, ctx.sources)
        ctx.save_for_backward(rows, output, weight, mean, precision, shares)
        return output

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        rows = ctx.saved_tensors[0].detach()
        arrays = (each.detach().contiguous().numpy() for each in (*gradients, *ctx.saved_tensors))
        to_weight, to_bias = map(torch.from_numpy, _differentiate(*arrays, ctx.sources))
        torch.autograd.graph.increment_version(rows)  # a second backward pass must fail
        return rows, to_weight, to_bias, None, None, None, None


@cpu_kernel
def _moments(rows: np.ndarray, repeats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums, squares = np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
    for row, repeat in enumerate(repeats):
        for channel in range(rows.shape[1]):
            value = np.float64(rows[row, channel])
            sums[channel] += repeat * value
            squares[channel] += repeat * value * value
    count = repeats.astype(np.float64).sum()
    variance = np.maximum(squares / count - (sums / count) ** 2, 0)
    return (sums / count).astype(np.float32), variance.astype(np.float32)


@cpu_kernel
def _normalise(
    rows: np.ndarray, scale: np.ndarray, mean: np.ndarray, bias: np.ndarray, result: np.ndarray
) -> None:
    for row in range(len(rows)):
        for c in range(len(scale)):
            result[row, c] = max((rows[row, c] - mean[c]) * scale[c] + bias[c], np.float32(0))


@cpu_kernel
def _normalise_and_pool(
    rows: np.ndarray,
    scale: np.ndarray,
    mean: np.ndarray,
    bias: np.ndarray,
    starts: np.ndarray,
    result: np.ndarray,
    sources: np.ndarray,
) -> None:
    for ball in range(len(result)):
        best, source = result[ball], sources[ball]
        best[:], source[:] = 0, starts[ball]
        for row in range(starts[ball], starts[ball + 1]):
            values = rows[row]
            for c in range(len(scale)):
                value = (values[c] - mean[c]) * scale[c] + bias[c]
                wins = not value <= best[c]  # so that a NaN shows
                source[c] = np.int32(row) if wins else source[c]
                best[c] = value if wins else best[c]


@cpu_kernel
def _differentiate(
    gradient: np.ndarray,
    rows: np.ndarray,
    result: np.ndarray,
    weight: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    shares: np.ndarray,
    sources: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the rows by their gradient, and return the weight's and the bias's."""
    along, total = np.zeros(len(mean)), np.zeros(len(mean))
    for index in range(len(result)):
        for c in range(len(mean)):
            row = index if sources is None else sources[index, c]
            passed = gradient[index, c] * np.float32(result[index, c] > 0)
            along[c] += passed * (rows[row, c] - mean[c])
            total[c] += passed
    to_weight, to_bias = (along * precision).astype(np.float32), total.astype(np.float32)

    scale = weight * precision
    through_mean, through_variance = -scale * to_bias, -scale * precision * to_weight
    for row, share in enumerate(shares):
        for c in range(len(mean)):
            centred = rows[row, c] - mean[c]
            rows[row, c] = share * (through_mean[c] + through_variance[c] * centred)
    for index in range(len(result)):
        for c in range(len(mean)):
            row = index if sources is None else sources[index, c]
            rows[row, c] += scale[c] * gradient[index, c] * np.float32(result[index, c] > 0)
    return to_weight, to_bias
