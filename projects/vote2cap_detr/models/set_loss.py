"""Matching queries to true boxes, and the detection losses, for all decoder layers at once."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from mmdet3d.registry import MODELS
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import pad

from ..acceleration.fusion import fusable
from ..acceleration.graphs import padded_size
from ..datasets.batch import BoxTargets
from ..errors import InputError
from ..ops.assignment import assign
from ..ops.boxes import box_iou
from ..ops.points import take_rows
from ..parts import checked
from .structures import Bounds, Detections

_BOX_STEP = 128  # ScanNet's fullest scan has 109


class SetTargets(NamedTuple):
    boxes: Tensor  # [B, G, 6]
    labels: Tensor  # [B, G]
    counts: Tensor  # [B]: how many boxes are real
    mean_total: Tensor  # []: boxes in the batch, averaged over ranks
    votes: Tensor  # [B, T, 3]
    on_object: Tensor  # [B, T]: whether the token has a vote target

    @classmethod
    def build(cls, targets: BoxTargets, token_points: Tensor, mean_total: Tensor) -> "SetTargets":
        """`token_points` [B, T] gives the point that each token was sampled from."""
        boxes = targets.boxes.shape[1]
        padding = padded_size(boxes, _BOX_STEP, targets.boxes.device) - boxes
        instances = targets.point_instances.gather(1, token_points).long()
        return cls(
            boxes=pad(targets.boxes, (0, 0, 0, padding)),
            labels=pad(targets.labels, (0, padding)),
            counts=targets.counts,
            mean_total=mean_total.clamp(min=1),
            votes=take_rows(targets.instance_centres, instances),
            on_object=instances > 0,
        )


@MODELS.register_module()
class SetLoss(nn.Module):
    """Each layer is matched on its own. Box and class losses are summed over the layers.

    Args:
        vote_weights: For the tokens' votes, then for each refinement of the queries.
        no_object_weight: Of unmatched queries in the class loss, relative to matched ones.
        giou_cost: Of GIoU in the matching, relative to the true class's probability.
    """

    @checked
    def __init__(
        self,
        giou_weight: NonNegativeFloat,
        centre_weight: NonNegativeFloat,
        size_weight: NonNegativeFloat,
        class_weight: NonNegativeFloat,
        vote_weights: Sequence[NonNegativeFloat],
        no_object_weight: NonNegativeFloat,
        giou_cost: NonNegativeFloat,
    ) -> None:
        super().__init__()
        self.giou_weight = giou_weight
        self.centre_weight = centre_weight
        self.size_weight = size_weight
        self.class_weight = class_weight
        self.vote_weights = tuple(vote_weights)
        self.no_object_weight = no_object_weight
        self.giou_cost = giou_cost

    def match(self, detections: Detections, targets: SetTargets) -> Tensor:
        """The query [L, B, G] of each true box, or -1."""
        costs = self._costs(detections.logits.detach(), detections.boxes.detach(), targets)
        return assign(costs.flatten(0, 1), targets.counts.repeat(len(costs))).view(costs.shape[:3])

    @fusable
    def _costs(self, logits: Tensor, boxes: Tensor, targets: SetTargets) -> Tensor:
        labels = targets.labels[None, :, :, None].expand(len(logits), -1, -1, logits.shape[2])
        giou = box_iou(targets.boxes[:, :, None], boxes[:, :, None], generalized=True)
        return -logits.softmax(-1).mT.gather(2, labels) - self.giou_cost * giou

    @fusable
    def forward(
        self, detections: Detections, matches: Tensor, targets: SetTargets, bounds: Bounds
    ) -> dict[str, Tensor]:
        if len(self.vote_weights) != len(detections.votes):
            raise InputError("vote_weights needs one weight, and one more for each refinement.")
        share = (matches >= 0) / targets.mean_total
        boxes = detections.boxes.gather(2, matches.clamp(min=0)[..., None].expand(-1, -1, -1, 6))
        giou = box_iou(boxes, targets.boxes, generalized=True)
        errors = (boxes - targets.boxes).abs() * share[..., None]
        return {
            "loss_giou": self.giou_weight * ((1 - giou) * share).sum(),
            "loss_centre": self.centre_weight * (errors[..., :3] / bounds.extent).sum(),
            "loss_size": self.size_weight * (errors[..., 3:] / bounds.extent).sum(),
            "loss_class": self.class_weight * self._class_loss(detections.logits, matches, targets),
            "loss_vote": self._vote_loss(detections.votes, targets),
        }

    def _class_loss(self, logits: Tensor, matches: Tensor, targets: SetTargets) -> Tensor:
        layers, scans, queries, no_object = *logits.shape[:3], logits.shape[3] - 1
        # Unmatched boxes write their label to a spare query.
        labels = matches.new_full((layers, scans, queries + 1), no_object)
        slots = torch.where(matches >= 0, matches, queries)
        labels = labels.scatter(2, slots, targets.labels.expand_as(slots))[..., :queries]
        surprise = -logits.log_softmax(-1).gather(3, labels[..., None])[..., 0]
        weights = torch.where(labels == no_object, self.no_object_weight, 1.0)
        return ((surprise * weights).sum((1, 2)) / weights.sum((1, 2))).sum()

    def _vote_loss(self, rounds: Sequence[Tensor], targets: SetTargets) -> Tensor:
        losses = []
        for votes, weight in zip(rounds, self.vote_weights, strict=True):
            voters = votes.shape[1]  # queries come from the first tokens
            counted = targets.on_object[:, :voters]
            distances = (votes - targets.votes[:, :voters]).abs().sum(-1)
            losses.append(weight * (distances * counted).sum() / counted.sum().clamp(min=1))
        return torch.stack(losses).sum()
