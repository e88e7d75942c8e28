"""Geometry of boxes in numpy, for scores, files and pictures. Boxes are [K, 6]: centre and size."""

import numpy as np
import torch

from ..ops.boxes import box_iou

# Around the top, then around the bottom: the order that the Scan2Cap benchmark prescribes.
CORNER_SIGNS = np.array(
    [[1, 1, -1, -1, 1, 1, -1, -1], [1, -1, -1, 1, 1, -1, -1, 1], [1, 1, 1, 1, -1, -1, -1, -1]]
).T


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """[K, 8, 3], in the order of `CORNER_SIGNS`."""
    return boxes[:, None, :3] + CORNER_SIGNS * boxes[:, None, 3:] / 2


def pairwise_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[len(first), len(second)], in float64."""
    rows, columns = (torch.from_numpy(boxes.astype(np.float64)) for boxes in (first, second))
    return box_iou(rows[:, None], columns).numpy()
