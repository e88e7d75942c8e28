"""From the encoder's tokens to boxes."""

from collections.abc import Sequence
from typing import Annotated

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..parts import DropoutRate, Free, PartConfig, build_part, checked, of_type
from .layers import RowWise, normalised_layers
from .structures import Bounds, Clues, Detections, Tokens
from .targets import DetectionTargets
from .vote_queries import Queries


@MODELS.register_module()
class VoteQueryHead(BaseModule):
    """Vote queries, the decoder, and a class and a box for each query.

    Args:
        dropout: Of the class, centre and size branches.
    """

    @checked
    def __init__(
        self,
        width: int,
        num_classes: int,
        queries: Annotated[PartConfig, of_type("VoteQueries")],
        decoder: Annotated[PartConfig, of_type("QueryDecoder")],
        dropout: DropoutRate,
        loss: Free[PartConfig],
    ) -> None:
        super().__init__()
        self.queries = build_part(queries, width=width)
        self.num_queries = getattr(self.queries, "num_queries", 0)
        self.memory = RowWise(*normalised_layers(width))
        self.decoder = build_part(decoder, width=width)
        self.class_branch, self.centre_branch, self.size_branch = (
            RowWise(*normalised_layers(width, dropout=dropout), nn.Linear(width, outputs))
            for outputs in (num_classes + 1, 3, 3)
        )
        self.loss = build_part(loss, num_classes=num_classes)

    def class_rows(self, classes: Sequence[str]) -> dict[str, Sequence[str | None]]:
        """What each row of these weights stands for, so that a warm start can match them."""
        last = f"class_branch.{len(self.class_branch) - 1}"
        return dict.fromkeys([f"{last}.weight", f"{last}.bias"], (*classes, None))

    def forward(
        self,
        tokens: Tokens,
        bounds: Bounds,
        targets: DetectionTargets | None = None,
        all_layers: bool = True,
        **for_decoder: nn.Module,
    ) -> tuple[Detections, Clues]:
        """`targets` are given in training, for subclasses that make queries of them."""
        queries = self.queries(tokens)
        memory = Tokens(tokens.xyz, self.memory(tokens.features))
        return self.decode(queries, memory, bounds, all_layers, **for_decoder)

    def decode(
        self,
        queries: Queries,
        memory: Tokens,
        bounds: Bounds,
        all_layers: bool = True,
        **for_decoder: nn.Module,
    ) -> tuple[Detections, Clues]:
        decoded = self.decoder(queries, memory, bounds, **for_decoder)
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
