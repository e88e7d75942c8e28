"""Pooling with fixed shapes, for `torch.compile` to fuse. A ball's repeated slots are computed."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from ..pooled_norm import normalise_in_training, winning_signs


def pool(
    points: Tensor,
    shifts: Tensor,
    balls: Tensor,
    weights: Sequence[Tensor],
    norms: Sequence[Any],
    dtype: torch.dtype,
) -> Tensor:
    """[M, C] for balls [M, slots] of points [N, C], with shifts [M, C], after the first layer."""
    rows = points.index_select(0, balls.flatten()).unflatten(0, balls.shape) + shifts[:, None]
    rows = rows.flatten(0, 1)
    for norm, weight in zip(norms, weights, strict=False):
        rows = linear(norm(rows.to(dtype)).relu_(), weight)
    return _normalised_maximum(rows.unflatten(0, balls.shape), norms[-1]).relu()


def _normalised_maximum(rows: Tensor, norm: Any) -> Tensor:
    """`norm(rows).amax(1)`, which pools first so that it normalises far fewer rows."""
    sign = winning_signs(norm)
    winners = (rows * sign.to(rows.dtype)).amax(1).float() * sign
    if not norm.training:
        return norm(winners)
    rows = rows.flatten(0, 1).float()
    mean = rows.mean(0)
    variance = ((rows * rows).mean(0) - mean * mean).clamp(min=0)
    return normalise_in_training(winners, norm, mean, variance, len(rows))
