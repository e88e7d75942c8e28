"""PointNet++'s set abstraction: one feature vector for the points in each ball."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from ..ops.ball_query import ball_query
from ..ops.fusion import fusable
from .layers import BatchNorm

_CACHED_VALUES = 2**18  # per layer and chunk, about what a core's cache holds


class SetAbstraction(nn.Module):
    """Rounds of linear, batch norm and ReLU on each neighbour, then the maximum over the ball.

    A neighbour is its offset from the centre in radii, followed by its features.
    """

    def __init__(self, in_channels: int, radius: float, slots: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.radius = radius
        self.slots = slots
        self.out_channels = widths[-1]
        sizes = pairwise([3 + in_channels, *widths])
        self.linears = nn.ModuleList(nn.Linear(*size, bias=False) for size in sizes)
        self.norms = nn.ModuleList(BatchNorm(width) for width in widths)
        for weight in self.linears.parameters():
            nn.init.kaiming_normal_(weight)

    def find_balls(self, xyz: Tensor, centres: Tensor) -> Tensor:
        return ball_query(xyz, centres, self.radius, self.slots)

    @fusable
    def forward(self, xyz: Tensor, features: Tensor, centres: Tensor, balls: Tensor) -> Tensor:
        """[B, M, C] for balls [B, M, slots] of points [B, N, 3] around centres [B, M, 3]."""
        # The first linear layer runs once per point, and not once per ball that the point is in.
        weight, origin = self.linears[0].get_parameter("weight"), centres[:, :1].detach()
        per_point = linear(features, weight[:, 3:])
        dtype = per_point.dtype
        with torch.autocast(xyz.device.type, enabled=False):
            per_point = linear((xyz - origin) / self.radius, weight[:, :3]) + per_point
            per_centre = linear((centres - origin) / self.radius, weight[:, :3])

        first_rows = torch.arange(len(xyz), device=xyz.device) * xyz.shape[1]
        balls = (balls + first_rows[:, None, None]).flatten(0, 1)
        pool = self._pool if self.training or xyz.is_cuda else self._pool_in_chunks
        pooled = pool(per_point.flatten(0, 1), per_centre.flatten(0, 1), balls, dtype)
        return pooled.float().unflatten(0, centres.shape[:2])

    def _pool(self, points: Tensor, centres: Tensor, balls: Tensor, dtype: torch.dtype) -> Tensor:
        rows = points.index_select(0, balls.flatten()).unflatten(0, balls.shape)
        rows = self.norms[0]((rows - centres[:, None]).to(dtype))
        for layer, norm in zip(self.linears[1:], self.norms[1:], strict=True):
            rows = norm(layer(rows.relu_()))
        # `max` saves one index per result for the backward pass, where `amax` saves all rows.
        return (rows.max(1).values if rows.requires_grad else rows.amax(1)).relu()

    def _pool_in_chunks(
        self, points: Tensor, centres: Tensor, balls: Tensor, dtype: torch.dtype
    ) -> Tensor:
        """With fixed statistics balls are independent, and repeated slots change nothing."""
        sizes, order = ((balls != balls[:, :1]).sum(1) + 1).sort(descending=True)
        pooled, start = [], 0
        while start < len(order):
            slots = int(sizes[start])
            chunk = order[start : start + max(4 * _CACHED_VALUES // (slots * self.out_channels), 1)]
            pooled.append(self._pool(points, centres[chunk], balls[chunk, :slots], dtype))
            start += len(chunk)
        return torch.cat(pooled)[order.argsort()]
