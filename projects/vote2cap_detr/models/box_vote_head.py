"""From the encoder's tokens to boxes, by way of the boxes that the tokens vote for."""

from collections.abc import Sequence
from typing import Annotated

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import PositiveInt
from torch import nn

from ..ops.points import take_rows
from ..parts import Free, PartConfig, build_part, checked, of_type
from .layers import classifier
from .structures import Bounds, Clues, Detections, Tokens
from .targets import DetectionTargets


@MODELS.register_module()
class BoxVoteHead(BaseModule):
    """Each layer refines the boxes of the one before. `Detections.extras` are the `BoxVotes`."""

    @checked
    def __init__(
        self,
        width: int,
        num_classes: int,
        queries: Annotated[PartConfig, of_type("BoxVoteQueries")],
        query_width: PositiveInt,
        num_layers: PositiveInt,
        layer: Annotated[PartConfig, of_type("FaceVotingLayer")],
        loss: Free[PartConfig],
    ) -> None:
        super().__init__()
        self.queries = build_part(queries, width=width, num_classes=num_classes)
        self.num_queries, self.query_width = self.queries.num_queries, query_width
        self.start = nn.Linear(width, query_width)
        self.layers = nn.ModuleList(
            build_part(layer, width=query_width, token_width=width) for _ in range(num_layers)
        )
        self.classifier = classifier(query_width, num_classes)
        self.loss = build_part(loss, num_classes=num_classes)

    def class_rows(self, classes: Sequence[str]) -> dict[str, Sequence[str | None]]:
        """What each row of these weights stands for, so that a warm start can match them."""
        names = (name for name, _ in self.named_parameters() if "classifier." in name)
        return dict.fromkeys(names, (*classes, None))

    def forward(
        self,
        tokens: Tokens,
        bounds: Bounds,
        targets: DetectionTargets | None = None,
        all_layers: bool = True,
    ) -> tuple[Detections, Clues]:
        votes, members = self.queries(tokens)
        x = self.start(take_rows(tokens.features, votes.leaders))
        boxes, outputs = take_rows(votes.boxes, votes.leaders), []
        for layer in self.layers:
            x, features, boxes = layer(x, boxes.detach(), members, bounds.low[..., 2:])
            outputs.append((features, boxes))
        wanted = outputs if all_layers else outputs[-1:]
        layer_features, layer_boxes = map(torch.stack, zip(*wanted, strict=True))
        logits = self.classifier(layer_features).float()
        return (
            Detections(logits, layer_boxes, (votes.boxes[..., :3],), extras=votes),
            Clues(features, boxes[..., :3], tokens, bounds),
        )
