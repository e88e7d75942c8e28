"""The terms of the detection loss. Each is summed over the decoder's layers."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from mmdet3d.registry import MODELS
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from ..errors import SettingError
from ..ops.boxes import box_iou
from ..parts import checked
from .structures import Bounds, Detections
from .targets import DetectionTargets


class Matched(NamedTuple):
    """All that a term may use."""

    detections: Detections
    targets: DetectionTargets
    bounds: Bounds
    queries: Tensor  # [L, B, G]: each true box's query, or -1
    boxes: Tensor  # [L, B, G, 6]: that query's box
    shares: Tensor  # [L, B, G]: its part in a mean over the true boxes; 0 without a query

    def by_query(self, values: Tensor, unmatched: int) -> Tensor:
        """[L, B, Q]: the value [..., G] of each query's true box."""
        layers, scans, queries = self.detections.logits.shape[:3]
        slots = torch.where(self.queries >= 0, self.queries, queries)  # else to a spare query
        table = self.queries.new_full((layers, scans, queries + 1), unmatched)
        return table.scatter(2, slots, values.expand_as(slots))[..., :queries]


class LossTerm(nn.Module):
    """Subclasses give the unweighted `measure`."""

    @checked
    def __init__(self, loss_weight: NonNegativeFloat = 1) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, matched: Matched) -> Tensor:
        return self.loss_weight * self.measure(matched)

    def measure(self, matched: Matched) -> Tensor:
        raise NotImplementedError


@MODELS.register_module()
class GIoUTerm(LossTerm):
    def measure(self, matched: Matched) -> Tensor:
        giou = box_iou(matched.boxes, matched.targets.boxes, generalized=True)
        return ((1 - giou) * matched.shares).sum()


@MODELS.register_module()
class CentreTerm(LossTerm):
    def measure(self, matched: Matched) -> Tensor:
        return _relative_error(matched, slice(0, 3))


@MODELS.register_module()
class SizeTerm(LossTerm):
    def measure(self, matched: Matched) -> Tensor:
        return _relative_error(matched, slice(3, 6))


def _relative_error(matched: Matched, columns: slice) -> Tensor:
    """L1, in units of the scan's extent."""
    errors = (matched.boxes - matched.targets.boxes)[..., columns].abs()
    return (errors * matched.shares[..., None] / matched.bounds.extent).sum()


@MODELS.register_module()
class ClassTerm(LossTerm):
    """Cross-entropy, in which an unmatched query weighs `no_object_weight`."""

    @checked
    def __init__(
        self, loss_weight: NonNegativeFloat = 1, no_object_weight: NonNegativeFloat = 1
    ) -> None:
        super().__init__(loss_weight)
        self.no_object_weight = no_object_weight

    def measure(self, matched: Matched) -> Tensor:
        logits = matched.detections.logits
        no_object = logits.shape[3] - 1
        labels = matched.by_query(matched.targets.labels, no_object)
        surprise = -logits.log_softmax(-1).gather(3, labels[..., None])[..., 0]
        weights = torch.where(labels == no_object, self.no_object_weight, 1.0)
        return ((surprise * weights).sum((1, 2)) / weights.sum((1, 2))).sum()


@MODELS.register_module()
class VoteTerm(LossTerm):
    """The L1 distance of each vote from its object's middle.

    Args:
        vote_weights: For the tokens' votes, then for each refinement of the queries.
    """

    @checked
    def __init__(
        self, loss_weight: NonNegativeFloat = 1, vote_weights: Sequence[NonNegativeFloat] = (1,)
    ) -> None:
        super().__init__(loss_weight)
        self.vote_weights = list(vote_weights)

    def measure(self, matched: Matched) -> Tensor:
        rounds = matched.detections.votes
        if len(self.vote_weights) != len(rounds):
            raise SettingError(f"vote_weights needs a weight for each of {len(rounds)} rounds.")
        losses = (
            weight * vote_distance(votes, matched.targets)
            for votes, weight in zip(rounds, self.vote_weights, strict=True)
        )
        return sum(losses, matched.shares.new_zeros(()))


def vote_distance(votes: Tensor, targets: DetectionTargets) -> Tensor:
    """The mean over those votes [B, V, 3] of the first V tokens that lie on objects."""
    counted = targets.on_object[:, : votes.shape[1]]
    distances = (votes - targets.votes[:, : votes.shape[1]]).abs().sum(-1)
    return weighted_mean(distances, counted)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Weights that sum to less than 1 are not scaled up, so none at all give 0."""
    return (values * weights).sum() / weights.sum().clamp(min=1)
