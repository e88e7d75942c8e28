"""PointNet++'s set abstraction: one feature vector for the points in each ball."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..errors import SettingError
from ..ops.ball_pooling import can_pool_fast, pool_balls
from ..ops.ball_query import ball_query
from ..ops.plain import wants_plain
from ..ops.points import take_rows
from ..parts import PartConfig, Tied, build_part, checked, of_type

SetAbstractionConfig = Annotated[PartConfig, of_type("SetAbstraction")]


@MODELS.register_module()
class SetAbstraction(BaseModule):
    """Rounds of linear, batch norm and ReLU on each neighbour, then the maximum over the ball.

    A neighbour is its offset from the centre in radii, followed by its features.
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        radius: Tied[PositiveFloat],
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

    def find_balls(self, xyz: Tensor, centres: Tensor) -> Tensor:
        return ball_query(xyz, centres, self.radius, self.slots)

    @fusable
    def forward(self, xyz: Tensor, features: Tensor, centres: Tensor, balls: Tensor) -> Tensor:
        """[B, M, C] for balls [B, M, slots] of points [B, N, 3] around centres [B, M, 3]."""
        if wants_plain() or not can_pool_fast(self.linears, self.norms):
            return self.forward_plainly(xyz, features, centres, balls)
        weights = [layer.get_parameter("weight") for layer in self.linears]
        return pool_balls(xyz, features, centres, balls, self.radius, weights, [*self.norms])

    def forward_plainly(
        self, xyz: Tensor, features: Tensor, centres: Tensor, balls: Tensor
    ) -> Tensor:
        def members(values: Tensor) -> Tensor:
            return take_rows(values, balls.flatten(1).long()).unflatten(1, balls.shape[1:])

        offsets = (members(xyz) - centres[:, :, None]) / self.radius
        rows = torch.cat([offsets, members(features)], dim=-1).flatten(0, 2)
        for linear, norm in zip(self.linears, self.norms, strict=True):
            rows = norm(linear(rows)).relu()
        return rows.unflatten(0, balls.shape).amax(2).float()


def build_keeping_width(config: PartConfig, width: int) -> Any:
    """A set abstraction that takes and gives `width` channels."""
    module = build_part(config, in_channels=width)
    if module.out_channels != width:
        raise SettingError(f"widths {config.get('widths')} must end in the tokenizer's {width}.")
    return module
