"""A decoder layer in which a query weighs its members' votes for each face of its box."""

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import PositiveInt
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..ops.boxes import from_faces, to_faces
from ..ops.points import squared_distances
from ..parts import DropoutRate, Tied, checked
from .box_votes import Members
from .layers import Attention, feed_forward

_MARGIN = 0.1  # added to a box's size as a unit, since a thin box is not that much more exact
_SHIFT_UNIT = 0.1  # of a size
_ATTENTION_RANGE = 0.5


@MODELS.register_module()
class FaceVotingLayer(BaseModule):
    """Tokens near a face know best where it lies, so each face has weights of its own.

    Args:
        width: That of the queries.
        token_width: That of the members' features.
        member_width: That of a member as one query sees it.
    """

    @checked
    def __init__(
        self,
        width: int,
        token_width: int,
        member_width: PositiveInt,
        heads: Tied[PositiveInt],
        dropout: DropoutRate,
    ) -> None:
        super().__init__()
        self.member = nn.Linear(token_width, member_width)
        self.geometry = nn.Linear(9, member_width, bias=False)
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, member_width, bias=False))
        self.weights = nn.Linear(member_width, 6 + 1)  # for each face, and for the features
        self.read_members = nn.Linear(2 * member_width, width)
        self.read_shape = nn.Linear(8, width)
        self.attention_norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads, dropout)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), *feed_forward(width, 2 * width, dropout)
        )
        self.norm = nn.LayerNorm(width)
        self.shift = nn.Linear(width, 6)
        nn.init.zeros_(self.shift.weight)
        nn.init.zeros_(self.shift.bias)

    @fusable
    def forward(
        self, x: Tensor, boxes: Tensor, members: Members, floor: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Queries [B, Q, C] for the next layer, the same normalised, and their boxes [B, Q, 6]."""
        centres, sizes = boxes.split(3, dim=-1)
        faces, unit = to_faces(boxes), (sizes + _MARGIN).tile(2)
        offsets = members.faces - faces[:, :, None]
        places = (members.xyz - centres[:, :, None]) / unit[:, :, None, :3]
        geometry = torch.cat([2 * places, 4 * offsets.detach() / unit[:, :, None]], -1).clamp(-3, 3)
        seen = self.member(members.features) + self.geometry(geometry) + self.query(x)[:, :, None]
        seen = seen.relu()
        weights = (self.weights(seen).float().mT + members.bias[:, :, None]).softmax(3)

        pooled = torch.stack([weights[:, :, 6], members.bias.softmax(2)], dim=2) @ seen
        shape = torch.cat([sizes.log(), sizes, faces[..., 2::3] - floor], dim=-1)
        x = x + self.read_members(pooled.flatten(2)) + self.read_shape(shape)
        y = self.attention_norm(x)
        nearness = -squared_distances(centres, centres).sqrt()[:, None] / _ATTENTION_RANGE
        x = x + self.attention(y, self.attention.project(y, y), nearness)
        x = x + self.feed_forward(x)

        y = self.norm(x)
        voted = faces + (weights[:, :, :6] * offsets.mT).sum(3)
        return x, y, from_faces(voted + _SHIFT_UNIT * unit * self.shift(y).float())
