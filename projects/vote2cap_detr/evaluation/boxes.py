"""Overlaps in numpy, for scores and pictures. Boxes are [K, 6]: centre and size."""

import numpy as np
import torch

from ..ops.boxes import box_iou


def pairwise_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[len(first), len(second)], in float64."""
    rows, columns = (torch.from_numpy(boxes.astype(np.float64)) for boxes in (first, second))
    return box_iou(rows[:, None], columns).numpy()
