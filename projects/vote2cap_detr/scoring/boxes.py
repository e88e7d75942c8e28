"""Overlaps in numpy, for scores and pictures. Boxes are [K, 6]: centre and size."""

import numpy as np

_MIN_VOLUME = 1e-8


def pairwise_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[len(first), len(second)], in float64."""
    rows, columns = first[:, None].astype(float), second.astype(float)
    low = np.maximum(*(boxes[..., :3] - boxes[..., 3:] / 2 for boxes in (rows, columns)))
    high = np.minimum(*(boxes[..., :3] + boxes[..., 3:] / 2 for boxes in (rows, columns)))
    shared = (high - low).clip(min=0).prod(axis=-1)
    return shared / (volumes(rows) + volumes(columns) - shared).clip(min=_MIN_VOLUME)


def volumes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 3:].prod(axis=-1)
