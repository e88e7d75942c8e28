"""From a scan's points to a lit surface without a ceiling, shared by the picture and the page."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial import KDTree

from .splatting import Camera, render_depth

MAX_DISCS = 100_000
_NEIGHBOURS = 12
_WALL_HEIGHT = 1.2  # metres above the floor, where little but walls hides the room
_WALL_THICKNESS = 0.22
_OVERHANG = 0.6  # of cupboards and lintels, which go with their wall
_SIDES = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


@dataclass(frozen=True)
class Surface:
    """One disc per point. Lengths are in metres."""

    xyz: np.ndarray  # [N, 3]
    normals: np.ndarray  # [N, 3], of either sign
    radii: np.ndarray  # [N]
    colors: np.ndarray  # [N, 3] in 0..255
    walls: np.ndarray  # [N]: bit k marks the outer wall on side k of +x, +y, -x, -y

    def seen_from(self, azimuth: float) -> np.ndarray:
        """[N]: False for the walls between the room and a viewer in that direction."""
        near = _SIDES @ [np.cos(azimuth), np.sin(azimuth)] > 0.25
        return self.walls & np.packbits(near, bitorder="little") == 0

    def discs(self, camera: Camera) -> np.ndarray:
        return camera.discs(self.xyz, self.normals, self.radii)


def build_surface(points: np.ndarray, boxes: np.ndarray) -> Surface:
    """`points` is [N, >=6]: xyz with z up, rgb in 0..255. `boxes` [K, 6] are spared by cuts."""
    points = _thin(points)
    xyz = points[:, :3]
    normals, radii = _fit_discs(xyz)
    floor = np.percentile(xyz[:, 2], 1)
    keep = _below_ceiling(xyz[:, 2] - floor, normals, radii)
    xyz, normals, radii, colors = xyz[keep], normals[keep], radii[keep], points[keep, 3:6]
    walls = _outer_walls(xyz, floor)
    low_boxes = boxes[boxes[:, 2] + boxes[:, 5] / 2 < floor + _WALL_HEIGHT]
    on_wall = np.flatnonzero(walls)
    for box in low_boxes:
        walls[on_wall[(np.abs(xyz[on_wall] - box[:3]) <= box[3:] / 2).all(axis=1)]] = 0
    return _lit(Surface(xyz, normals, radii, colors, walls))


def _thin(points: np.ndarray) -> np.ndarray:
    """At most `MAX_DISCS` evenly spread points, the same on every run."""
    if len(points) > 5 * MAX_DISCS:
        chosen = np.random.default_rng(0).choice(len(points), 5 * MAX_DISCS, replace=False)
        points = points[np.sort(chosen)]
    points = points[:, :6].astype(np.float64)
    spacing = 0.01
    while True:
        cells = ((points[:, :3] - points[:, :3].min(axis=0)) / spacing).astype(np.int64)
        _, cell, counts = np.unique(
            cells @ [1, 1 << 21, 1 << 42], return_inverse=True, return_counts=True
        )
        if len(counts) <= MAX_DISCS:
            return np.column_stack([np.bincount(cell, values) / counts for values in points.T])
        spacing *= 1.15 * (len(counts) / MAX_DISCS) ** 0.5


def _fit_discs(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Normals, and radii that close the gaps between neighbours."""
    count = min(_NEIGHBOURS, len(xyz))
    tree = KDTree(xyz, balanced_tree=False)
    distances, neighbours = tree.query(xyz, np.arange(count) + 1)
    offsets = xyz[neighbours]
    offsets -= offsets.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets).eigenvectors[..., 0]
    # A stray point is far from its neighbours, which are not far from theirs: it stays small.
    reach = distances[:, count // 2]
    return normals, np.minimum(reach, np.median(reach[neighbours], axis=1) * 1.3).clip(0.005, 0.4)


def _below_ceiling(heights: np.ndarray, normals: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The ceiling is a surface overhead, level or sloping, with at least a fifth of the floor's area."""
    areas = radii**2 * (np.abs(normals[:, 2]) > 0.7)
    overhead = heights > 2
    if areas[overhead].sum() <= areas[heights < 0.2].sum() / 5:
        return np.ones(len(heights), bool)
    ceiling = np.quantile(heights[overhead], 0.2, weights=areas[overhead], method="inverted_cdf")
    return heights < ceiling - 0.15


def _outer_walls(xyz: np.ndarray, floor: float) -> np.ndarray:
    """On each side, cut the plan into strips, whose outermost tall points are the wall."""
    tall, above_skirting = xyz[:, 2] > floor + _WALL_HEIGHT, xyz[:, 2] > floor + 0.12
    thickness = np.where(tall, _OVERHANG, _WALL_THICKNESS)
    walls = np.zeros((len(xyz), len(_SIDES)), bool)
    for side, (x, y) in enumerate(_SIDES):
        outward, along = xyz[:, :2] @ [x, y], xyz[:, :2] @ [y, x]
        _, strips = np.unique(along // 0.1, return_inverse=True)
        outermost = np.full(strips.max() + 1, -np.inf)
        np.maximum.at(outermost, strips[tall], outward[tall])
        innermost = np.full_like(outermost, np.inf)
        np.minimum.at(innermost, strips, outward)
        wall = maximum_filter1d(outermost, 5)[strips]
        hides_room = wall - innermost[strips] > 1  # else it is the far wall, with none opposite
        walls[:, side] = (np.abs(outward - wall) < thickness) & hides_room & above_skirting
    return np.packbits(walls, axis=1, bitorder="little")[:, 0]


def _lit(surface: Surface) -> Surface:
    """Light the room from lamps all over the sky, which gives soft shadows from any side."""
    lamps = 12
    light = np.zeros(len(surface.xyz))
    for lamp in range(lamps):
        azimuth, elevation = 2.4 * lamp, np.arcsin(0.35 + 0.6 * lamp / lamps)
        camera = Camera.framing(surface.xyz, azimuth, elevation, (320, 320), margin=2)
        discs = surface.discs(camera)
        depth = render_depth(camera, discs[surface.seen_from(azimuth)])
        columns, rows = np.round(discs[:, :2].T).astype(int)
        unshaded = discs[:, 2] < depth[rows, columns] + 2
        strength = 1 + 0.5 * np.cos(azimuth)  # brighter on one side, to tell faces apart
        light += unshaded * np.abs(discs[:, 5]) * strength / lamps
    colors = surface.colors.clip(0, 255) / 255
    # Scans are often dim. Lift the mid-tones of those that are.
    gamma = np.clip(np.log(0.6) / np.log(np.median(colors).clip(0.01, 0.99)), 0.6, 1)
    shade = 0.58 + 0.6 * np.sqrt(light)
    return replace(surface, colors=(255 * colors**gamma * shade[:, None]).clip(0, 238))
