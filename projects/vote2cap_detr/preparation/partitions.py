"""Finding where one room ends and the next begins. Lengths are in metres, and z is up."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

_NARROWEST_ROOM = 2.0
_MIN_ROOM_POINTS = 2000
_SLICE = 0.02
_CELL = 0.1
_LAYER = 0.2
_WALL_LAYERS = 6
_WALL_OVERLAP = 0.1
# The share of a dividing wall that may be open, in a large scan and in what may be one room.
_MAX_OPENING, _MAX_ROOM_OPENING = 0.3, 0.1


@dataclass(frozen=True)
class Cut:
    axis: int
    at: float
    overlap: float  # how far each side reaches past it


def cut_between_rooms(points: np.ndarray, may_be_room: bool) -> Cut | None:
    """A line right across points [N, 3], along a gap or a wall, with a room on either side."""
    max_opening = _MAX_ROOM_OPENING if may_be_room else _MAX_OPENING
    return _along_gap(points, 0) or _along_gap(points, 1) or _along_wall(points, max_opening)


def _along_gap(points: np.ndarray, axis: int) -> Cut | None:
    """A slice that holds next to nothing, as between a wall's two faces."""
    start = points[:, axis].min()
    counts = np.bincount(((points[:, axis] - start) / _SLICE).astype(np.intp))
    inner = np.flatnonzero(_has_rooms_beside(counts, _SLICE))
    if len(inner) == 0:
        return None
    emptiest = inner[counts[inner].argmin()]
    # Sparse points, or points on a coarse grid, leave slices empty in the middle of a room.
    if counts[emptiest] + 2 > np.percentile(counts, 25) / 10:
        return None
    return Cut(axis, start + (emptiest + 0.5) * _SLICE, 0)


def _along_wall(points: np.ndarray, max_opening: float) -> Cut | None:
    corner = points[:, :2].min(axis=0)
    cells = tuple(((points[:, :2] - corner) / _CELL).astype(np.intp).T)
    counts = np.zeros([index.max() + 1 for index in cells], int)
    np.add.at(counts, cells, 1)
    # A wall has points at many heights, which floor, table and ceiling together do not give.
    layers = np.zeros(counts.shape, np.uint64)
    heights = ((points[:, 2] - points[:, 2].min()) / _LAYER).astype(np.uint64).clip(max=63)
    np.bitwise_or.at(layers, cells, np.uint64(1) << heights)
    walls = np.bitwise_count(layers) >= _WALL_LAYERS

    openings = [_openings(counts, walls), _openings(counts.T, walls.T)]
    axis = int(openings[1].min() < openings[0].min())
    line = openings[axis].argmin()
    if openings[axis][line] >= max_opening:
        return None
    return _cut_at_wall(points, axis, corner[axis] + (line + 0.5) * _CELL)


def _openings(counts: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Per line of the plan [lines, cells]: how much is open, as a share of the usual width."""
    taken = counts > 0
    inside = np.maximum.accumulate(taken, 1) & np.maximum.accumulate(taken[:, ::-1], 1)[:, ::-1]
    passable = maximum_filter1d(inside, 3, axis=0) & ~maximum_filter1d(walls, 3, axis=0)
    shares = passable.sum(axis=1) / np.median(inside[taken.any(axis=1)].sum(axis=1))
    return np.where(_has_rooms_beside(counts.sum(axis=1), _CELL), shares, np.inf)


def _cut_at_wall(points: np.ndarray, axis: int, near: float) -> Cut:
    """Cut between the wall's two faces. A wall that is one surface goes to both rooms."""
    edges = np.arange(near - 3 * _CELL, near + 3 * _CELL, _SLICE)
    counts, middles = np.histogram(points[:, axis], edges)[0], edges[:-1] + _SLICE / 2
    if counts.min() < np.median(counts) / 4:
        return Cut(axis, middles[counts.argmin()], 0)
    return Cut(axis, middles[counts.argmax()], _WALL_OVERLAP)


def _has_rooms_beside(counts: np.ndarray, step: float) -> np.ndarray:
    """Per slice of a histogram: whether what lies on each side is wide and full enough."""
    before, width = counts.cumsum(), np.arange(len(counts)) * step
    full = np.minimum(before, before[-1] - before) >= _MIN_ROOM_POINTS
    return full & (np.minimum(width, width[::-1]) >= _NARROWEST_ROOM)
