"""The three square directions that a room's floor and walls face."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linear_sum_assignment

from .surfaces import Surfaces

_PROBES, _FIRST_AXES = 2000, 3
_PARALLEL, _SQUARE = np.cos(np.radians([10, 80])).tolist()
_CONES = np.cos(np.radians([7, 7, 5, 5]))
_HALF_RING = np.cos(np.radians(np.arange(0, 180, 5)[:, None] - [0, 90]))  # [36, 2]
_PLANE_DEPTH = 0.4  # metres
_LARGEST_PLANE = 0.02  # the share of all surfaces that one plane counts for


def room_axes(surfaces: Surfaces) -> np.ndarray:
    """[3, 3]: nearest to x, y and z in turn."""
    step = len(surfaces.normals) // _PROBES + 1
    probe = Surfaces(surfaces.positions[::step], surfaces.normals[::step], None, None)
    candidates = np.concatenate([np.eye(3), probe.normals[::10]])
    cosines = abs(np.matmul(candidates, probe.normals.T, dtype=np.float32))
    votes, choices = 2 * (cosines > _PARALLEL).sum(axis=1) + (cosines < _SQUARE).sum(axis=1), []
    for _ in range(_FIRST_AXES):  # the largest plane may be a sloping ceiling
        first = candidates[votes.argmax()]
        choices.append(_fitted(_axes_around(first, probe), probe.normals))
        votes[abs(candidates @ first) > _PARALLEL] = -1
    # A choice that began far off may win before it has settled: tilted planes count as several.
    axes = _fitted(max(choices, key=lambda axes: _support(axes, probe).sum()), probe.normals)
    axes = axes[linear_sum_assignment(abs(axes.T), maximize=True)[1]]
    return axes * np.copysign(1, axes.diagonal())[:, None]


def common_normals(directions: np.ndarray, normals: np.ndarray, cone: float) -> np.ndarray:
    """Each direction plus the normals [N, 3] that lie in a cone around it, of this cosine."""
    cosines = directions @ normals.T
    return directions + (np.sign(cosines) * (abs(cosines) > cone)) @ normals


def _axes_around(first: np.ndarray, surfaces: Surfaces) -> np.ndarray:
    """[3, 3]: it, and the two square directions that have the most support."""
    ring = _HALF_RING @ null_space(first[None]).T
    support = _support(ring, surfaces).reshape(2, -1).sum(axis=0)
    return np.vstack([first, ring.reshape(2, -1, 3)[:, support.argmax()]])


def _support(directions: np.ndarray, surfaces: Surfaces) -> np.ndarray:
    """Many planes say more than a large one, such as a roof, and three directions more than two."""
    facing, points = np.nonzero(abs(directions @ surfaces.normals.T) > _CONES[-1])
    depths = np.vecdot(directions[facing], surfaces.positions[points])
    planes = ((depths - depths.min(initial=0)) / _PLANE_DEPTH).astype(np.intp)
    counts = np.zeros((len(directions), planes.max(initial=0) + 1))
    np.add.at(counts, (facing, planes), 1)
    return np.sqrt(counts.clip(max=_LARGEST_PLANE * len(surfaces.normals)).sum(axis=1))


def _fitted(axes: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """The square axes nearby that the normals agree on. Walls hold the vertical in place."""
    for cone in _CONES:
        left, _, right = np.linalg.svd(common_normals(axes, normals, cone))
        axes = left @ right
    return axes
