"""The heights of a building's floors. Lengths are in metres."""

import numpy as np
from scipy.ndimage import maximum_filter1d

SLAB = 0.12  # points this near to a floor's height belong to it

_LAYER, _SLICE, _THICKEST_SLAB = 0.1, 0.04, 0.55
_STOREY_LAYERS = 20  # no storey is lower
_WALL_LAYERS = slice(2, 12)  # above a floor
# The share of what stands above a layer that the layer must show, to be a floor.
_MIN_COVER, _WHOLE = 0.12, 0.65
_MIN_UPPER_CELLS, _MIN_WALL_POINTS = 16, 8


def floor_heights(heights: np.ndarray, level: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """At least one, rising.

    Args:
        heights: [N], of evenly spread points.
        level: [N], whether each lies on a level surface.
        cells: [N], each one's cell of the plan, numbered from 0 and without gaps.
    """
    layers = ((heights - heights.min()) / _LAYER).astype(np.intp)
    taken, flat = np.zeros((2, layers.max() + 1, cells.max() + 1), bool)
    taken[layers, cells] = flat[layers[level], cells[level]] = True
    area = _cells_from_each_layer(flat, 2)
    cover = area / _cells_from_each_layer(taken, _STOREY_LAYERS).clip(min=taken.shape[1] / 4)
    upright = np.bincount(layers[~level], minlength=len(area) + _STOREY_LAYERS)

    def bears_a_storey(layer: int) -> bool:
        """Walls rise from a floor, but not from a ceiling. They pass tables, but not floors."""
        walls = upright[layer:][_WALL_LAYERS]
        if walls.min() < max(_MIN_WALL_POINTS, walls.max() / 10):
            return False
        above = taken[layer + 2 :][_WALL_LAYERS].any(axis=0)
        borne = flat[layer : layer + 2, above].any(axis=0).mean() >= _MIN_COVER
        ending = upright[layer - 4 : layer + 1].min() < np.median(walls[:5]) / 2
        return bool(borne and (ending or cover[layer] > _WHOLE))

    def exact_height(layer: int) -> float:
        fullest = layer + area[layer : layer + 3].argmax()
        on_it = level & (layers >= fullest) & (layers <= fullest + 1)
        return np.median(heights[on_it]) if on_it.any() else heights.min()

    last = int(np.argmax(cover >= min(_MIN_COVER, cover.max() / 2)))
    floors = [exact_height(last)]
    for layer in np.flatnonzero((cover >= _MIN_COVER) & (area >= _MIN_UPPER_CELLS)).tolist():
        if layer >= last + _STOREY_LAYERS and bears_a_storey(layer):
            last = layer
            floors.append(_top_of_slab(heights, exact_height(last)))
    return np.array(floors)


def storey_of(heights: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """[N]: the index in `floors` of each height's storey."""
    return np.searchsorted(floors[1:] - SLAB, heights)


def _top_of_slab(heights: np.ndarray, surface: float) -> float:
    """The surface may be the ceiling below. The floor then lies above the slab's empty inside."""
    edges = surface + np.arange(-SLAB, 2 * _THICKEST_SLAB, _SLICE)
    inside, walls = np.array_split(np.histogram(heights, edges)[0], 2)
    emptiest = np.flatnonzero(inside == inside.min())[-1]
    if inside[emptiest] >= np.median(walls) / 2:
        return surface
    return max(surface, edges[emptiest] + SLAB)


def _cells_from_each_layer(grid: np.ndarray, depth: int) -> np.ndarray:
    """How many cells of [layers, cells] are set in each layer or those just above it."""
    return maximum_filter1d(grid, depth, 0, mode="constant", origin=-(depth // 2)).sum(axis=1)
