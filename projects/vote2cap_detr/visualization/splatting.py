"""Drawing points as overlapping discs, so that a scan looks like a surface."""

from dataclasses import dataclass

import numba
import numpy as np

from ..ops.cpu.jit import cpu_kernel
from .discs import Discs

_BLEND_DEPTH = 0.4  # discs this many radii behind the nearest one are the same surface
_FALLOFF = 6  # of a disc's weight toward its rim; room.js uses the same two values


@dataclass(frozen=True)
class Camera:
    """An orthographic view. Image coordinates are x right, y down and depth, all in pixels."""

    axes: np.ndarray  # [3, 3]: the image's axes as rows
    origin: np.ndarray  # [3]: the image coordinates of the scan's origin
    scale: float  # pixels per metre
    width: int
    height: int

    @classmethod
    def framing(
        cls, xyz: np.ndarray, azimuth: float, elevation: float, size: tuple[int, int], margin: int
    ) -> "Camera":
        """The largest view of `xyz` within `size`, seen from the given angles in radians."""
        right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
        forward = -np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])
        forward /= np.linalg.norm(forward)
        axes = np.stack([right, np.cross(forward, right), forward])
        turned = axes @ xyz.T
        low, extent = turned.min(axis=1), np.ptp(turned[:2], axis=1).clip(min=0.1)
        scale = float(np.min((np.array(size) - 2 * margin) / extent))
        width, height = np.round(extent * scale).astype(int) + 2 * margin
        return cls(axes, margin - low * scale, scale, int(width), int(height))

    def project(self, xyz: np.ndarray) -> np.ndarray:
        return xyz @ (self.axes.T * self.scale) + self.origin


def render_depth(camera: Camera, discs: Discs, seen: np.ndarray) -> np.ndarray:
    """[height, width]: where the nearest surface of the discs `seen` [N] ends, or infinity."""
    depth = np.full((camera.height, camera.width), np.inf, np.float32)
    _splat(*_in_image(camera, discs), seen, depth, np.empty((0, 0, 4), np.float32))
    return depth


def render_colors(camera: Camera, discs: Discs, seen: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """[height, width, 3] uint8: a blend of the discs in front of `depth`, on white."""
    sums = np.zeros((*depth.shape, 4), np.float32)
    _splat(*_in_image(camera, discs), seen, depth, sums)
    return _normalize(sums)


def _in_image(
    camera: Camera, discs: Discs
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    tangents = discs.tangents.reshape(-1, 3) @ (camera.axes.T * camera.scale)
    return camera.project(discs.xyz), tangents.reshape(-1, 6), discs.trims, discs.colors


@numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"})
def _splat(
    centres: np.ndarray,
    tangents: np.ndarray,
    trims: np.ndarray,
    colors: np.ndarray,
    seen: np.ndarray,
    depth: np.ndarray,
    sums: np.ndarray,
) -> None:
    """With empty `sums`, lower `depth`. Otherwise add weighted colours and weights to them."""
    height, width = depth.shape
    for i in range(len(centres)):
        x, y, z = centres[i]
        ux, uy, uz, vx, vy, vz = tangents[i]
        low_u, low_v, high_u, high_v = trims[i]
        area = ux * vy - uy * vx
        if not seen[i] or abs(area) < 1e-3:
            continue
        thickness = _BLEND_DEPTH * np.sqrt(ux * ux + uy * uy + uz * uz)
        half_x, half_y = np.sqrt(ux * ux + vx * vx), np.sqrt(uy * uy + vy * vy)
        for row in range(max(int(y - half_y) + 1, 0), min(int(y + half_y) + 1, height)):
            for column in range(max(int(x - half_x) + 1, 0), min(int(x + half_x) + 1, width)):
                # The pixel shows the disc's centre + u * its first tangent + v * its second.
                u = ((column - x) * vy - (row - y) * vx) / area
                v = ((row - y) * ux - (column - x) * uy) / area
                inside = 1 - u * u - v * v
                if inside < 0 or not (low_u <= u <= high_u and low_v <= v <= high_v):
                    continue
                distance = z + u * uz + v * vz
                if not len(sums):
                    depth[row, column] = min(depth[row, column], distance + thickness)
                elif distance <= depth[row, column]:
                    weight = inside**_FALLOFF + 1e-5
                    for channel in range(3):
                        sums[row, column, channel] += weight * colors[i, channel]
                    sums[row, column, 3] += weight


@cpu_kernel
def _normalize(sums: np.ndarray) -> np.ndarray:
    image = np.full((sums.shape[0], sums.shape[1], 3), 255, np.uint8)
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            weight = sums[row, column, 3]
            if weight > 0:
                for channel in range(3):
                    image[row, column, channel] = sums[row, column, channel] / weight
    return image
