"""The corners of boxes [K, 6], which are centre and size, for files and pictures."""

import numpy as np

# Around the top, then around the bottom: the order that the Scan2Cap benchmark prescribes.
CORNER_SIGNS = np.array(
    [[1, 1, -1, -1, 1, 1, -1, -1], [1, -1, -1, 1, 1, -1, -1, 1], [1, 1, 1, 1, -1, -1, -1, -1]]
).T


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """[K, 8, 3], in the order of `CORNER_SIGNS`."""
    return boxes[:, None, :3] + CORNER_SIGNS * boxes[:, None, 3:] / 2
