"""Normals as the model knows them from training: of unit length, and facing into the room."""

import numpy as np
from scipy.spatial import KDTree

from ...ops.planes import plane_normals

_NEIGHBOURS = 16
_EYE_HEIGHT = 1.5
_FLOOR_SLAB = 0.2
_SIDED_SHARE = 0.8


def surface_normals(positions: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """[Q, 3] unit normals of planes fitted to each query's neighbours, facing either way."""
    tree = KDTree(positions, balanced_tree=False)
    neighbours = tree.query(queries, min(_NEIGHBOURS, len(positions)), workers=-1)[1]
    return plane_normals(tree.data, neighbours.reshape(len(queries), -1))


def inward_normals(room: np.ndarray, rows: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """The normals of some rows of a room [N, 3], in metres with z up.

    `given` [N, 3] are kept where they are usable, but turned if they point into the floor.
    """
    positions = room[rows]
    floor = np.percentile(room[:, 2], 1)
    normals = np.zeros_like(positions) if given is None else given[rows].astype(np.float64)
    lengths = np.linalg.norm(normals, axis=1)
    usable = np.isfinite(lengths) & (lengths > 1e-6)
    normals[usable] /= lengths[usable, None]

    on_floor = usable & (positions[:, 2] < floor + _FLOOR_SLAB) & (abs(normals[:, 2]) > 0.9)
    upward = np.mean(normals[on_floor, 2] > 0) if on_floor.any() else 1
    if upward < 1 - _SIDED_SHARE:
        normals, upward = -normals, 1 - upward
    if not usable.all():
        normals[~usable] = surface_normals(room, positions[~usable])

    unsided = ~usable | (upward < _SIDED_SHARE)
    eye = np.append(room[:, :2].mean(axis=0), floor + _EYE_HEIGHT)
    normals[unsided & (np.vecdot(normals, eye - positions) < 0)] *= -1
    return normals
