"""Which points a frame sees, and at which pixel of the grid. Lengths are metres."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter
from scipy.spatial import KDTree

from .grid import COLUMNS, ROWS, Camera

# The released weights were trained with ScanRefer's frustum. It is meant to start at 0.1 m, but
# rounds its planes' products to hundredths, which moves each plane inwards by these amounts.
_NEAR, _FAR = 0.675, 4.0
_SIDE_MARGIN, _TOP_MARGIN = 0.01593, 0.01187

_DEPTH_TOLERANCE = 0.05
_CLEAR_GAP = 0.2  # more than a slanted surface recedes within a pixel
_NEAREST_OBSTACLE = 0.1
_MAX_SPLAT = 6  # pixels around a point
_SPACING_PROBES = 2000


class Sight(NamedTuple):
    rows: np.ndarray  # [K]: the points that are seen
    pixels: np.ndarray  # [K]: row * COLUMNS + column
    in_the_way: int  # how many other points lie clearly in front of what the depth image shows


class Viewer:
    """Looks at points [N, 3] through a camera.

    Args:
        scale: Metres per unit of the points and the poses.
        with_depth: Whether there are depth images. If not, the points hide one another.
    """

    def __init__(
        self, positions: np.ndarray, camera: Camera, scale: float = 1.0, with_depth: bool = True
    ) -> None:
        self.camera, self.scale = camera, scale
        # Near the origin, float32 is exact enough also for geo-referenced scans.
        self._origin = positions[0].astype(np.float64)
        self._by_axis = np.ascontiguousarray((positions - self._origin).T * scale, np.float32)
        self._spacing = 0.0 if with_depth else _spacing(self._by_axis.T)

    def see(self, pose: np.ndarray, depth: np.ndarray | None) -> Sight:
        """From a camera-to-world `pose` [4, 4], with metres of `depth` [ROWS, COLUMNS]."""
        return self._unhidden(pose) if depth is None else self._on_depth(pose, depth)

    def _on_depth(self, pose: np.ndarray, depth: np.ndarray) -> Sight:
        rows, pixels, z = self._in_frustum(pose, _NEAR)
        measured = depth.take(pixels)
        gap = np.where(measured <= _FAR, measured - z, -np.inf)
        seen = abs(gap) <= _DEPTH_TOLERANCE
        return Sight(rows[seen], pixels[seen], int(np.count_nonzero(gap > _CLEAR_GAP)))

    def _unhidden(self, pose: np.ndarray) -> Sight:
        rows, pixels, z = self._in_frustum(pose, _NEAREST_OBSTACLE)
        radii = np.rint(self._spacing / 2 * self.camera.fx / z).clip(max=_MAX_SPLAT)
        nearest = _splat(pixels, z, radii.astype(np.intp))[pixels]
        seen = (z >= _NEAR) & (z <= nearest + _DEPTH_TOLERANCE + self._spacing)
        return Sight(rows[seen], pixels[seen], 0)

    def _in_frustum(self, pose: np.ndarray, near: float) -> tuple[np.ndarray, ...]:
        """The rows of the points in it, their pixels and their depths."""
        fx, fy, cx, cy, (first, last) = self.camera
        to_camera = np.linalg.inv(pose[:3, :3])
        shift = to_camera @ (self._origin - pose[:3, 3]) * self.scale
        # Not a matrix product, whose own threads would compete with those of other frames.
        x, y, z = np.einsum("ij,jn->in", to_camera.astype(np.float32), self._by_axis)
        for along, offset in zip((x, y, z), shift.tolist(), strict=True):
            along += offset
        inside = (z >= near) & (z <= _FAR)
        for along, low, high, margin in (
            (x, (first - cx) / fx, (last - cx) / fx, _SIDE_MARGIN),
            (y, -cy / fy, (ROWS - 1 - cy) / fy, _TOP_MARGIN),
        ):
            inside &= (along >= z * low + margin) & (along <= z * high - margin)
        rows = np.flatnonzero(inside)
        x, y, z = x[rows], y[rows], z[rows]
        pixels = np.rint(y * fy / z + cy) * COLUMNS + np.rint(x * fx / z + cx)
        return rows, pixels.astype(np.intp), z


def _spacing(points: np.ndarray) -> float:
    """The usual width of a gap between points [N, 3]."""
    points = np.unique(points, axis=0)
    probes = points[:: len(points) // _SPACING_PROBES + 1]
    return float(np.median(KDTree(points).query(probes, k=[4])[0]))


def _splat(pixels: np.ndarray, z: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """[ROWS * COLUMNS]: the least depth, where each point covers a square of its radius."""
    layers = np.full((radii.max(initial=0) + 1, ROWS, COLUMNS), np.inf, np.float32)
    np.minimum.at(layers.ravel(), radii * ROWS * COLUMNS + pixels, z)
    widened = [minimum_filter(layer, 2 * radius + 1) for radius, layer in enumerate(layers)]
    return np.min(widened, axis=0).ravel()
