"""A room from above at an angle, with its boxes and their numbers."""

from collections.abc import Mapping
from itertools import combinations

import cv2
import numpy as np
from PIL import Image, ImageDraw

from ..ops.corners import CORNER_SIGNS, box_corners
from .badges import draw_badge, half_width, place_badges
from .discs import Discs
from .lettering import INK, WHITE, Color
from .scene import Item, Scene, boxes_of
from .splatting import Camera, render_colors, render_depth
from .surface import Surface

ELEVATION = np.radians(50)
MARGIN = 40  # pixels
ZOOM = 2  # drawn this much larger, then reduced, for smooth edges
_DOT_COLOR = (230, 0, 40)
_EDGES = np.array(
    [(i, j) for i, j in combinations(range(8), 2) if sum(CORNER_SIGNS[i] != CORNER_SIGNS[j]) == 1]
)


def best_azimuth(scene: Scene) -> float:
    """The corner from which the least of the scan is cut away, objects counting most."""
    surface = scene.surface
    worth = surface.discs.areas / 3
    for inside in surface.walls_inside(boxes_of(scene.listed)):
        worth[inside] += 1 / max(len(inside), 1)
    # Looking across the longer side fills a wide picture.
    length, breadth = np.ptp(surface.discs.xyz[:, :2], axis=0)
    corners = np.radians([-60, -120, 60, 120] if length > breadth else [-30, -150, 30, 150])
    return float(max(corners, key=lambda corner: worth @ surface.seen_from(corner)))


def draw_view(
    surface: Surface,
    numbered: Mapping[int, Item],
    missed: list[Item],
    azimuth: float,
    size: np.ndarray,
    dots: np.ndarray | None = None,
) -> Image.Image:
    """At most `size` [2] large. The `missed` are dashed, and `dots` [N, 3] show through all."""
    seen, items = surface.seen_from(azimuth), [*numbered.values()]
    corners = box_corners(boxes_of(items + missed))
    content = np.concatenate([surface.discs.xyz[seen], corners.reshape(-1, 3)])
    camera = Camera.framing(content, azimuth, ELEVATION, tuple(size * ZOOM), MARGIN * ZOOM)
    pixels, depth = render_surface(camera, surface.discs, seen)

    solid, dashed = np.split(camera.project(corners), [len(items)])
    outlines = [(box, INK, True) for box in dashed]
    outlines += [(box, item.color, False) for box, item in zip(solid, items, strict=True)]
    draw_outlines(pixels, depth + 0.05 * camera.scale, outlines)
    for place in [] if dots is None else camera.project(dots)[:, :2].round().astype(int).tolist():
        for radius, color in (5, WHITE), (3.5, _DOT_COLOR):
            cv2.circle(pixels, place, int(radius * ZOOM), color, cv2.FILLED, cv2.LINE_AA)
    image = Image.fromarray(pixels).reduce(ZOOM)

    # A badge belongs on the farthest top corner, where it covers none of its object.
    anchors = solid[np.arange(len(solid)), solid[..., 1].argmin(axis=1), :2] / ZOOM
    places = place_badges(anchors, image.size, half_width(max(numbered, default=0)))
    for anchor, place, item in zip(anchors, places, items, strict=True):
        ImageDraw.Draw(image).line([*anchor, *place], item.color, 2)
    for place, (number, item) in zip(places, numbered.items(), strict=True):
        draw_badge(image, place, number, item.color)
    return image


def render_surface(camera: Camera, discs: Discs, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Colours [height, width, 3] and depth [height, width] of the discs `seen` [N]."""
    depth = render_depth(camera, discs, seen)
    return _shade_recesses(render_colors(camera, discs, seen, depth), depth / camera.scale), depth


def _shade_recesses(pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Darken what lies behind its surroundings, which sets objects off. `depth` is in metres."""
    depth = depth[::ZOOM, ::ZOOM].astype(np.float32)
    covered = np.isfinite(depth)
    depth[~covered] = 0
    shade = np.ones_like(depth)
    for width in 7, 41:
        total = cv2.blur(depth, (width, width))
        share = cv2.blur(covered.astype(np.float32), (width, width))
        behind = (depth - total / share.clip(min=1e-6)) * covered
        shade -= 0.2 * np.tanh(behind.clip(min=0) / 0.15)
    return cv2.multiply(
        pixels, cv2.resize(cv2.merge([shade] * 3), pixels.shape[1::-1]), dtype=cv2.CV_8U
    )


def draw_outlines(
    pixels: np.ndarray, depth: np.ndarray, outlines: list[tuple[np.ndarray, Color, bool]]
) -> None:
    """Draw boxes, given as image corners [8, 3], colour and dashedness. Hidden parts are thin."""
    for corners, color, dashed in outlines:
        for start, end in corners[_EDGES]:
            dashes = int(np.linalg.norm((end - start)[:2]) / (12 * ZOOM)) + 1
            stops = np.linspace(start, end, 2 * dashes)
            pieces = np.stack([stops[:-1], stops[1:]], axis=1)[:: 2 if dashed else 1]
            x, y, z = pieces.mean(axis=1).T
            visible = z < depth[y.astype(int), x.astype(int)]
            lines = np.round(pieces[..., :2] * 16).astype(np.int32)  # with 4 fractional bits
            for part, width in (lines[~visible], 1), (lines[visible], 2 if dashed else 5):
                cv2.polylines(pixels, list(part), False, color, width, cv2.LINE_AA, shift=4)
