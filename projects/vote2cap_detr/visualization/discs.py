"""One disc per point, fitted to its neighbours so that together they close into a surface."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from ..ops.planes import plane_normals

MAX_DISCS = 100_000
_NEIGHBOURS = 16
_MIN_RADIUS, _MAX_RADIUS = 0.006, 0.5


@dataclass(frozen=True)
class Discs:
    """Each is trimmed to a rectangle, so that it ends where its surface does. In metres."""

    xyz: np.ndarray  # [N, 3]
    tangents: np.ndarray  # [N, 2, 3]: two perpendicular radii
    trims: np.ndarray  # [N, 4]: the lowest, then the highest multiples of those, in -1..1
    colors: np.ndarray  # [N, 3] in 0..255

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(*(values[chosen] for values in vars(self).values()))

    @property
    def areas(self) -> np.ndarray:
        return np.square(self.tangents[:, 0]).sum(axis=1) * np.pi

    @property
    def floor(self) -> float:
        return float(np.percentile(self.xyz[:, 2], 1))

    @property
    def normals(self) -> np.ndarray:
        """[N, 3], of either sign."""
        return _unit(np.cross(self.tangents[:, 0], self.tangents[:, 1]))


def fit_discs(points: np.ndarray, limit: int = MAX_DISCS) -> Discs:
    """At most `limit` for `points` [N, >=6]: xyz in metres with z up, rgb in 0..255."""
    xyz, colors = np.hsplit(_thin(points, limit), 2)
    neighbours = _neighbours(xyz, colors)
    offsets = (xyz[neighbours] - xyz[:, None]).astype(np.float32)
    distances = np.linalg.norm(offsets, axis=2)
    fitted = plane_normals(np.ascontiguousarray(xyz), neighbours).astype(np.float32)
    normals, coplanar = _choose_planes(fitted, offsets, tolerance=0.1 * distances.mean(axis=1))
    radii = distances[:, : _NEIGHBOURS // 2].max(axis=1).clip(_MIN_RADIUS, _MAX_RADIUS)

    # Rooms lie along the axes, so trimming along them keeps straight edges straight.
    level = np.abs(normals[:, 2:]) > 0.9
    across = _unit(np.cross(normals, np.where(level, [0, 1, 0], [0, 0, 1])))
    directions = np.stack([across, np.cross(normals, across)], axis=1)
    near = coplanar & (distances < 2 * _MAX_RADIUS)
    reach = directions @ offsets.transpose(0, 2, 1) * near[:, None]
    trims = np.hstack([reach.min(axis=2) - _MIN_RADIUS, reach.max(axis=2) + _MIN_RADIUS])
    trims = (trims / radii[:, None]).clip(-1, 1)
    discs = Discs(xyz, directions * radii[:, None, None], trims, colors)
    # One stray point far outside would shrink the room to a corner of the view.
    in_company = near.sum(axis=1) > 2
    return discs[in_company] if in_company.any() else discs


def _thin(points: np.ndarray, limit: int) -> np.ndarray:
    """Evenly spread points [<=limit, 6], the same on every run."""
    if len(points) > 5 * limit:
        chosen = np.random.default_rng(0).choice(len(points), 5 * limit, replace=False)
        points = points[np.sort(chosen)]
    points = points[:, :6].astype(np.float64)
    spacing = 0.01
    while True:
        cells = ((points[:, :3] - points[:, :3].min(axis=0)) / spacing).astype(np.int64)
        _, cell, counts = np.unique(
            cells @ [1, 1 << 21, 1 << 42], return_inverse=True, return_counts=True
        )
        if len(counts) <= limit:
            return np.column_stack([np.bincount(cell, values) / counts for values in points.T])
        spacing *= 1.15 * (len(counts) / limit) ** 0.5


def _neighbours(xyz: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """[N, k], near in place and colour: a sparse floor must not take after a dense chair on it."""
    plan = np.ptp(np.percentile(xyz[:, :2], [1, 99], axis=0), axis=0)
    spacing = np.sqrt(plan.prod() / len(xyz))
    features = np.hstack([xyz, colors * spacing / 20])
    ranks = np.arange(min(_NEIGHBOURS, len(xyz))) + 1
    return KDTree(features, balanced_tree=False).query(features, ranks, workers=-1)[1]


def _choose_planes(
    fitted: np.ndarray, offsets: np.ndarray, tolerance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Normals [N, 3], and which neighbours [N, k] lie in their planes.

    Least squares round a corner off, so a plane along the axes wins if it holds more neighbours.
    """
    axes = np.broadcast_to(np.eye(3, dtype=np.float32), (len(offsets), 3, 3))
    candidates = np.concatenate([axes, fitted[:, None]], axis=1)
    heights = np.abs(candidates @ offsets.transpose(0, 2, 1)) / (tolerance[:, None, None] + 1e-6)
    best = np.arange(len(offsets)), np.minimum(heights, 1).sum(axis=2).argmin(axis=1)
    return candidates[best], heights[best] < 3


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
