"""Dividing a flat into areas of about a room each, along its walls where there are any."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from .discs import Discs

MAX_AREAS = 40
_ONE_PICTURE = 13, 75  # the longest side in metres, and the objects, that one view can show
_ONE_AREA = 10, 45
_NARROWEST = 1.5  # metres
_STEP = 0.1


class Area(NamedTuple):
    bounds: np.ndarray  # [2, 2]: the lowest and the highest x and y
    objects: np.ndarray  # indices of the boxes whose centre it holds

    @property
    def sides(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]

    def load(self, limits: tuple[int, int]) -> float:
        """Above 1, it is too long or too full."""
        return max(self.sides.max() / limits[0], len(self.objects) / limits[1])


def divide(discs: Discs, boxes: np.ndarray) -> list[Area]:
    """Areas that share out `boxes` [K, 6], or none if one view of the scan will do."""
    plan = discs.xyz[:, :2]
    spread = np.vstack([plan, boxes[:, :2]])
    whole = Area(np.stack([spread.min(axis=0), spread.max(axis=0)]), np.arange(len(boxes)))
    if not len(boxes) or whole.load(_ONE_PICTURE) <= 1:
        return []
    high = discs.xyz[:, 2] > discs.floor + 1.5
    walls = [plan[high & (np.abs(discs.normals[:, axis]) > 0.9)] for axis in (0, 1)]
    areas = [whole]
    while len(areas) < MAX_AREAS:
        loads = [area.load(_ONE_AREA) * (area.sides.max() > 2.2 * _NARROWEST) for area in areas]
        if max(loads) <= 1:
            break
        fullest = int(np.argmax(loads))
        areas[fullest : fullest + 1] = _halve(areas[fullest], boxes, walls)
    return [] if areas[0] is whole else areas


def _halve(area: Area, boxes: np.ndarray, walls: list[np.ndarray]) -> list[Area]:
    """The sides of the best cut that have objects."""
    boxes = boxes[area.objects]
    cuts = [
        (cost, axis, place)
        for axis in (0, 1)
        for place, cost in zip(*_cuts(area, axis, boxes, walls[axis]), strict=True)
    ]
    _, axis, place = min(cuts)
    before, after = area.bounds.copy(), area.bounds.copy()
    before[1, axis] = after[0, axis] = place
    is_before = boxes[:, axis] < place
    halves = Area(before, area.objects[is_before]), Area(after, area.objects[~is_before])
    return [half for half in halves if len(half.objects)]


def _cuts(
    area: Area, axis: int, boxes: np.ndarray, wall: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Places along `axis`, and the cost of cutting at each. `wall` [N, 2] is across that axis."""
    (low, high), length = area.bounds[:, axis], area.sides[axis]
    if length <= 2 * _NARROWEST:
        return np.empty(0), np.empty(0)
    edges = np.linspace(low, high, min(int(length / _STEP), 2000) + 1)
    places = (edges[:-1] + edges[1:]) / 2
    start, end = area.bounds[:, 1 - axis]
    across = np.linspace(start - _STEP, end + _STEP, 25)
    counts, *_ = np.histogram2d(wall[:, axis], wall[:, 1 - axis], [edges, across])
    on_wall = maximum_filter1d(counts > 0, 3, axis=0).mean(axis=1) + (counts > 0).mean(axis=1) / 4
    through = np.abs(places[:, None] - boxes[:, axis]) < boxes[:, 3 + axis] / 2 - _STEP
    off_centre = np.abs(places - (low + high) / 2) / length
    costs = 0.1 * through.sum(axis=1) + 2 * off_centre - on_wall - length / area.sides.max()
    allowed = np.minimum(places - low, high - places) >= _NARROWEST - _STEP
    return places[allowed], costs[allowed]
