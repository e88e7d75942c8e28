"""PointNet++'s set abstraction: one feature vector for the points in each ball."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, Self

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from ..errors import SettingError
from ..ops.ball_query import ball_query
from ..ops.fusion import fusable
from ..ops.pooled_norm import normalised_maximum
from ..ops.ragged_norm import ragged_norm_relu
from ..ops.scratch import scratch_linear
from .arguments import checked

_CHUNK_VALUES = 2**20  # of a layer's result at a time, which then stays in a CPU's cache


class _Groups(NamedTuple):
    """The first linear layer's result for a slot is its point's row plus its ball's shift."""

    points: Tensor  # [B × N, C]
    shifts: Tensor  # [B × M, C]
    balls: Tensor  # [B × M, slots]: rows of `points`

    def distinct(self) -> Tensor:
        """Which slots are not repeats of their ball's first."""
        return pad(self.balls[:, 1:] != self.balls[:, :1], (1, 0), value=True)


class SetAbstraction(nn.Module):
    """Rounds of linear, batch norm and ReLU on each neighbour, then the maximum over the ball.

    A neighbour is its offset from the centre in radii, followed by its features.
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        radius: PositiveFloat,
        slots: PositiveInt,
        widths: Annotated[Sequence[PositiveInt], Field(min_length=1)],
    ) -> None:
        super().__init__()
        self.radius = radius
        self.slots = slots
        self.out_channels = widths[-1]
        sizes = pairwise([3 + in_channels, *widths])
        self.linears = nn.ModuleList(nn.Linear(*size, bias=False) for size in sizes)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths)
        for weight in self.linears.parameters():
            nn.init.kaiming_normal_(weight)

    @classmethod
    def keeping(cls, width: int, settings: Mapping[str, Any]) -> Self:
        """One that takes and gives `width` channels."""
        module = cls(width, **settings)
        if module.out_channels != width:
            raise SettingError(f"widths {settings['widths']} must end in the tokenizer's {width}.")
        return module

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
        groups = _Groups(
            per_point.flatten(0, 1),
            -per_centre.flatten(0, 1),
            (balls + first_rows[:, None, None]).flatten(0, 1),
        )
        if xyz.is_cuda or dtype != torch.float32 or torch.compiler.is_compiling():
            pooled = self._pool(groups, dtype)
        else:  # a CPU gains by skipping repeated slots, though their number varies
            pooled = self._pool_ragged(groups) if self.training else self._pool_in_chunks(groups)
        return pooled.float().unflatten(0, centres.shape[:2])

    def _pool(self, groups: _Groups, dtype: torch.dtype = torch.float32) -> Tensor:
        points, shifts, balls = groups
        rows = points.index_select(0, balls.flatten()).unflatten(0, balls.shape) + shifts[:, None]
        rows = rows.flatten(0, 1)
        for norm, layer in zip(self.norms, self.linears[1:], strict=False):
            rows = layer(norm(rows.to(dtype)).relu_())
        return normalised_maximum(rows.unflatten(0, balls.shape), self.norms[-1]).relu()

    def _pool_in_chunks(self, groups: _Groups) -> Tensor:
        """With fixed statistics balls are independent, and repeated slots change nothing."""
        points, shifts, balls = groups
        sizes, order = groups.distinct().sum(1).sort(descending=True)
        pooled, start = [], 0
        while start < len(order):
            slots = int(sizes[start])
            chunk = order[start : start + max(_CHUNK_VALUES // (slots * self.out_channels), 1)]
            pooled.append(self._pool(_Groups(points, shifts[chunk], balls[chunk, :slots])))
            start += len(chunk)
        return torch.cat(pooled)[order.argsort()]

    def _pool_ragged(self, groups: _Groups) -> Tensor:
        """A ball's first row also counts for its repeated slots in the batch's statistics."""
        points, shifts, balls = groups
        distinct = groups.distinct()
        owners, sizes = distinct.nonzero()[:, 0], distinct.sum(1)
        starts = pad(sizes.cumsum(0), (1, 0))
        repeats = torch.ones(len(owners)).index_add_(0, starts[:-1], (self.slots - sizes).float())
        rows = points.index_select(0, balls[distinct]).add_(shifts.index_select(0, owners))
        for norm, weight in zip(self.norms, self.linears[1:].parameters(), strict=False):
            rows = scratch_linear(ragged_norm_relu(rows, repeats, norm), weight)
        return ragged_norm_relu(rows, repeats, self.norms[-1], starts)
