"""Drawing points as overlapping discs, so that a scan looks like a surface."""

from dataclasses import dataclass

import numba
import numpy as np

_BLEND_DEPTH = 0.8  # discs this many radii behind the nearest one are the same surface
_FALLOFF = 4  # of a disc's weight toward its rim; room.js uses the same two values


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

    def discs(self, xyz: np.ndarray, normals: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """[N, 7] in image coordinates: centre, normal, radius."""
        pixels = np.maximum(radii * self.scale, 1)
        return np.column_stack([self.project(xyz), normals @ self.axes.T, pixels])


def render_depth(camera: Camera, discs: np.ndarray) -> np.ndarray:
    """[height, width]: the depth at which the nearest surface ends, or infinity."""
    depth = np.full((camera.height, camera.width), np.inf, np.float32)
    _splat(discs, np.empty((0, 3), np.float32), depth, np.empty((0, 0, 4), np.float32))
    return depth


def render_colors(discs: np.ndarray, colors: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """[height, width, 3] uint8: a blend of the discs in front of `depth`, on white."""
    sums = np.zeros((*depth.shape, 4), np.float32)
    _splat(discs, colors.astype(np.float32), depth, sums)
    return _normalize(sums)


@numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"})
def _splat(discs: np.ndarray, colors: np.ndarray, depth: np.ndarray, sums: np.ndarray) -> None:
    """Without colours, lower `depth`. With them, add weighted colours and weights to `sums`."""
    height, width = depth.shape
    blend = len(colors) > 0
    for i in range(len(discs)):
        x, y, z, nx, ny, nz, radius = discs[i]
        nz = np.copysign(max(abs(nz), 0.2), nz)  # a disc seen edge on keeps some width
        slope_x, slope_y = -nx / nz, -ny / nz
        # Each row of pixels crosses the disc where a * dx**2 + 2 * b * dx + c <= 0.
        a = 1 + slope_x**2
        reach = radius * np.sqrt(a / (a + slope_y**2))
        for row in range(max(int(y - reach) + 1, 0), min(int(y + reach) + 1, height)):
            dy = row - y
            b, c = slope_x * slope_y * dy, dy**2 * (1 + slope_y**2) - radius**2
            middle, half = x - b / a, np.sqrt(max(b * b - a * c, 0)) / a
            for column in range(max(int(middle - half) + 1, 0), min(int(middle + half) + 1, width)):
                dx = column - x
                dz = slope_x * dx + slope_y * dy
                if not blend:
                    depth[row, column] = min(depth[row, column], z + dz + _BLEND_DEPTH * radius)
                elif z + dz <= depth[row, column]:
                    weight = (1.01 - (dx * dx + dy * dy + dz * dz) / radius**2) ** _FALLOFF
                    for channel in range(3):
                        sums[row, column, channel] += weight * colors[i, channel]
                    sums[row, column, 3] += weight


@numba.njit(cache=True, nogil=True)
def _normalize(sums: np.ndarray) -> np.ndarray:
    image = np.full((sums.shape[0], sums.shape[1], 3), 255, np.uint8)
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            weight = sums[row, column, 3]
            if weight > 0:
                for channel in range(3):
                    image[row, column, channel] = sums[row, column, channel] / weight
    return image
