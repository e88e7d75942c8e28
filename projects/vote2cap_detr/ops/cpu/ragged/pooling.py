"""The last linear layer, its batch norm and the maximum over each ball, without storing its rows.

The statistics of a linear layer's results follow from the first two moments of its inputs. Beyond
those, only each ball's winners have a gradient.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....acceleration.scratch import scratch
from ...pooled_norm import normalise_in_training, winning_signs
from ..jit import cpu_kernel
from .balls import RaggedBalls, as_arrays

_CHUNK_VALUES = 2**19  # of the layer's result at a time, which then stays in the cache


def pooled_linear_norm(rows: Tensor, balls: RaggedBalls, weight: Tensor, norm: Any) -> Tensor:
    """[M, C]: each ball's maximum of `norm(rows @ weight.T)`, for a `BatchNorm1d` in training."""
    sign = winning_signs(norm)
    maxima, mean, products = _MaximaAndMoments.apply(rows, weight * sign[:, None], balls)
    covariance = products - mean[:, None] * mean
    variance = ((weight @ covariance) * weight).sum(1).clamp(min=0)
    return normalise_in_training(maxima * sign, norm, weight @ mean, variance, balls.num_slots)


class _MaximaAndMoments(torch.autograd.Function):
    """Each ball's maximum of `rows @ weight.T`, the rows' mean, and their mean outer product."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, balls: RaggedBalls) -> tuple[Tensor, ...]:
        starts, firsts = balls.starts.numpy(), rows[balls.starts[:-1]]
        maxima = rows.new_empty(len(firsts), len(weight))
        winners = np.empty(maxima.shape, np.int32)
        repeated = firsts * (balls.repeats[balls.starts[:-1], None] - 1)
        total, products = repeated.sum(0), repeated.T @ firsts
        edges = np.searchsorted(starts, range(0, len(rows), _CHUNK_VALUES // len(weight)))
        for first, end in pairwise(np.union1d(edges, len(firsts))):
            chunk = rows[starts[first] : starts[end]]
            offsets = starts[first : end + 1] - starts[first]
            results = (chunk @ weight.T).numpy()
            _find_maxima(results, offsets, maxima.numpy()[first:end], winners[first:end])
            total += chunk.sum(0)
            products.addmm_(chunk.T, chunk)
        ctx.save_for_backward(rows, weight)
        ctx.balls, ctx.winners = balls, winners
        return maxima, total / balls.num_slots, products / balls.num_slots

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (rows, weight), balls = ctx.saved_tensors, ctx.balls
        to_maxima, to_mean, to_products = gradients
        to_rows = torch.mm(rows, to_products + to_products.T, out=scratch(*rows.shape))
        to_weight = torch.zeros_like(weight)
        known = rows, weight, balls.starts, balls.repeats / balls.num_slots, to_maxima, to_mean
        _complete_gradients(*as_arrays(*known, to_rows, to_weight), ctx.winners)
        return to_rows, to_weight, None


@cpu_kernel
def _find_maxima(
    rows: np.ndarray, starts: np.ndarray, maxima: np.ndarray, winners: np.ndarray
) -> None:
    """Winners count from their ball's first row. A NaN shows in the moments."""
    for ball in range(len(maxima)):
        best, winner = maxima[ball], winners[ball]
        best[:], winner[:] = -np.inf, 0
        for slot in range(starts[ball + 1] - starts[ball]):
            row = rows[starts[ball] + slot]
            for c in range(len(row)):
                wins = row[c] > best[c]
                winner[c] = max(winner[c], np.int32(slot * wins))
                best[c] = row[c] if wins else best[c]


@cpu_kernel
def _complete_gradients(
    rows: np.ndarray,
    weight: np.ndarray,
    starts: np.ndarray,
    shares: np.ndarray,
    to_maxima: np.ndarray,
    to_mean: np.ndarray,
    to_rows: np.ndarray,
    to_weight: np.ndarray,
    winners: np.ndarray,
) -> None:
    """`to_rows` comes with what the products give to a row whose share is 1."""
    for ball in range(len(to_maxima)):
        for index in range(starts[ball], starts[ball + 1]):
            to_row, share = to_rows[index], shares[index]
            for c in range(len(to_row)):
                to_row[c] = share * (to_row[c] + to_mean[c])
        for output in range(len(weight)):
            gradient = to_maxima[ball, output]
            winner = np.uint64(starts[ball] + winners[ball, output])
            for c in range(weight.shape[1]):
                to_rows[winner, c] += gradient * weight[output, c]
            for c in range(weight.shape[1]):
                to_weight[output, c] += gradient * rows[winner, c]
