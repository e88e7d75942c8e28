"""A scan opened up and lit for viewing from above, shared by the picture and the page."""

from dataclasses import dataclass, replace

import numpy as np

from .discs import MAX_DISCS, Discs, fit_discs
from .splatting import Camera, render_depth
from .walls import SIDES, WALL_HEIGHT, inner_walls, outer_walls

_LAMPS = 16


@dataclass(frozen=True)
class Surface:
    discs: Discs
    walls: np.ndarray  # [N]: bit k marks a wall that hides the room from side k of `SIDES`

    def seen_from(self, azimuth: float) -> np.ndarray:
        """[N]: False for the walls between the room and a viewer in that direction."""
        near = SIDES @ [np.cos(azimuth), np.sin(azimuth)] > 0.25
        return self.walls & np.packbits(near, bitorder="little") == 0

    def walls_inside(self, boxes: np.ndarray) -> list[np.ndarray]:
        """For each of `boxes` [K, 6], the indices of the wall discs in it."""
        on_wall = np.flatnonzero(self.walls)
        xyz = self.discs.xyz[on_wall].T.copy()
        return [
            on_wall[(abs(xyz - box[:3]) <= box[3:] / 2).all(axis=0)] for box in boxes[..., None]
        ]


def build_surface(points: np.ndarray, boxes: np.ndarray, max_discs: int = MAX_DISCS) -> Surface:
    """`points` is [N, >=6]: xyz with z up, rgb in 0..255. Low `boxes` [K, 6] are never wall."""
    discs = fit_discs(points, max_discs)
    floor = discs.floor
    discs = discs[_below_ceiling(discs, floor)]
    surface = Surface(discs, outer_walls(discs, floor))
    tops = boxes[:, 2] + boxes[:, 5] / 2
    for furniture in surface.walls_inside(boxes[tops < floor + WALL_HEIGHT]):
        surface.walls[furniture] = 0
    inner = replace(surface, walls=inner_walls(discs, floor, boxes))
    for on_wall in inner.walls_inside(boxes):
        inner.walls[on_wall] = 0
    return lit(replace(surface, walls=surface.walls | inner.walls))


def _below_ceiling(discs: Discs, floor: float) -> np.ndarray:
    """The ceiling is a surface overhead, level or sloping, of over a fifth of the floor's area."""
    heights = discs.xyz[:, 2] - floor
    areas = discs.areas * (np.abs(discs.normals[:, 2]) > 0.7)
    overhead = heights > 2
    if areas[overhead].sum() <= areas[heights < 0.2].sum() / 5:
        return np.ones(len(heights), bool)
    ceiling = np.quantile(heights[overhead], 0.2, weights=areas[overhead], method="inverted_cdf")
    return heights < ceiling - 0.15


def lit(surface: Surface) -> Surface:
    """Light the room from lamps all over the sky, which gives soft shadows from any side."""
    discs, normals = surface.discs, surface.discs.normals
    light = np.zeros(len(normals))
    for lamp in range(_LAMPS):
        azimuth, elevation = 2.4 * lamp, np.arcsin(0.35 + 0.6 * lamp / _LAMPS)
        camera = Camera.framing(discs.xyz, azimuth, elevation, (256, 256), margin=2)
        depth = render_depth(camera, discs, surface.seen_from(azimuth))
        x, y, z = camera.project(discs.xyz).T
        unshaded = z < depth[y.round().astype(int), x.round().astype(int)] + 2
        strength = 1 + 0.8 * np.cos(2 * azimuth)  # uneven, to tell the sides of a box apart
        light += unshaded * np.abs(normals @ camera.axes[2]) * strength / _LAMPS
    # Scans are often dim. Lift the mid-tones of those that are, and let black show its shape.
    colors = discs.colors.clip(0, 255) / 255
    gamma = np.clip(np.log(0.6) / np.log(np.median(colors).clip(0.01, 0.99)), 0.6, 1)
    shade = 0.52 + 0.72 * np.sqrt(light)
    colors = ((20 + 220 * colors**gamma) * shade[:, None]).clip(0, 240)
    return replace(surface, discs=replace(discs, colors=colors))
