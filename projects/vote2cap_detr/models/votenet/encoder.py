"""PointNet++: set abstractions down to a few centres, and interpolation back up to the seeds."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from mmdet3d.models.layers import PointFPModule
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule, ModuleList
from pydantic import PositiveInt
from torch import Tensor

from ...errors import SettingError
from ...ops.points import squared_distances, take_rows
from ...ops.sampling import farthest_point_sample
from ...parts import build_part, checked
from ..set_abstraction import SetAbstractionConfig
from ..structures import Bounds, Cloud, Tokens


class FeaturePropagation(PointFPModule):
    """mmdet3d's layers, on features from the three nearest coarse tokens."""

    def forward(self, fine: Tokens, coarse: Tokens) -> Tokens:
        squares, nearest = squared_distances(fine.xyz, coarse.xyz).topk(3, largest=False)
        weights = 1 / (squares.sqrt() + 1e-8)
        neighbours = take_rows(coarse.features, nearest.flatten(1)).unflatten(1, (-1, 3))
        blend = (neighbours * (weights / weights.sum(2, keepdim=True))[..., None]).sum(2)
        joined = torch.cat([blend, fine.features], dim=-1)
        return Tokens(fine.xyz, self.mlps(joined.mT[..., None])[..., 0].mT.float())


@MODELS.register_module()
class PointNet2Encoder(BaseModule):
    """Its tokens are VoteNet's seeds.

    Args:
        num_centres: Of each level.
        levels: Each level's `SetAbstraction`.
        propagation_widths: The layers of each step back up from the last level.
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        num_centres: Sequence[PositiveInt],
        levels: Sequence[SetAbstractionConfig],
        propagation_widths: Sequence[Sequence[PositiveInt]],
    ) -> None:
        super().__init__()
        if not len(num_centres) == len(levels) > len(propagation_widths):
            raise SettingError("each level needs its num_centres, and more than go back up.")
        if any(coarse > fine for fine, coarse in pairwise([*num_centres, 3])):
            raise SettingError(f"num_centres {num_centres} must fall, but not below 3.")
        self.num_centres = tuple(num_centres)
        self.num_tokens = num_centres[-1 - len(propagation_widths)]

        self.levels, self.propagations = ModuleList(), ModuleList()
        self.width = in_channels
        for config in levels:
            self.levels.append(build_part(config, in_channels=self.width))
            self.width = self.levels[-1].out_channels
        for level, widths in zip([*self.levels][-2::-1], propagation_widths, strict=False):
            channels = [self.width + level.out_channels, *widths]
            self.propagations.append(FeaturePropagation(channels))
            self.width = channels[-1]

    def sample_and_group(self, points: Tensor) -> Cloud:
        xyz = points[..., :3].contiguous()
        samples = farthest_point_sample(xyz, self.num_centres[0])
        pairs = zip(self.levels, pairwise([xyz, *self._centres(xyz, samples)]), strict=True)
        balls = tuple(level.find_balls(*pair) for level, pair in pairs)
        return Cloud(points, Bounds.around(xyz), samples, balls)

    def forward(self, cloud: Cloud) -> Tokens:
        pyramid = [Tokens(cloud.points[..., :3], cloud.points[..., 3:])]
        centres = self._centres(pyramid[0].xyz, cloud.samples)
        for level, xyz, balls in zip(self.levels, centres, cloud.neighbours, strict=True):
            pyramid.append(Tokens(xyz, level(*pyramid[-1], xyz, balls)))
        tokens = pyramid.pop()
        for propagate in self.propagations:
            tokens = propagate(pyramid.pop(), tokens)
        return tokens

    def _centres(self, xyz: Tensor, samples: Tensor) -> list[Tensor]:
        # Farthest point sampling of such samples would return a prefix of them.
        return [take_rows(xyz, samples[:, :count]) for count in self.num_centres]
