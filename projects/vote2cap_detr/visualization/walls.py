"""Finding the walls that hide a room. Results are [N], with bit k set for side k of `SIDES`."""

import numpy as np
from scipy.ndimage import binary_opening, find_objects, label, maximum_filter, maximum_filter1d

from .discs import Discs

SIDES = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
WALL_HEIGHT = 1.2  # metres above the floor, where little but walls hides the room
_WALL_THICKNESS = 0.22
_OVERHANG = 0.6  # of cupboards and lintels, which go with their wall
_STUMP_HEIGHT = 0.35  # of an inner wall, left standing to show the plan
_CELL = 0.1


def outer_walls(discs: Discs, floor: float) -> np.ndarray:
    """On each side, cut the plan into strips, whose outermost tall points are the wall."""
    plan, heights = discs.xyz[:, :2], discs.xyz[:, 2] - floor
    tall = heights > WALL_HEIGHT
    on_floor = (heights < 0.12) & (np.abs(discs.normals[:, 2]) > 0.7)
    thickness = np.where(tall, _OVERHANG, _WALL_THICKNESS)
    walls = np.zeros((len(plan), len(SIDES)), bool)
    for side, (x, y) in enumerate(SIDES):
        outward, along = plan @ [x, y], plan @ [y, x]
        _, strips = np.unique(along // _CELL, return_inverse=True)
        outermost = np.full(strips.max() + 1, -np.inf)
        np.maximum.at(outermost, strips[tall], outward[tall])
        innermost = np.full_like(outermost, np.inf)
        np.minimum.at(innermost, strips, outward)
        wall = maximum_filter1d(outermost, 5)[strips]
        hides_room = wall - innermost[strips] > 1  # else it is the far wall, with none opposite
        walls[:, side] = (np.abs(outward - wall) < thickness) & hides_room & ~on_floor
    # In a corner, a disc belongs only to the wall that it lies flat on.
    flat = walls & (np.abs(discs.normals[:, :2] @ SIDES.T) > 0.9)
    walls = np.where(flat.any(axis=1, keepdims=True), flat, walls)
    return np.packbits(walls, axis=1, bitorder="little")[:, 0]


def inner_walls(discs: Discs, floor: float, boxes: np.ndarray) -> np.ndarray:
    """Those with a room behind them, and in it one of `boxes` [K, 6] that they would hide."""
    plan, heights, normals = discs.xyz[:, :2], discs.xyz[:, 2] - floor, np.abs(discs.normals)
    upright = (heights > _STUMP_HEIGHT) & (normals[:, 2] < 0.7)
    walls = np.zeros((len(plan), len(SIDES)), bool)
    for axis in 0, 1:
        along, across = 1 - axis, normals[:, axis] > 0.9
        for low, high in _full_height_runs(plan[across], heights[across], axis):
            level = (low[along] <= plan[:, along]) & (plan[:, along] <= high[along])
            level_boxes = boxes[(low[along] <= boxes[:, along]) & (boxes[:, along] <= high[along])]
            in_wall = level & upright & (low[axis] <= plan[:, axis]) & (plan[:, axis] <= high[axis])
            for side, back, away in (axis, low[axis], -1), (axis + 2, high[axis], 1):
                gaps = (level_boxes[:, axis] - back) * away
                depth = ((plan[level, axis] - back) * away).max()
                if depth > 1 and ((gaps > 0) & (gaps < 1.5)).any():
                    walls[in_wall, side] = True
    return np.packbits(walls, axis=1, bitorder="little")[:, 0]


def _full_height_runs(plan: np.ndarray, heights: np.ndarray, axis: int) -> list[np.ndarray]:
    """The bounds [2, 2] of each wall in `plan` [N, 2] that runs 1.5 m or more across `axis`.

    It has points at chest height and overhead, unlike a counter or the cupboards above one.
    """
    if not len(plan):
        return []
    cell = max(_CELL, np.ptp(plan, axis=0).max() / 2000)
    origin = plan.min(axis=0) - 2 * cell
    cells = ((plan - origin) // cell).astype(int)
    filled = np.zeros((2, *cells.max(axis=0) + 3), bool)
    for layer, chosen in zip(filled, [abs(heights - 1.2) < 0.2, heights > 1.7], strict=True):
        layer[tuple(cells[chosen].T)] = True
    standing = maximum_filter(filled, (1, 3, 3)).all(axis=0)
    runs, _ = label(binary_opening(standing, np.ones(np.roll([1, 15], axis))))
    return [
        origin + cell * np.array([[x.start, y.start], [x.stop, y.stop]])
        for x, y in find_objects(runs)
    ]
