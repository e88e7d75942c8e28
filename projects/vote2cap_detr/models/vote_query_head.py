"""From the encoder's tokens to boxes."""

from collections.abc import Mapping
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..parts import Fraction, checked
from .decoder import QueryDecoder
from .layers import normalised_layers
from .structures import Bounds, Clues, Detections, Tokens
from .vote_queries import VoteQueries


@MODELS.register_module()
class VoteQueryHead(BaseModule):
    """Vote queries, the decoder, and a class and a box for each query.

    Args:
        queries: Arguments of `VoteQueries`.
        decoder: Arguments of `QueryDecoder`.
        dropout: Of the class, centre and size branches.
        loss: The config of the set loss.
    """

    @checked
    def __init__(
        self,
        width: int,
        num_classes: int,
        queries: Mapping[str, Any],
        decoder: Mapping[str, Any],
        dropout: Fraction,
        loss: Mapping[str, Any],
    ) -> None:
        super().__init__()
        self.queries = VoteQueries(width, **queries)
        self.memory = nn.Sequential(*normalised_layers(width))
        self.decoder = QueryDecoder(width, **decoder)
        self.class_branch, self.centre_branch, self.size_branch = (
            nn.Sequential(*normalised_layers(width, dropout=dropout), nn.Linear(width, outputs))
            for outputs in (num_classes + 1, 3, 3)
        )
        self.loss = MODELS.build(loss)

    def forward(
        self,
        tokens: Tokens,
        bounds: Bounds,
        adapters: nn.ModuleList | None = None,
        all_layers: bool = True,
    ) -> tuple[Detections, Clues]:
        queries = self.queries(tokens)
        memory = Tokens(tokens.xyz, self.memory(tokens.features))
        decoded = self.decoder(queries, memory, bounds, adapters)
        layers = slice(0 if all_layers else -1, None)
        logits, boxes = self._read_out(decoded.features[layers], decoded.anchors[layers], bounds)
        return (
            Detections(logits, boxes, (queries.votes, *decoded.refined)),
            Clues(decoded.caption_features, decoded.anchors[-1], memory, bounds),
        )

    @fusable
    def _read_out(self, features: Tensor, anchors: Tensor, bounds: Bounds) -> tuple[Tensor, Tensor]:
        centres = anchors + self.centre_branch(features).float().sigmoid() - 0.5
        sizes = self.size_branch(features).float().sigmoid() * bounds.extent
        return self.class_branch(features).float(), torch.cat([centres, sizes], dim=-1)
