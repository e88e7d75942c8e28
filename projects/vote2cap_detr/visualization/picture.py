"""A still picture: the room from above at an angle, numbered boxes, and their captions."""

from itertools import combinations

import cv2
import numpy as np
from PIL import Image, ImageDraw

from ..ops.corners import CORNER_SIGNS, box_corners
from .legend import BADGE_RADIUS, FAINT_INK, INK, draw_badge, draw_legend, font
from .scene import Color, Scene, boxes_of
from .splatting import Camera, render_colors, render_depth

ELEVATION = np.radians(50)
_ROOM_SIZE = np.array([1400, 1150])  # pixels
_MARGIN = 40
_ZOOM = 2  # drawn this much larger, then reduced, for smooth edges
_EDGES = np.array(
    [(i, j) for i, j in combinations(range(8), 2) if sum(CORNER_SIGNS[i] != CORNER_SIGNS[j]) == 1]
)


def draw_picture(scene: Scene) -> np.ndarray:
    """[height, width, 3] uint8 RGB."""
    legend = draw_legend(scene.listed, int(1.2 * _ROOM_SIZE[1]))
    growth = np.clip(legend.height / _ROOM_SIZE[1], 1, 1.5)
    room = _draw_room(scene, _ROOM_SIZE * growth)
    height = max(room.height, legend.height + 2 * _MARGIN)
    picture = Image.new("RGB", (room.width + legend.width, height), "white")
    picture.paste(room, (0, (height - room.height) // 2))
    picture.paste(legend, (room.width, (height - legend.height) // 2))
    if scene.missed:
        note = f"dashed: {len(scene.missed)} of {len(scene.truths or [])} true objects missed"
        ImageDraw.Draw(picture).text((_MARGIN, height - 12), note, FAINT_INK, font(17), "ls")
    return np.asarray(picture)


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


def place_badges(anchors: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """For each of `anchors` [K, 2], the nearest place in the image that covers no earlier badge."""
    turns = np.arange(12_000)
    spiral = (
        5 * np.sqrt(turns)[:, None] * np.column_stack([np.sin(2.4 * turns), -np.cos(2.4 * turns)])
    )
    taken = np.zeros(size[::-1], np.uint8)
    places = np.empty((len(anchors), 2), int)
    for index, anchor in enumerate(anchors):
        spots = (anchor + spiral).clip(BADGE_RADIUS, np.subtract(size, BADGE_RADIUS)).astype(int)
        places[index] = spots[taken[spots[:, 1], spots[:, 0]].argmin()]
        cv2.circle(taken, places[index].tolist(), 2 * BADGE_RADIUS + 3, 1, cv2.FILLED)
    return places


def _draw_room(scene: Scene, size: np.ndarray) -> Image.Image:
    surface, azimuth = scene.surface, best_azimuth(scene)
    seen = surface.seen_from(azimuth)
    corners = box_corners(boxes_of(scene.listed + scene.missed))
    content = np.concatenate([surface.discs.xyz[seen], corners.reshape(-1, 3)])
    camera = Camera.framing(content, azimuth, ELEVATION, tuple(size * _ZOOM), _MARGIN * _ZOOM)
    depth = render_depth(camera, surface.discs, seen)
    pixels = render_colors(camera, surface.discs, seen, depth)
    pixels = _shade_recesses(pixels, depth / camera.scale)

    listed, missed = np.split(camera.project(corners), [len(scene.listed)])
    outlines = [(box, INK, True) for box in missed]
    outlines += [(box, item.color, False) for box, item in zip(listed, scene.listed, strict=True)]
    _draw_outlines(pixels, depth + 0.05 * camera.scale, outlines)
    image = Image.fromarray(pixels).reduce(_ZOOM)

    # A badge belongs on the farthest top corner, where it covers none of its object.
    anchors = listed[np.arange(len(listed)), listed[..., 1].argmin(axis=1), :2] / _ZOOM
    places = place_badges(anchors, image.size)
    for anchor, place, item in zip(anchors, places, scene.listed, strict=True):
        ImageDraw.Draw(image).line([*anchor, *place], item.color, 2)
    for number, (place, item) in enumerate(zip(places, scene.listed, strict=True), start=1):
        draw_badge(image, place, number, item.color)
    return image


def _shade_recesses(pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Darken what lies behind its surroundings, which sets objects off. `depth` is in metres."""
    depth = depth[::_ZOOM, ::_ZOOM].astype(np.float32)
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


def _draw_outlines(
    pixels: np.ndarray, depth: np.ndarray, outlines: list[tuple[np.ndarray, Color, bool]]
) -> None:
    """Draw boxes, given as image corners [8, 3], colour and dashedness. Hidden parts are thin."""
    for corners, color, dashed in outlines:
        for start, end in corners[_EDGES]:
            dashes = int(np.linalg.norm((end - start)[:2]) / (12 * _ZOOM)) + 1
            stops = np.linspace(start, end, 2 * dashes)
            pieces = np.stack([stops[:-1], stops[1:]], axis=1)[:: 2 if dashed else 1]
            x, y, z = pieces.mean(axis=1).T
            visible = z < depth[y.astype(int), x.astype(int)]
            lines = np.round(pieces[..., :2] * 16).astype(np.int32)  # with 4 fractional bits
            for part, width in (lines[~visible], 1), (lines[visible], 2 if dashed else 5):
                cv2.polylines(pixels, list(part), False, color, width, cv2.LINE_AA, shift=4)
