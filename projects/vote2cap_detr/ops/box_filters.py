"""Which boxes to keep: those that hold points, and the best of those that overlap."""

import numpy as np
import torch
from torch import Tensor

from .boxes import box_bounds, box_iou
from .cpu.jit import cpu_kernel


def holds_points(boxes: Tensor, xyz: Tensor, count: int) -> Tensor:
    """Whether each of boxes [B, Q, 6] has at least `count` of its scan's points [B, N, 3]."""
    if xyz.is_cuda:
        return holds_points_reference(boxes, xyz, count)
    arrays = (part.contiguous().numpy() for part in (*box_bounds(boxes), xyz.mT))
    return torch.from_numpy(_holds_points(*arrays, count))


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


@cpu_kernel
def _holds_points(low: np.ndarray, high: np.ndarray, by_axis: np.ndarray, count: int) -> np.ndarray:
    holds = np.zeros(low.shape[:2], np.bool_)
    for scan, box in np.ndindex(holds.shape):
        (x0, y0, z0), (x1, y1, z1) = low[scan, box], high[scan, box]
        inside = 0
        for start in range(0, by_axis.shape[2], 1024):  # vectorises, and can still stop early
            xs = by_axis[scan, 0, start : start + 1024]
            ys = by_axis[scan, 1, start : start + 1024]
            zs = by_axis[scan, 2, start : start + 1024]
            for point in range(len(xs)):
                x, y, z = xs[point], ys[point], zs[point]
                inside += (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1) & (z0 <= z) & (z <= z1)
            if inside >= count:
                holds[scan, box] = True
                break
    return holds
