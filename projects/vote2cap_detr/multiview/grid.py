"""The coarse grid of pixels on which points meet a frame, and the camera that it stands for."""

from typing import NamedTuple

import numpy as np
from PIL import Image

Size = tuple[int, int]  # width and height

COLUMNS, ROWS = GRID = (41, 32)

# fx, fy, cx and cy as fractions of an image's size, and how much ScanNet's sensors differ in them.
_SCANNET_SENSOR = np.array([577.8706 / 640, 577.8706 / 480, 0.5, 0.5])
_SENSOR_SPREAD = 0.03
_MAX_OFF_CENTRE = 0.15  # of half the image


class Camera(NamedTuple):
    """A pinhole camera in the grid's pixels, whose centres lie at whole numbers."""

    fx: float
    fy: float
    cx: float
    cy: float
    columns: tuple[int, int] = (0, COLUMNS - 1)  # the first and last that the image covers


# Slightly off for `shrink`, but the released weights were trained with it, on every scan.
PAPER_CAMERA = Camera(37.01983, 38.52470, 20, 15.5)


def shrink(image: Image.Image, size: Size, smooth: bool = False) -> np.ndarray:
    """Resize to the height, and keep the middle. A narrow image gets zeros on both sides."""
    width, left = _width_and_left(image.size, size)
    resample = Image.Resampling.BICUBIC if smooth else Image.Resampling.NEAREST
    resized = image.resize((width, size[1]), resample)
    return np.asarray(resized.crop((left, 0, left + size[0], size[1])))


def camera_on_grid(matrix: np.ndarray, size: Size) -> Camera:
    """From the intrinsic matrix of images of this size."""
    focal, centre = matrix[[0, 1], [0, 1]], matrix[:2, 2] + 0.5
    # Exports often shrink the images, and leave the matrix as it was.
    is_stale = (abs(2 * centre / size - 1) > _MAX_OFF_CENTRE).any()
    focal, centre = np.array([focal, centre]) / (2 * centre if is_stale else size)
    if np.allclose([*focal, *centre], _SCANNET_SENSOR, rtol=0, atol=_SENSOR_SPREAD):
        return PAPER_CAMERA
    width, left = _width_and_left(size, GRID)
    (fx, fy), (cx, cy) = (focal * (width, ROWS)).tolist(), (centre * (width, ROWS) - 0.5).tolist()
    return Camera(fx, fy, cx - left, cy, (max(-left, 0), min(width - left, COLUMNS) - 1))


def _width_and_left(image: Size, wanted: Size) -> tuple[int, int]:
    width = max(wanted[1] * image[0] // image[1], 1)
    return width, round((width - wanted[0]) / 2)
