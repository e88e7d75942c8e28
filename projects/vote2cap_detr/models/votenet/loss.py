"""VoteNet's loss, in which each proposal learns from the nearest true box."""

from typing import Annotated

import torch
from mmdet3d.registry import MODELS
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from ...ops.points import squared_distances, take_rows
from ...parts import DEFAULTS, Fraction, PartConfig, build_part, checked, of_type
from ..loss_terms import vote_distance, weighted_mean
from ..set_loss import MatcherConfig
from ..structures import Bounds, Detections
from ..targets import DetectionTargets
from .head import Proposals

CrossEntropyConfig = Annotated[PartConfig, of_type("mmdet.CrossEntropyLoss")]

_FAR_AWAY = 1e4  # metres; where padding goes, so that it is nearest to nothing


@MODELS.register_module()
class VoteNetLoss(nn.Module):
    """The losses are the toolbox's, and each config can name another.

    Args:
        near: A proposal this close to a true centre is an object.
        far: One this far from all is none. Those between do not count.
        no_object_weight: In the objectness loss, where objects weigh the rest of 1.
        matcher: Gives the captioner one proposal for each true box.
    """

    @checked
    def __init__(
        self,
        near: PositiveFloat,
        far: PositiveFloat,
        no_object_weight: Fraction,
        vote_weight: NonNegativeFloat,
        objectness: CrossEntropyConfig,
        centre: Annotated[PartConfig, of_type("ChamferDistance")],
        size_class: CrossEntropyConfig,
        size: Annotated[PartConfig, of_type("mmdet.SmoothL1Loss")],
        semantic: CrossEntropyConfig,
        matcher: MatcherConfig = DEFAULTS,
    ) -> None:
        super().__init__()
        self.near, self.far = near, far
        self.no_object_weight = no_object_weight
        self.vote_weight = vote_weight
        self.objectness, self.centre, self.size_class, self.size, self.semantic = (
            build_part(config, reduction="none")
            for config in (objectness, centre, size_class, size, semantic)
        )
        self.match = build_part(matcher)

    def forward(
        self, detections: Detections, matches: Tensor, targets: DetectionTargets, bounds: Bounds
    ) -> dict[str, Tensor]:
        raw: Proposals = detections.extras
        centres = torch.where(targets.real[..., None], targets.boxes[..., :3], _FAR_AWAY)
        squares, nearest = squared_distances(raw.origins.detach(), centres).min(2)
        is_object = squares < self.near**2
        counted = is_object | (squares > self.far**2)
        balance = torch.where(is_object, 1 - self.no_object_weight, self.no_object_weight)

        labels = targets.labels.gather(1, nearest)
        residuals = raw.size_residuals.gather(2, labels[..., None, None].expand(-1, -1, 1, 3))
        true_residuals = take_rows(targets.boxes[..., 3:], nearest) / raw.mean_sizes[labels] - 1
        to_truth, from_truth = self.centre(detections.boxes[-1, ..., :3], centres)
        return {
            "loss_vote": self.vote_weight * vote_distance(detections.votes[0], targets),
            "loss_objectness": weighted_mean(
                balance * _classify(self.objectness, raw.objectness, is_object.long()), counted
            ),
            "loss_centre": weighted_mean(to_truth, is_object)
            + weighted_mean(from_truth, targets.real),
            "loss_size_class": weighted_mean(
                _classify(self.size_class, raw.size_classes, labels), is_object
            ),
            "loss_size": weighted_mean(
                self.size(residuals[:, :, 0], true_residuals).mean(-1), is_object
            ),
            "loss_class": weighted_mean(_classify(self.semantic, raw.classes, labels), is_object),
        }


def _classify(loss: nn.Module, logits: Tensor, labels: Tensor) -> Tensor:
    """[B, Q]. A sigmoid loss gives a value for each class."""
    return loss(logits.flatten(0, 1), labels.flatten()).view(*labels.shape, -1).sum(-1)
