"""Vote queries for which each token votes a whole box and its class."""

from typing import NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from ..acceleration.fusion import fusable
from ..ops.ball_query import ball_query
from ..ops.boxes import from_faces
from ..ops.points import take_members, take_rows
from ..parts import Tied, checked
from .layers import RowWise, classifier
from .structures import Tokens, objectness_of

_UNIT = 0.4  # of a token's distance to a face
_CANDIDATES_PER_QUERY = 8
_LEFT_OUT = -1e4


class Members(NamedTuple):
    """The tokens whose votes fall near each query."""

    xyz: Tensor  # [B, Q, slots, 3]
    features: Tensor  # [B, Q, slots, C]
    faces: Tensor  # [B, Q, slots, 6]: of the box that each voted for
    bias: Tensor  # [B, Q, slots]: added before a softmax, it leaves out the unused slots


class BoxVotes(NamedTuple):
    logits: Tensor  # [B, T, K + 1]
    boxes: Tensor  # [B, T, 6]
    leaders: Tensor  # [B, Q]: the token from which each query starts


@MODELS.register_module()
class BoxVoteQueries(BaseModule):
    """Queries start from the most confident votes, and first from one for each place.

    Args:
        separation: A vote has its place to itself unless a better one's centre is this near.
        radius: Within which a vote's centre makes its token a member of a query.
        slots: The most members of a query.
    """

    @checked
    def __init__(
        self,
        width: int,
        num_classes: int,
        num_queries: PositiveInt,
        separation: Tied[PositiveFloat],
        radius: Tied[PositiveFloat],
        slots: Tied[PositiveInt],
    ) -> None:
        super().__init__()
        self.num_queries, self.separation = num_queries, separation
        self.radius, self.slots = radius, slots
        self.hidden = RowWise(
            nn.Linear(width, width, bias=False), nn.BatchNorm1d(width), nn.ReLU(inplace=True)
        )
        self.distances = nn.Linear(width, 6)
        self.classifier = classifier(width, num_classes)

    def forward(self, tokens: Tokens) -> tuple[BoxVotes, Members]:
        logits, faces = self._vote(tokens)
        boxes = from_faces(faces)
        centres = boxes[..., :3].detach()
        leaders = self._leaders(centres, objectness_of(logits))
        balls = ball_query(centres, take_rows(centres, leaders), self.radius, self.slots)
        is_repeat = (balls == balls[..., :1]) & (torch.arange(self.slots, device=balls.device) > 0)
        members = (take_members(each, balls) for each in (*tokens, faces))
        return BoxVotes(logits, boxes, leaders), Members._make([*members, _LEFT_OUT * is_repeat])

    @fusable
    def _vote(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(tokens.features)
        below, above = (_UNIT * softplus(self.distances(hidden).float())).split(3, dim=-1)
        faces = torch.cat([tokens.xyz - below, tokens.xyz + above], dim=-1)
        return self.classifier(hidden).float(), faces

    def _leaders(self, centres: Tensor, objectness: Tensor) -> Tensor:
        count = min(_CANDIDATES_PER_QUERY * self.num_queries, objectness.shape[1])
        scores, candidates = objectness.topk(count)
        ranked = take_rows(centres, candidates)
        best_nearby = ball_query(ranked, ranked, self.separation, 1)[..., 0]
        is_best = best_nearby == torch.arange(count, device=ranked.device)
        return candidates.gather(1, (scores + is_best).topk(self.num_queries).indices)
