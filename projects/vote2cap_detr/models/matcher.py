"""Which query answers for which true box."""

from mmdet3d.registry import MODELS
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..ops.assignment import assign
from ..ops.boxes import box_iou
from ..parts import checked
from .structures import Detections
from .targets import DetectionTargets


@MODELS.register_module()
class HungarianMatcher(nn.Module):
    """The cheapest one-to-one matching, for each layer on its own.

    Args:
        giou_cost: Of GIoU, relative to the true class's probability.
    """

    @checked
    def __init__(self, giou_cost: NonNegativeFloat = 2) -> None:
        super().__init__()
        self.giou_cost = giou_cost

    def forward(self, detections: Detections, targets: DetectionTargets) -> Tensor:
        """The query [L, B, G] of each true box, or -1."""
        costs = self.costs(detections.logits.detach(), detections.boxes.detach(), targets)
        return assign(costs.flatten(0, 1), targets.counts.repeat(len(costs))).view(costs.shape[:3])

    @fusable
    def costs(self, logits: Tensor, boxes: Tensor, targets: DetectionTargets) -> Tensor:
        """[L, B, G, Q]."""
        labels = targets.labels[None, :, :, None].expand(len(logits), -1, -1, logits.shape[2])
        giou = box_iou(targets.boxes[:, :, None], boxes[:, :, None], generalized=True)
        return -logits.softmax(-1).mT.gather(2, labels) - self.giou_cost * giou
