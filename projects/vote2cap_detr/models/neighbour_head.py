"""A captioner that attends to the objects around the one that it describes."""

from typing import Any

import torch
from mmdet3d.registry import MODELS
from torch import Tensor
from torch.nn.functional import normalize

from ..ops.points import squared_distances, take_rows
from .dcc_head import DCCHead, select_rows
from .layers import projection
from .structures import Bounds, Clues

_NUM_RELATIONS = 9
_MARGIN = 0.1  # keeps the direction to a very near neighbour small


@MODELS.register_module()
class NeighbourHead(DCCHead):
    """Its context is the `context_size` queries that are nearest for their objectness."""

    def __init__(self, width: int, query_width: int | None = None, **kwargs: Any) -> None:
        super().__init__(width, query_width=query_width, **kwargs)
        self.context = projection(width, in_width=(query_width or width) + _NUM_RELATIONS)

    def _context(self, clues: Clues, scans: Tensor, queries: Tensor) -> Tensor:
        others = clues.positions.detach()[scans]
        own = take_rows(others, queries[:, None])
        remoteness = squared_distances(own, others)[:, 0].sqrt()
        if clues.objectness is not None:
            remoteness = remoteness / clues.objectness[scans].clamp(min=1e-3)
        nearest = remoteness.topk(min(self.context_size, others.shape[1]), largest=False).indices
        rooms = Bounds(*(each[scans] for each in clues.bounds))
        features = select_rows(clues.features, scans[:, None], nearest)
        placed = [features, relations(own, take_rows(others, nearest), rooms)]
        return self.context(torch.cat(placed, dim=-1)).float()


def relations(own: Tensor, others: Tensor, rooms: Bounds) -> Tensor:
    """[M, K, 9]: where others [M, K, 3] lie from `own` [M, 1, 3], and that from the walls.

    People describe an object as they see it from the room's middle, so that is the frame.
    """
    outwards = (own - rooms.low - rooms.extent / 2)[..., :2]
    cos, sin = normalize(outwards, dim=-1).unbind(-1)
    x, y, z = (others - own).unbind(-1)
    offsets = torch.stack([x * cos + y * sin, x * sin - y * cos, z], dim=-1)
    distances = offsets.norm(dim=-1, keepdim=True)
    walls = (rooms.extent[..., :2] / 2 - outwards.abs()).sort().values.expand(-1, x.shape[1], -1)
    return torch.cat([offsets, offsets / (distances + _MARGIN), distances, walls], dim=-1)
