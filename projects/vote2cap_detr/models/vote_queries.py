"""Object queries that start near object centres, with features from around them."""

from typing import Annotated, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..acceleration.fusion import fusable
from ..parts import Defines, PartConfig, checked, of_type
from .layers import RowWise, normalised_layers
from .set_abstraction import build_keeping_width
from .structures import Tokens


class Queries(NamedTuple):
    positions: Tensor  # [B, Q, 3]
    features: Tensor  # [B, Q, C]
    votes: Tensor  # [B, T, 3]: query q comes from token q


@MODELS.register_module()
class VoteQueries(BaseModule):
    """Each token votes for its object's centre, and the first tokens' votes become queries.

    Args:
        pooling: The `SetAbstraction` over the votes around a query. With None, features are zero.
        at_votes: Whether queries move to their votes, or stay at their tokens.
        bounded: Keep a vote within half a metre of its token on each axis, as ++ does.
    """

    @checked
    def __init__(
        self,
        width: int,
        num_queries: PositiveInt,
        pooling: Annotated[PartConfig | None, of_type("SetAbstraction")],
        at_votes: Annotated[bool, Defines("queries at votes")] = True,
        bounded: Annotated[bool, Defines("bounded votes (++)")] = False,
    ) -> None:
        super().__init__()
        self.num_queries = num_queries
        self.at_votes = at_votes
        self.bounded = bounded
        self.pooling = build_keeping_width(pooling, width) if pooling else None
        self.voter = None
        if at_votes or pooling:
            layers = normalised_layers(width, bias=True)
            self.voter = RowWise(*layers, nn.Linear(width, 3 + width))

    def forward(self, tokens: Tokens) -> Queries:
        votes = self._vote(tokens)
        # Tokens are in farthest-first order, so their prefix is a farthest point sample.
        positions = (votes if self.at_votes else tokens).xyz[:, : self.num_queries].contiguous()
        if self.pooling is None:
            features = torch.zeros_like(tokens.features[:, : self.num_queries])
        else:
            features = self.pooling(
                *votes, positions, self.pooling.find_balls(votes.xyz, positions)
            )
        return Queries(positions, features, votes.xyz)

    @fusable
    def _vote(self, tokens: Tokens) -> Tokens:
        if self.voter is None:
            return tokens
        output = self.voter(tokens.features).float()
        shift = output[..., :3].sigmoid() - 0.5 if self.bounded else output[..., :3]
        return Tokens(tokens.xyz + shift, normalize(tokens.features + output[..., 3:], dim=-1))
