"""Normals as the model knows them from training: of unit length, and facing into the room."""

import numpy as np
from scipy.spatial import KDTree

from ...ops.planes import plane_normals

_NEIGHBOURS, _LEAF_SIZE = 16, 24
_CELL = 0.4
_EYE_HEIGHT = 1.5
_FLOOR_SLAB = 0.2
_SIDED_SHARE = 0.8


def surface_normals(positions: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """[Q, 3] unit normals of planes fitted to each query's neighbours, facing either way."""
    tree = KDTree(positions, _LEAF_SIZE, balanced_tree=False)
    order = np.argsort(np.floor(queries / _CELL) @ (1, 1e3, 1e6))  # keeps the tree in the cache
    neighbours = tree.query(queries[order], min(_NEIGHBOURS, len(positions)), workers=-1)[1]
    normals = np.empty(queries.shape)
    normals[order] = plane_normals(tree.data, neighbours.reshape(len(queries), -1))
    return normals


def inward_normals(room: np.ndarray, rows: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """The normals of some rows of a room [N, 3], in metres with z up.

    `given` [N, 3] are kept where they are usable, but turned if they point into the floor.
    """
    positions = room.take(rows, axis=0)
    floor = np.percentile(room[:, 2], 1)
    normals = np.zeros_like(positions) if given is None else given.take(rows, axis=0).astype(float)
    lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals))
    usable = np.isfinite(lengths) & (lengths > 1e-6)
    normals /= np.where(usable, lengths, 1)[:, None]

    on_floor = usable & (positions[:, 2] < floor + _FLOOR_SLAB) & (abs(normals[:, 2]) > 0.9)
    upward = np.mean(normals[on_floor, 2] > 0) if on_floor.any() else 1
    if upward < 1 - _SIDED_SHARE:
        normals, upward = -normals, 1 - upward
    if not usable.all():
        normals[~usable] = surface_normals(room, positions[~usable])

    unsided = ~usable | (upward < _SIDED_SHARE)
    if unsided.any():
        normals[unsided & faces_away(normals, positions, room, floor)] *= -1
    return normals


def faces_away(
    normals: np.ndarray, positions: np.ndarray, room: np.ndarray, floor: float
) -> np.ndarray:
    """Whether each normal points away from someone who stands in the middle of the room."""
    eye = np.array([room[:, 0].mean(), room[:, 1].mean(), floor + _EYE_HEIGHT])
    return np.vecdot(normals, eye - positions) < 0
