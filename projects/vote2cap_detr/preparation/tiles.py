"""Cutting a scan into room-sized tiles, along its walls where it has any, and merging objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from mmengine.structures import InstanceData

from ..ops.box_filters import nms
from ..ops.boxes import from_depth_boxes
from .cleaning import extent_of
from .partitions import Cut, cut_between_rooms

# Lengths are in metres.
_SMALL_SCAN = 8.0  # is never cut, and is the size to which open space is cut
_LARGE_ROOM = 12.5  # is cut only where a wall divides it
_OPEN_OVERLAP = 1.25  # on either side, so that a bed or sofa on the cut is whole in one tile
SLACK = 0.25  # two tiles may each place one object's centre on the other's side

_MIN_TILE_POINTS = 500
_SAME_OBJECT_IOU = 0.25


@dataclass(frozen=True)
class Tile:
    rows: np.ndarray  # of its points, rising; overlaps included
    core: np.ndarray  # [2, 2]: lowest and highest xy of the area whose objects it reports


def cut_into_tiles(positions: np.ndarray) -> list[Tile]:
    """Tiles of points [N, 3] with z up, whose cores do not overlap."""
    whole = Tile(np.arange(len(positions)), np.array([[-np.inf] * 2, [np.inf] * 2]))
    if extent_of(positions[:, :2]).max() <= _SMALL_SCAN:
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
        owned.append(((centres >= low - SLACK) & (centres <= high + SLACK)).all(dim=1))
    objects = InstanceData.cat(list(found))[torch.cat(owned)]
    boxes = from_depth_boxes(objects.bboxes_3d)
    return objects[nms(boxes, objects.scores_3d, objects.labels_3d, _SAME_OBJECT_IOU)]


def _divide(positions: np.ndarray, tile: Tile, longest: float) -> Iterator[Tile]:
    points = positions[tile.rows]
    (x, y, _), ((west, south), (east, north)) = points.T, tile.core
    points = points[(x >= west) & (x <= east) & (y >= south) & (y <= north)]
    if len(points) == 0:
        return
    is_whole = len(points) == len(positions)
    may_be_room = extent_of(points[:, :2]).max() <= (_LARGE_ROOM if is_whole else _SMALL_SCAN)
    cut = cut_between_rooms(points, may_be_room)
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


def _open_cut(points: np.ndarray, longest: float) -> Cut | None:
    """Halve the longer side, or as near as leaves tiles of equal size."""
    extent = extent_of(points[:, :2])
    axis = int(extent.argmax())
    if extent[axis] <= longest:
        return None
    parts = np.ceil(extent[axis] / _SMALL_SCAN)
    return Cut(axis, points[:, axis].min() + extent[axis] * (parts // 2) / parts, _OPEN_OVERLAP)
