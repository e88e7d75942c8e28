"""Which boxes to keep: those that hold points, and the best of those that overlap."""

import numpy as np
import torch
from torch import Tensor

from .boxes import box_bounds, box_iou
from .cpu import box_filters as cpu


def holds_points(boxes: Tensor, xyz: Tensor, count: int) -> Tensor:
    """Whether each of boxes [B, Q, 6] has at least `count` of its scan's points [B, N, 3]."""
    if xyz.is_cuda:
        return holds_points_reference(boxes, xyz, count)
    return cpu.holds_points(*box_bounds(boxes), xyz, count)


def holds_points_reference(boxes: Tensor, xyz: Tensor, count: int) -> Tensor:
    counts = []
    for low, high, points in zip(*box_bounds(boxes[..., None, :]), xyz, strict=True):
        x, y, z = ((low[..., a] <= points[:, a]) & (points[:, a] <= high[..., a]) for a in range(3))
        counts.append((x & y & z).sum(1, dtype=torch.int32))
    return torch.stack(counts) >= count


def nms(boxes: Tensor, scores: Tensor, labels: Tensor, iou_threshold: float) -> Tensor:
    """Indices of the survivors among CPU boxes [K, 6], best first. Only equal labels compete."""
    order = scores.argsort(descending=True, stable=True)
    boxes, labels = boxes[order], labels[order]
    rivals = (box_iou(boxes[:, None], boxes) > iou_threshold) & (labels[:, None] == labels)
    alive = np.ones(len(order), bool)
    for index, beaten in enumerate(np.triu(rivals.numpy(), 1)):
        if alive[index]:
            alive[beaten] = False
    return order[alive]
