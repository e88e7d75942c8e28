"""A residual block over balls of points, whose layers run once per point and not per member."""

import torch
from torch import Tensor, nn

from ..ops.ball_max import ball_max
from ..ops.dropout import Dropout
from .layers import RowWise
from .structures import Tokens

_INITIAL_GAIN = 0.3  # of the feed-forward branch


class EdgePooling(nn.Module):
    """The maximum over a ball of a linear map of each member's features and offset.

    The offset is the member's position less the centre's, so each can be mapped on its own.

    Args:
        unit: The offset, in metres, that counts as 1.
    """

    def __init__(self, member_width: int, centre_width: int, width: int, unit: float) -> None:
        super().__init__()
        self.unit = unit
        self.member = nn.Linear(member_width, width, bias=False)
        self.centre = nn.Linear(centre_width, width, bias=False)
        self.offset = nn.Linear(3, width, bias=False)
        self.norm = RowWise(nn.BatchNorm1d(width))

    def forward(self, members: Tokens, centres: Tokens, balls: Tensor) -> Tensor:
        own, others = self.centre(centres.features), self.member(members.features)
        with torch.autocast(balls.device.type, enabled=False):  # the positions must cancel
            weight = self.offset.weight.T / self.unit
            largest = ball_max(_add_mapped(others, members.xyz, weight), balls)
            return self.norm(_add_mapped(largest + own, centres.xyz, -weight))


class EdgeBlock(nn.Module):
    def __init__(
        self, member_width: int, centre_width: int, width: int, unit: float, dropout: float
    ) -> None:
        super().__init__()
        self.pooling = EdgePooling(member_width, centre_width, width, unit)
        self.shortcut = nn.Identity() if centre_width == width else nn.Linear(centre_width, width)
        norm = nn.BatchNorm1d(width)
        nn.init.constant_(norm.weight, _INITIAL_GAIN)
        self.feed_forward = RowWise(
            nn.Linear(width, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, width, bias=False),
            norm,
            Dropout(dropout),
        )

    def forward(self, members: Tokens, centres: Tokens, balls: Tensor) -> Tokens:
        """Update the centres from their balls [B, M, slots] of members."""
        x = self.shortcut(centres.features) + self.pooling(members, centres, balls)
        return Tokens(centres.xyz, x + self.feed_forward(x))


def _add_mapped(features: Tensor, xyz: Tensor, weight: Tensor) -> Tensor:
    return torch.addmm(features.flatten(0, 1).float(), xyz.flatten(0, 1), weight).view_as(features)
