"""The loss terms of a `BoxVoteHead`. In both, objectness learns how well a box fits."""

from typing import NamedTuple

import torch
from mmdet3d.registry import MODELS
from pydantic import NonNegativeFloat
from torch import Tensor

from ..ops.boxes import box_iou, to_faces
from ..ops.points import take_rows
from ..parts import Fraction, checked
from .loss_terms import LossTerm, Matched, weighted_mean
from .targets import DetectionTargets

_MARGIN = 0.1  # added to a true size before an error is taken as a share of it


class _Errors(NamedTuple):
    """Of each prediction. Where it has no true box, only `on_object` means anything."""

    on_object: Tensor
    fit: Tensor  # of its box and its class
    iou: Tensor


class _BoxTerm(LossTerm):
    """`box_weight` is that of a box's GIoU and its faces' errors, relative to its class."""

    @checked
    def __init__(self, box_weight: NonNegativeFloat, loss_weight: NonNegativeFloat = 1) -> None:
        super().__init__(loss_weight)
        self.box_weight = box_weight

    def errors(
        self, logits: Tensor, boxes: Tensor, owners: Tensor, targets: DetectionTargets
    ) -> _Errors:
        """For predictions [B, M] whose true boxes are `owners` [B, M], or -1."""
        rows = owners.clamp(min=0)
        truths, labels = take_rows(targets.boxes, rows), targets.labels.gather(1, rows)
        misses = (to_faces(boxes) - to_faces(truths)).abs() / (truths[..., 3:] + _MARGIN).tile(2)
        box = 1 - box_iou(boxes, truths, generalized=True) + misses.mean(-1)
        surprise = -logits[..., :-1].log_softmax(-1).gather(2, labels[..., None])[..., 0]
        return _Errors(
            owners >= 0, self.box_weight * box + surprise, box_iou(boxes.detach(), truths)
        )


@MODELS.register_module()
class BoxVoteTerm(_BoxTerm):
    """Each token on an object learns that object's box and class.

    Args:
        balance: From 0, where all such tokens weigh the same, to 1, where all objects do.
        iou_share: How much of a token's objectness depends on its box's IoU.
    """

    @checked
    def __init__(self, balance: Fraction, iou_share: Fraction, **weights: float) -> None:
        super().__init__(**weights)
        self.balance, self.iou_share = balance, iou_share

    def measure(self, matched: Matched) -> Tensor:
        votes, targets = matched.detections.extras, matched.targets
        on_object, fit, iou = self.errors(votes.logits, votes.boxes, targets.token_boxes, targets)
        objectness = _objectness_loss(votes.logits, on_object * (1 - self.iou_share * (1 - iou)))
        rows = targets.token_boxes.clamp(min=0)
        counts = torch.zeros_like(targets.boxes[..., 0]).scatter_add(1, rows, on_object.float())
        weights = on_object * counts.gather(1, rows).clamp(min=1) ** -self.balance
        return weighted_mean(fit + objectness, weights) + weighted_mean(objectness, ~on_object)


@MODELS.register_module()
class BoxQueryTerm(_BoxTerm):
    """Only a matched query learns to be an object, but any that starts on one learns its box.

    Args:
        unmatched_weight: Of such a query's box and class.
        objectness_weight: Of a matched query's objectness.
        no_object_weight: Of any other's.
    """

    @checked
    def __init__(
        self,
        unmatched_weight: NonNegativeFloat,
        objectness_weight: NonNegativeFloat,
        no_object_weight: NonNegativeFloat,
        **weights: float,
    ) -> None:
        super().__init__(**weights)
        self.unmatched_weight = unmatched_weight
        self.objectness_weight, self.no_object_weight = objectness_weight, no_object_weight

    def measure(self, matched: Matched) -> Tensor:
        (logits, boxes, _, votes), targets = matched.detections, matched.targets
        layers = len(logits)
        matches = matched.by_query(torch.arange(targets.boxes.shape[1], device=boxes.device), -1)
        owners = torch.where(matches >= 0, matches, targets.token_boxes.gather(1, votes.leaders))
        # The layers stand side by side, as further queries of each scan.
        logits, boxes, owners, is_matched = (
            each.transpose(0, 1).flatten(1, 2) for each in (logits, boxes, owners, matches >= 0)
        )
        on_object, fit, iou = self.errors(logits, boxes, owners, targets)
        objectness = _objectness_loss(logits, is_matched * iou.sqrt())
        shares = torch.where(is_matched, self.objectness_weight, self.no_object_weight)
        weights = torch.where(is_matched, 1.0, self.unmatched_weight * on_object)
        return weighted_mean(fit, weights) + (shares * objectness).sum() / (
            layers * targets.mean_total
        )


def _objectness_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """The cross-entropy of "any class" against "no object"."""
    log_probs = logits.log_softmax(-1)
    return -wanted * log_probs[..., :-1].logsumexp(-1) - (1 - wanted) * log_probs[..., -1]
