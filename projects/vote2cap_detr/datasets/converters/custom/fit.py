"""Whether boxes sit on a scan's points: as they were given, or better if read in another way."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ....preparation.cleaning import one_per_voxel
from .misreadings import HALF_SIZES, OTHER_ANGLE_UNIT

MAX_BOXES = 40  # more of one scan add time, but no certainty

# Metres
_VOXEL = 0.05
_FLOOR_SLAB = 0.08
_TOUCHING = 0.03
_NEARBY = 0.1  # and a tenth of the size, or large boxes would fit anywhere
_LOOSENESS = 0.3

# A mean over n boxes must pass its limit by _CHANCE / √n. docs/data.md gives the error rates.
_MIN_FILL = 0.55
_MAX_GAINS = defaultdict(lambda: 0.05, {HALF_SIZES: 0.15})
_CHANCE = 0.35
_TELLING_GAIN = 0.25  # boxes that lie anywhere gain a little from many a change
_CAUTION_OF_GUESS = 0.5  # a guess gets little benefit of the doubt


class Fit(NamedTuple):
    """Of one scan's boxes or of many scans'. Each list has a value for each box."""

    empty: list[bool]
    fills: list[float]  # 1 if the points inside reach all faces
    gains: dict[str, list[float]]  # by cause: how much better the boxes that it moves would fit

    @classmethod
    def pooled(cls, fits: Sequence["Fit"]) -> "Fit":
        gains: dict[str, list[float]] = defaultdict(list)
        for fit in fits:
            for cause, values in fit.gains.items():
                gains[cause] += values
        empty, fills = [x for f in fits for x in f.empty], [x for f in fits for x in f.fills]
        return cls(empty, fills, gains)

    def is_bad(self, caution: float = 1) -> bool:
        """`caution` widens the allowance for chance, for when many are judged."""
        unfilled = _surely(-np.array(self.fills), caution) > -_MIN_FILL
        return 2 * sum(self.empty) > len(self.empty) or unfilled or bool(self._better(caution))

    def cause(self) -> str | None:
        """Of those that would plainly fit better, the best."""
        causes = self._better(caution=1)
        if causes and np.mean(self.fills) < _MIN_FILL:
            causes = [cause for cause in causes if np.mean(self.gains[cause]) > _TELLING_GAIN]
        return max(causes, key=lambda cause: sum(self.gains[cause]), default=None)

    def belies_the_angle_unit(self) -> bool:
        return _surely(self.gains.get(OTHER_ANGLE_UNIT, []), _CAUTION_OF_GUESS) > 0

    def _better(self, caution: float) -> list[str]:
        gains = self.gains.items()
        return [cause for cause, values in gains if _surely(values, caution) > _MAX_GAINS[cause]]


def _surely(values: Sequence[float] | np.ndarray, caution: float) -> float:
    """What their mean is at least, chance aside."""
    count = len(values)
    return float(np.mean(values) - caution * _CHANCE / count**0.5) if count else -np.inf


def measure_fit(
    xyz: np.ndarray, boxes: np.ndarray, others: Iterable[tuple[str, np.ndarray]]
) -> Fit:
    """Of points [N, 3] and boxes [K, 6] in the model's frame. `others` go box for box with them."""
    even = xyz[one_per_voxel(xyz.astype(np.float64), _VOXEL)]
    floor = np.percentile(even[:, 2], 1) + _FLOOR_SLAB
    everything, standing = _Points(xyz), _Points(even[even[:, 2] > floor])
    empty = np.array([not everything.in_and_near(box)[0].size for box in boxes], bool)
    judged = empty | (boxes[:, 2] + boxes[:, 5] / 2 > floor + _TOUCHING)  # a rug is all floor

    def scores(boxes: np.ndarray) -> np.ndarray:
        return np.reshape([standing.fill_and_score(box, floor) for box in boxes], (-1, 2)).T

    (fills, given), gains = scores(boxes), {}
    for cause, other in others:
        moved = judged & (abs(other - boxes).max(axis=1) > _TOUCHING)
        gains[cause] = (scores(other[moved])[1] - given[moved]).round(2).tolist()
    return Fit(empty.tolist(), fills[judged].round(2).tolist(), gains)


class _Points:
    def __init__(self, xyz: np.ndarray) -> None:
        self._by_axis = np.ascontiguousarray(xyz[np.argsort(xyz[:, 0])].T, np.float64)

    def in_and_near(self, box: np.ndarray) -> tuple[np.ndarray, int]:
        """The points [3, n] in a box, and how many are in it or nearby."""
        centre, size = box[:3, None], box[3:, None]
        reach = 0.6 * size + _NEARBY
        start, stop = np.searchsorted(
            self._by_axis[0], [box[0] - reach[0, 0], box[0] + reach[0, 0]]
        )
        slab = self._by_axis[:, start:stop]
        offsets = abs(slab - centre)
        inside, near = (offsets <= size / 2 + _TOUCHING).all(0), (offsets <= reach).all(0)
        return slab[:, inside], int(near.sum())

    def fill_and_score(self, box: np.ndarray, floor: float) -> tuple[float, float]:
        """A box scores high if it is filled, cuts through nothing and stays above the floor."""
        inside, near = self.in_and_near(box)
        if not inside.size:
            return 0, 0
        fill = np.minimum((np.ptp(inside, axis=1) + _LOOSENESS) / (box[3:] + _LOOSENESS), 1).prod()
        sunk = max(floor - 2 * _FLOOR_SLAB - (box[2] - box[5] / 2), 0) / (box[5] + _VOXEL)
        rest = 1 - inside.shape[1] / self._by_axis.shape[1]  # the whole room is no object
        return fill, fill * inside.shape[1] / near * (1 - sunk) * rest
