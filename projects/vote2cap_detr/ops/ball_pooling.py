"""The fast forms of a set abstraction. `models.SetAbstraction` has the plain one."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from .cpu import ball_pooling as cpu
from .cpu.ragged import scratch_linear
from .cuda import ball_pooling as cuda


def can_pool_fast(linears: nn.ModuleList, norms: nn.ModuleList) -> bool:
    """The fast forms read the layers' weights, and so know only stock layers in one mode."""
    return all(type(layer) is nn.Linear and layer.bias is None for layer in linears) and all(
        type(norm) is nn.BatchNorm1d
        and norm.training == norms[0].training
        and norm.affine
        and norm.track_running_stats
        and norm.momentum is not None
        for norm in norms
    )


def pool_balls(
    xyz: Tensor,
    features: Tensor,
    centres: Tensor,
    balls: Tensor,
    radius: float,
    weights: Sequence[Tensor],
    norms: Sequence[nn.Module],
) -> Tensor:
    """[B, M, C] for balls [B, M, slots] of points [B, N, 3] around centres [B, M, 3].

    The first linear layer runs once per point, and not once per ball that the point is in: its
    result for a slot is its point's row plus its ball's shift.
    """
    first, origin = weights[0], centres[:, :1].detach()
    with torch.autocast(xyz.device.type, enabled=False):
        shifts = linear((origin - centres) / radius, first[:, :3]).flatten(0, 1)
    offsets, features = ((xyz - origin) / radius).flatten(0, 1), features.flatten(0, 1)
    first_rows = torch.arange(len(xyz), device=xyz.device) * xyz.shape[1]
    balls = (balls + first_rows[:, None, None]).flatten(0, 1)

    dense = xyz.is_cuda or torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling()
    if dense or len(weights) == 1:
        projected = linear(features, first[:, 3:])
        with torch.autocast(xyz.device.type, enabled=False):
            points = linear(offsets, first[:, :3]) + projected
        pooled = cuda.pool(points, shifts, balls, weights[1:], norms, projected.dtype)
    else:
        points = scratch_linear(torch.cat([offsets, features], 1), first)
        pooled = cpu.pool(points, shifts, balls, weights[1:], norms)
    return pooled.float().unflatten(0, centres.shape[:2])
