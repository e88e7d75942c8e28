"""Pooling that skips a ball's repeated slots, though their number varies."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding, linear, pad

from . import ragged

_CHUNK_VALUES = 2**19  # of a layer's result at a time, which then stays in the cache


def pool(
    points: Tensor, shifts: Tensor, balls: Tensor, weights: Sequence[Tensor], norms: Sequence[Any]
) -> Tensor:
    """[M, C] for balls [M, slots] of points [N, C], with shifts [M, C], after the first layer."""
    distinct = pad(balls[:, 1:] != balls[:, :1], (1, 0), value=True)
    if not norms[0].training:
        return _pool_in_chunks(points, shifts, balls, distinct.sum(1), weights, norms)
    members = ragged.RaggedBalls.of(balls, distinct)
    rows = ragged.norm_relu(members.gather(points, shifts), members, norms[0])
    for weight, norm in zip(weights[:-1], norms[1:-1], strict=True):
        rows = ragged.norm_relu(ragged.scratch_linear(rows, weight), members, norm)
    return ragged.pooled_linear_norm(rows, members, weights[-1], norms[-1]).relu()


def _pool_in_chunks(
    points: Tensor,
    shifts: Tensor,
    balls: Tensor,
    sizes: Tensor,
    weights: Sequence[Tensor],
    norms: Sequence[Any],
) -> Tensor:
    """With fixed statistics balls are independent, and each norm is a scale and an offset."""
    (scale, offset), *later = map(_as_scale_and_offset, norms)
    points, shifts = points.mul_(scale), shifts * scale + offset
    layers, offset = [], torch.zeros_like(offset)
    for weight, (scale, own) in zip(weights, later, strict=True):
        # relu(x + offset) = max(x, -offset) + offset, and the next layer takes that sum over.
        layers.append((-offset, weight * scale[:, None]))
        offset = own + scale * (weight @ offset)

    sizes, order = sizes.sort(descending=True)
    pooled, start = [], 0
    while start < len(order):
        slots = int(sizes[start])
        chunk = order[start : start + max(_CHUNK_VALUES // (slots * len(offset)), 1)]
        rows = embedding(balls[chunk, :slots], points).add_(shifts[chunk, None])
        for floor, scaled_weight in layers:
            rows = linear(rows.clamp_min_(floor), scaled_weight)
        pooled.append(rows.amax(1))
        start += len(chunk)
    return (torch.cat(pooled)[order.argsort()] + offset).relu_()


def _as_scale_and_offset(norm: Any) -> tuple[Tensor, Tensor]:
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return scale, norm.bias - norm.running_mean * scale
