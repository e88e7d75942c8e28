"""Which rows belong to which ball, and gathering them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ....acceleration.scratch import scratch
from ..jit import cpu_kernel


@dataclass(frozen=True)
class RaggedBalls:
    members: Tensor  # [R]: each row's point
    starts: Tensor  # [M + 1]: each ball's first row, and the end of the last
    repeats: Tensor  # [R]: how many slots the row stands for
    num_slots: int  # of all balls together

    @classmethod
    def of(cls, balls: Tensor, distinct: Tensor) -> Self:
        """From points [M, slots], and which of those are not repeats of their ball's first."""
        members, sizes = balls[distinct], distinct.sum(1)
        starts = pad(sizes.cumsum(0), (1, 0))
        repeats = torch.ones(len(members))
        repeats[starts[:-1]] += balls.shape[1] - sizes
        return cls(members, starts, repeats, balls.numel())

    def gather(self, points: Tensor, shifts: Tensor) -> Tensor:
        """For each row, its point's values [N, C] plus its ball's [M, C]."""
        return _Gather.apply(points, shifts, self)


def as_arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, shifts: Tensor, balls: RaggedBalls) -> Tensor:
        ctx.balls, ctx.shapes = balls, (points.shape, shifts.shape)
        rows = scratch(len(balls.members), points.shape[1])
        _gather(*as_arrays(points, shifts, balls.members, balls.starts, rows))
        return rows

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        points, shifts = (scratch(*shape).zero_() for shape in ctx.shapes)
        _scatter(*as_arrays(points, shifts, ctx.balls.members, ctx.balls.starts, *gradients))
        return points, shifts, None


@cpu_kernel
def _gather(
    points: np.ndarray,
    shifts: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
) -> None:
    for ball in range(len(shifts)):
        for index in range(starts[ball], starts[ball + 1]):
            point, row = points[members[index]], rows[index]
            for c in range(len(row)):
                row[c] = point[c] + shifts[ball, c]


@cpu_kernel
def _scatter(
    points: np.ndarray,
    shifts: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
) -> None:
    for ball in range(len(shifts)):
        for index in range(starts[ball], starts[ball + 1]):
            point, row = points[members[index]], rows[index]
            for c in range(len(row)):
                point[c] += row[c]
                shifts[ball, c] += row[c]
