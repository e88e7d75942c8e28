"""Batch norm, ReLU and pooling for training on a CPU, where moving large tensors is the cost.

A row stands for `repeats` equal rows, so a ball's repeated slots count without being computed.
Large results are allocated by numpy, which asks for huge pages and so avoids most page faults.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

_kernel = numba.njit(cache=True, nogil=True)


def ragged_norm_relu(
    rows: Tensor, repeats: Tensor, norm: nn.BatchNorm1d, starts: Tensor | None = None
) -> Tensor:
    """`relu(norm(rows))` in training mode, for float32 rows [R, C] and repeats [R].

    With `starts` [M + 1], the result is the maximum [M, C] over each run of rows.
    """
    count = repeats.sum().item()
    mean, variance = map(torch.from_numpy, _moments(rows.detach().numpy(), repeats.numpy()))
    assert norm.running_mean is not None and norm.running_var is not None
    norm.running_mean.lerp_(mean, norm.momentum or 0)
    norm.running_var.lerp_(variance * count / max(count - 1, 1), norm.momentum or 0)
    norm.get_buffer("num_batches_tracked").add_(1)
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
        result = np.empty(
            rows.shape if starts is None else (len(starts) - 1, len(mean)), np.float32
        )
        # A result comes from its own row, or from the row that won its ball.
        ctx.sources = None if starts is None else np.empty(result.shape, np.int32)
        if starts is None:
            _normalise(*affine, result)
        else:
            _normalise_and_pool(*affine, starts.numpy(), result, ctx.sources)
        output = torch.from_numpy(result)
        ctx.save_for_backward(rows, output, weight, mean, precision, shares)
        return output

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        arrays = (each.detach().contiguous().numpy() for each in (*gradients, *ctx.saved_tensors))
        to_rows = np.empty(ctx.saved_tensors[0].shape, np.float32)
        to_weight, to_bias = _differentiate(*arrays, ctx.sources, to_rows)
        return *map(torch.from_numpy, (to_rows, to_weight, to_bias)), None, None, None, None


@_kernel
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


@_kernel
def _normalise(
    rows: np.ndarray, scale: np.ndarray, mean: np.ndarray, bias: np.ndarray, result: np.ndarray
) -> None:
    for row in range(len(rows)):
        for c in range(len(scale)):
            result[row, c] = max((rows[row, c] - mean[c]) * scale[c] + bias[c], np.float32(0))


@_kernel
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


@_kernel
def _differentiate(
    gradient: np.ndarray,
    rows: np.ndarray,
    result: np.ndarray,
    weight: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    shares: np.ndarray,
    sources: np.ndarray | None,
    to_rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the rows' gradient, and return the weight's and the bias's."""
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
            to_rows[row, c] = share * (through_mean[c] + through_variance[c] * centred)
    for index in range(len(result)):
        for c in range(len(mean)):
            row = index if sources is None else sources[index, c]
            to_rows[row, c] += scale[c] * gradient[index, c] * np.float32(result[index, c] > 0)
    return to_weight, to_bias
