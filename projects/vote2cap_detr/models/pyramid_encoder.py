"""A U-Net over ever shorter prefixes of one farthest point sample."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..errors import SettingError
from ..ops.ball_query import ball_query
from ..ops.points import squared_distances, take_rows
from ..ops.sampling import farthest_point_sample
from ..parts import DropoutRate, Tied, checked
from .edge_block import EdgeBlock
from .structures import Bounds, Cloud, Tokens

_UNIT = 0.1  # about the spacing of the finest tokens
_MIN_SPACING = 0.01
_FLOOR_THICKNESS, _FLOOR_DROP = 0.07, 10
_COARSER_REACH, _COARSER_SLOTS = 1.2, 4  # from a reach of 1 on, every token finds a coarser one


class _Stage(nn.Module):
    """Brings a level's tokens news from another level, then from their peers."""

    def __init__(
        self, widths: tuple[int, int, int], units: tuple[float, float], depth: int, dropout: float
    ) -> None:
        """`widths`: the other level's, these tokens' before, and theirs after."""
        super().__init__()
        width = widths[2]
        self.entry = EdgeBlock(*widths, units[0], dropout)
        self.blocks = nn.ModuleList(
            EdgeBlock(width, width, width, units[1], dropout) for _ in range(depth)
        )

    @fusable
    def forward(self, others: Tokens, tokens: Tokens, balls: Tensor, peers: Tensor) -> Tokens:
        tokens = self.entry(others, tokens, balls)
        for block in self.blocks:
            tokens = block(tokens, tokens, peers)
        return tokens


@MODELS.register_module()
class PyramidEncoder(BaseModule):
    """Gives the tokens of its finest level, each of which has seen the coarsest.

    A level's radii follow its tokens' spacing, so its balls fill alike in any room.

    Args:
        num_tokens: Of each level, finest first.
        depths: How many blocks each level has among its own tokens, on the way down.
        up_depths: The same on the way up, which the coarsest level lacks.
        reach: The radius within which a token sees its peers, in spacings.
        floor_spacing: How many times farther apart the tokens on the floor lie.
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        num_tokens: Tied[Annotated[Sequence[Annotated[int, Field(ge=2)]], Field(min_length=1)]],
        widths: Sequence[PositiveInt],
        depths: Sequence[NonNegativeInt],
        up_depths: Sequence[NonNegativeInt],
        slots: Tied[PositiveInt],
        reach: Tied[PositiveFloat],
        floor_spacing: Tied[Annotated[float, Field(ge=1)]],
        dropout: DropoutRate,
    ) -> None:
        super().__init__()
        if not len(num_tokens) == len(widths) == len(depths) == len(up_depths) + 1:
            raise SettingError(
                "num_tokens, widths and depths need an entry for each level, up_depths one fewer."
            )
        if any(coarser > finer for finer, coarser in pairwise(num_tokens)):
            raise SettingError("num_tokens must fall from level to level.")
        self.level_sizes, self.num_tokens, self.width = tuple(num_tokens), num_tokens[0], widths[0]
        self.slots, self.reach, self.floor_spacing = slots, reach, floor_spacing

        units = [_UNIT * (num_tokens[0] / size) ** 0.5 for size in num_tokens]
        self.down = nn.ModuleList(
            _Stage((finer, finer, width), (unit / 2, unit), depth, dropout)
            for (finer, width), unit, depth in zip(
                pairwise([in_channels, *widths]), units, depths, strict=True
            )
        )
        self.up = nn.ModuleList(
            _Stage((coarser, width, width), (2 * unit, unit), depth, dropout)
            for (width, coarser), unit, depth in zip(
                pairwise(widths), units[:-1], up_depths, strict=True
            )
        )

    def sample_and_group(self, points: Tensor) -> Cloud:
        xyz = points[..., :3].contiguous()
        warped = self._shrink_floor(xyz)
        samples = farthest_point_sample(warped, self.num_tokens)
        tokens, warped = take_rows(xyz, samples), take_rows(warped, samples)
        spacings = [_spacing(warped[:, :size]) for size in self.level_sizes]

        balls: list[Tensor] = []
        finer = xyz
        for level, size in enumerate(self.level_sizes):
            scaled = tokens[:, :size] / spacings[level]
            balls.append(ball_query(finer / spacings[level], scaled, 1, self.slots))
            balls.append(ball_query(scaled, scaled, self.reach, self.slots))
            if level + 1 < len(spacings):
                even = warped[:, :size] / spacings[level + 1]
                coarser = even[:, : self.level_sizes[level + 1]]
                balls.append(ball_query(coarser, even, _COARSER_REACH, _COARSER_SLOTS))
            finer = tokens[:, :size]
        return Cloud(points, Bounds.around(xyz), samples, tuple(balls))

    def _shrink_floor(self, xyz: Tensor) -> Tensor:
        """Sampling is even in this space, where the floor is smaller, and far from the rest."""
        heights = xyz[:, ::8, 2]
        floor = heights.kthvalue(1 + heights.shape[1] // 100).values[:, None, None]
        shrunk = torch.cat([xyz[..., :2] / self.floor_spacing, xyz[..., 2:] - _FLOOR_DROP], dim=-1)
        return torch.where(xyz[..., 2:] < floor + _FLOOR_THICKNESS, shrunk, xyz)

    def forward(self, cloud: Cloud) -> Tokens:
        finer_balls, peers, coarser_balls = (cloud.neighbours[start::3] for start in range(3))
        xyz, middle = cloud.points[..., :3], cloud.bounds.low + cloud.bounds.extent / 2
        finer = Tokens(xyz - middle, cloud.points[..., 3:])
        tokens = Tokens(*(take_rows(each, cloud.samples) for each in finer))

        levels = []
        for level, size in enumerate(self.level_sizes):
            prefix = Tokens(*(each[:, :size] for each in tokens))
            finer = tokens = self.down[level](finer, prefix, finer_balls[level], peers[level])
            levels.append(tokens)
        for level in reversed(range(len(self.up))):
            tokens = self.up[level](tokens, levels[level], coarser_balls[level], peers[level])
        return Tokens(take_rows(xyz, cloud.samples), tokens.features)


def _spacing(samples: Tensor) -> Tensor:
    """[B, 1, 1]. No point lies farther from farthest-first samples than the last did."""
    gap = squared_distances(samples[:, -1:], samples[:, :-1]).amin(2, keepdim=True)
    return gap.sqrt().clamp(min=_MIN_SPACING)
