"""Cutting a scan into room-sized tiles, along its walls where it has any, and merging objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from mmengine.structures import InstanceData
from scipy.ndimage import minimum_filter1d

from ...ops.box_filters import nms
from ...ops.boxes import from_depth_boxes

# Lengths are in metres.
_SMALL_SCAN = 8.0  # is never cut, and is the size to which open space is cut
_LARGE_ROOM = 12.5  # is cut only where a wall divides it
_NARROW_ROOM = 2.0
_OPEN_OVERLAP = 1.25  # on either side, so that a bed or sofa on the cut is whole in one tile
_WALL_OVERLAP = 0.1
_SLACK = 0.25  # two tiles may each place one object's centre on the other's side

_CELL = 0.1
_WALL_HEIGHT = 1.2
# The share of a dividing wall that may be open, in a large scan and in one that may be a room.
_MAX_OPENING, _MAX_ROOM_OPENING = 0.3, 0.1
_MIN_ROOM_POINTS = 2000
_MIN_TILE_POINTS = 500
_SAME_OBJECT_IOU = 0.25


@dataclass(frozen=True)
class Tile:
    rows: np.ndarray  # of its points, rising; overlaps included
    core: np.ndarray  # [2, 2]: lowest and highest xy of the area whose objects it reports


@dataclass(frozen=True)
class _Cut:
    axis: int
    at: float
    overlap: float


def cut_into_tiles(positions: np.ndarray) -> list[Tile]:
    """Tiles of points [N, 3] with z up, whose cores do not overlap."""
    whole = Tile(np.arange(len(positions)), np.array([[-np.inf] * 2, [np.inf] * 2]))
    if np.ptp(positions[:, :2], axis=0).max() <= _SMALL_SCAN:
        return [whole]
    tiles = _divide(positions, whole, _LARGE_ROOM)
    return [tile for tile in tiles if len(tile.rows) >= _MIN_TILE_POINTS] or [whole]


def merge_objects(tiles: Sequence[Tile], found: Sequence[InstanceData]) -> InstanceData:
    """The objects of all tiles, each once, best first."""
    if len(tiles) == 1:
        return found[0]
    owned = []
    for tile, objects in zip(tiles, found, strict=True):
        low, high = torch.from_numpy(tile.core)
        centres = objects.bboxes_3d.gravity_center[:, :2]
        owned.append(((centres >= low - _SLACK) & (centres <= high + _SLACK)).all(dim=1))
    objects = InstanceData.cat(list(found))[torch.cat(owned)]
    boxes = from_depth_boxes(objects.bboxes_3d)
    return objects[nms(boxes, objects.scores_3d, objects.labels_3d, _SAME_OBJECT_IOU)]


def _divide(positions: np.ndarray, tile: Tile, longest: float) -> Iterator[Tile]:
    points = positions[tile.rows]
    points = points[((points[:, :2] >= tile.core[0]) & (points[:, :2] <= tile.core[1])).all(axis=1)]
    if len(points) == 0:
        return
    is_whole = len(points) == len(positions)
    may_be_room = np.ptp(points[:, :2], axis=0).max() <= (_LARGE_ROOM if is_whole else _SMALL_SCAN)
    cut = _dividing_wall(points, _MAX_ROOM_OPENING if may_be_room else _MAX_OPENING)
    if cut is None:
        cut, longest = _open_cut(points, longest), _SMALL_SCAN
    if cut is None:
        yield tile
        return
    beyond = positions[tile.rows, cut.axis] - cut.at
    for bound, inside in ((1, beyond <= cut.overlap), (0, beyond >= -cut.overlap)):
        core = tile.core.copy()
        core[bound, cut.axis] = cut.at
        yield from _divide(positions, Tile(tile.rows[inside], core), longest)


def _open_cut(points: np.ndarray, longest: float) -> _Cut | None:
    """Halve the longer side, or as near as leaves tiles of equal size."""
    extent = np.ptp(points[:, :2], axis=0)
    axis = int(extent.argmax())
    if extent[axis] <= longest:
        return None
    parts = np.ceil(extent[axis] / _SMALL_SCAN)
    return _Cut(axis, points[:, axis].min() + extent[axis] * (parts // 2) / parts, _OPEN_OVERLAP)


def _dividing_wall(points: np.ndarray, max_opening: float) -> _Cut | None:
    """The line across the plan that is most nearly all wall or gap, with a room on either side."""
    corner = points[:, :2].min(axis=0)
    cells = tuple(((points[:, :2] - corner) / _CELL).astype(np.intp).T)
    counts = np.zeros([index.max() + 1 for index in cells], int)
    np.add.at(counts, cells, 1)
    walls = _wall_cells(cells, points[:, 2], counts.shape)

    best, least = None, max_opening
    for axis in (0, 1):
        opening = _openings(np.moveaxis(counts, axis, 0), np.moveaxis(walls, axis, 0))
        line = int(opening.argmin())
        if opening[line] < least:
            best = _cut_at_wall(points, axis, corner[axis] + (line + 0.5) * _CELL)
            least = opening[line]
    return best


def _cut_at_wall(points: np.ndarray, axis: int, near: float) -> _Cut:
    """Cut between the wall's two faces. A wall that is one surface goes to both rooms."""
    counts, edges = np.histogram(points[:, axis], 30, (near - 3 * _CELL, near + 3 * _CELL))
    middles = (edges[:-1] + edges[1:]) / 2
    if counts.min() <= np.median(counts) / 4:
        return _Cut(axis, middles[counts.argmin()], 0)
    return _Cut(axis, middles[counts.argmax()], _WALL_OVERLAP)


def _wall_cells(cells: tuple, heights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Cells with points at many heights, which floor, table and ceiling together do not give."""
    layer = 0.2
    steps = ((heights - heights.min()) / layer).astype(np.uint64).clip(max=63)
    layers = np.zeros(shape, np.uint64)
    np.bitwise_or.at(layers, cells, np.uint64(1) << steps)
    return np.bitwise_count(layers) >= round(_WALL_HEIGHT / layer)


def _openings(counts: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Per line of the plan [lines, cells]: how much is open, as a share of the usual width."""
    taken = counts > 0
    inside = np.maximum.accumulate(taken, 1) & np.maximum.accumulate(taken[:, ::-1], 1)[:, ::-1]
    passable = minimum_filter1d(inside & ~walls, 3, axis=0)
    opening = passable.sum(axis=1) / np.median(inside[taken.any(axis=1)].sum(axis=1))

    before = counts.sum(axis=1).cumsum()
    opening[np.minimum(before, before[-1] - before) < _MIN_ROOM_POINTS] = np.inf
    narrow = round(_NARROW_ROOM / _CELL)
    opening[:narrow] = opening[-narrow:] = np.inf
    return opening
