"""Counting the points in boxes, no further than needed."""

import numpy as np
import torch
from torch import Tensor

from .jit import cpu_kernel


def holds_points(low: Tensor, high: Tensor, xyz: Tensor, count: int) -> Tensor:
    arrays = (part.contiguous().numpy() for part in (low, high, xyz.mT))
    return torch.from_numpy(_holds_points(*arrays, count))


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
