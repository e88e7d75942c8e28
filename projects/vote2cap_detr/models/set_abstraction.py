"""PointNet++'s set abstraction: one feature vector for the points in each ball."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, Self

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, pad

from ..acceleration.fusion import fusable
from ..errors import SettingError
from ..ops.ball_query import ball_query
from ..ops.cpu import ragged
from ..ops.pooled_norm import as_scale_and_offset, normalised_maximum
from ..parts import checked

_CHUNK_VALUES = 2**19  # of a layer's result at a time, which then stays in a CPU's cache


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
        with torch.autocast(xyz.device.type, enabled=False):
            shifts = linear((origin - centres) / self.radius, weight[:, :3]).flatten(0, 1)
        offsets, features = ((xyz - origin) / self.radius).flatten(0, 1), features.flatten(0, 1)
        first_rows = torch.arange(len(xyz), device=xyz.device) * xyz.shape[1]
        balls = (balls + first_rows[:, None, None]).flatten(0, 1)

        plain_cpu = not (
            xyz.is_cuda or torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling()
        )
        if plain_cpu and len(self.linears) > 1:
            # A CPU gains by skipping repeated slots, though their number varies.
            points = ragged.scratch_linear(torch.cat([offsets, features], 1), weight)
            pool = self._pool_ragged if self.training else self._pool_in_chunks
            pooled = pool(_Groups(points, shifts, balls))
        else:
            points = linear(features, weight[:, 3:])
            with torch.autocast(xyz.device.type, enabled=False):
                groups = _Groups(linear(offsets, weight[:, :3]) + points, shifts, balls)
            pooled = self._pool(groups, points.dtype)
        return pooled.float().unflatten(0, centres.shape[:2])

    def _pool(self, groups: _Groups, dtype: torch.dtype) -> Tensor:
        points, shifts, balls = groups
        rows = points.index_select(0, balls.flatten()).unflatten(0, balls.shape) + shifts[:, None]
        rows = rows.flatten(0, 1)
        for norm, layer in zip(self.norms, self.linears[1:], strict=False):
            rows = layer(norm(rows.to(dtype)).relu_())
        return normalised_maximum(rows.unflatten(0, balls.shape), self.norms[-1]).relu()

    def _pool_in_chunks(self, groups: _Groups) -> Tensor:
        """With fixed statistics balls are independent, and each norm is a scale and an offset."""
        (scale, offset), *later = map(as_scale_and_offset, self.norms)
        points, shifts = groups.points.mul_(scale), groups.shifts * scale + offset
        layers, offset = [], torch.zeros_like(offset)
        for weight, (scale, own) in zip(self.linears[1:].parameters(), later, strict=True):
            # relu(x + offset) = max(x, -offset) + offset, and the next layer takes that sum over.
            layers.append((-offset, weight * scale[:, None]))
            offset = own + scale * (weight @ offset)

        sizes, order = groups.distinct().sum(1).sort(descending=True)
        pooled, start = [], 0
        while start < len(order):
            slots = int(sizes[start])
            chunk = order[start : start + max(_CHUNK_VALUES // (slots * self.out_channels), 1)]
            rows = embedding(groups.balls[chunk, :slots], points).add_(shifts[chunk, None])
            for floor, scaled_weight in layers:
                rows = linear(rows.clamp_min_(floor), scaled_weight)
            pooled.append(rows.amax(1))
            start += len(chunk)
        return (torch.cat(pooled)[order.argsort()] + offset).relu_()

    def _pool_ragged(self, groups: _Groups) -> Tensor:
        balls = ragged.RaggedBalls.of(groups.balls, groups.distinct())
        *weights, last_weight = self.linears[1:].parameters()
        rows = ragged.norm_relu(balls.gather(groups.points, groups.shifts), balls, self.norms[0])
        for weight, norm in zip(weights, self.norms[1:], strict=False):
            rows = ragged.norm_relu(ragged.scratch_linear(rows, weight), balls, norm)
        return ragged.pooled_linear_norm(rows, balls, last_weight, self.norms[-1]).relu()
