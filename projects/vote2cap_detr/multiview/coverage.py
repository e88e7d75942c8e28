"""Whether frames show a scan. Even wrong poses meet some of its points, by chance."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from .visibility import Sight

_MIN_SEEN = 0.03  # of the points
# On a real scan, the right poses give 0.9 and 0.75, and those of another frame under 0.4 and 0.25.
_MIN_DEPTH_AGREEMENT, _MIN_COLOR_CORRELATION = 0.6, 0.35

_ADVICE = (
    "The frames must be of this scan, with depths in millimetres. Poses go from the camera (x "
    "right, y down, z ahead) to the scan's own frame and units; ScanNet's, to its unaligned mesh."
)


@dataclass(frozen=True)
class Coverage:
    """What became of a scan's frames."""

    frames: int  # in its folder
    used: int
    lost: int  # of those that would have been used, how many lack a pose
    seen: float  # the share of the points

    def __str__(self) -> str:
        lost = f"; {self.lost:,} skipped for a lost pose" if self.lost else ""
        return f"{self.used:,} of {self.frames:,} frames see {self.seen:.0%} of the points{lost}"


class Agreement:
    """Sums up, frame by frame, how well the images agree with the points."""

    def __init__(self) -> None:
        self._on_depth = self._in_the_way = 0
        self._color_products = np.zeros((2, 2))

    def add_depths(self, sight: Sight) -> None:
        self._on_depth += len(sight.rows)
        self._in_the_way += sight.in_the_way

    def add_colors(self, of_points: np.ndarray, of_pixels: np.ndarray) -> None:
        """Both [K, 3]. Each frame's mean is left out, since it follows the exposure."""
        if (of_points != of_points[:1]).any():  # points of one colour tell nothing
            both = np.array([of_points, of_pixels], np.float64)
            both -= both.mean(axis=1, keepdims=True)
            self._color_products += np.einsum("akc,bkc->ab", both, both)

    def check(self, folder: Path, seen: float) -> None:
        if fault := self._fault(seen):
            raise InputError(f"{folder}: these frames hardly see the scan: {fault}. {_ADVICE}")

    def _fault(self, seen: float) -> str | None:
        if seen < _MIN_SEEN:
            return f"they show {seen:.1%} of its points, and {_MIN_SEEN:.0%} are needed"
        compared = self._on_depth + self._in_the_way
        if self._on_depth < _MIN_DEPTH_AGREEMENT * compared:
            share = self._in_the_way / compared
            return f"{share:.0%} of its points in view lie where the depth images show empty space"
        spread = np.sqrt(self._color_products.diagonal().prod())
        if self._color_products[0, 1] < _MIN_COLOR_CORRELATION * spread:
            return "its points do not have the colours of the pixels that they fall on"
        return None
