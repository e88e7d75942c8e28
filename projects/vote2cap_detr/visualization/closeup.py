"""A small picture of one object and what is around it."""

import numpy as np
from PIL import Image

from ..ops.corners import box_corners
from .discs import Discs, fit_discs
from .lettering import INK, Color
from .splatting import Camera, render_depth
from .surface import Surface, lit
from .view import ZOOM, draw_outlines, render_surface
from .walls import outer_walls

SIZE = np.array([420, 315])  # pixels
_ELEVATION = np.radians(35)
_AZIMUTHS = np.radians([25, 65, 115, 155, 205, 245, 295, 335])
_SURROUNDINGS = 1.2  # metres
_FRAME = 0.35  # metres that show around the boxes
_MAX_DISCS = 12_000


def draw_closeup(
    points: np.ndarray, box: np.ndarray, others: list[tuple[np.ndarray, Color]]
) -> Image.Image:
    """The object in `box` [6], which is dashed, among `points` [N, >=6], with other boxes."""
    boxes = np.array([box, *(each for each, _ in others)], float)
    discs, corners = _surroundings(points, box), box_corners(boxes)
    framed = box_corners(np.hstack([boxes[:, :3], boxes[:, 3:] + 2 * _FRAME])).reshape(-1, 3)
    own = (np.abs(discs.xyz - box[:3]) <= box[3:] / 2 + 0.03).all(axis=1)

    inwards = np.median(points[:, :2], axis=0) - box[:2]
    azimuth = max(_AZIMUTHS, key=lambda angle: _merit(angle, discs, own, framed, inwards))
    camera = _filling(Camera.framing(framed, azimuth, _ELEVATION, tuple(SIZE * ZOOM), 2))
    pixels, depth = render_surface(camera, discs, own | ~_in_the_way(camera, discs, corners[0]))
    true, *predicted = camera.project(corners)
    outlines = [(each, color, False) for each, (_, color) in zip(predicted, others, strict=True)]
    draw_outlines(pixels, depth + 0.05 * camera.scale, [*outlines, (true, INK, True)])
    return Image.fromarray(pixels).reduce(ZOOM)


def _surroundings(points: np.ndarray, box: np.ndarray) -> Discs:
    """Down to the floor, and open above."""
    gaps = (np.abs(points[:, :2] - box[:2]) - box[3:5] / 2).max(axis=1) - _SURROUNDINGS
    gaps = np.maximum(gaps, points[:, 2] - box[2] - box[5] / 2 - _FRAME)
    discs = fit_discs(points[gaps <= max(gaps.min(), 0)], _MAX_DISCS)
    return lit(Surface(discs, outer_walls(discs, discs.floor))).discs


def _merit(
    azimuth: float, discs: Discs, own: np.ndarray, framed: np.ndarray, inwards: np.ndarray
) -> float:
    """How much of the object shows. Both sides of a wall look alike, so the room's wins."""
    camera = Camera.framing(framed, azimuth, _ELEVATION, (64, 64), 2)
    alone, among = (render_depth(camera, discs, seen) for seen in (own, np.ones_like(own)))
    shown = np.sum(np.isfinite(alone) & (alone <= among + 0.05 * camera.scale)) / camera.scale**2
    return (shown + 1e-3) * (2 if inwards @ [np.cos(azimuth), np.sin(azimuth)] > 0 else 1)


def _filling(camera: Camera) -> Camera:
    """The same view, widened to the picture's size."""
    width, height = SIZE * ZOOM
    shift = [(width - camera.width) / 2, (height - camera.height) / 2, 0]
    return Camera(camera.axes, camera.origin + shift, camera.scale, width, height)


def _in_the_way(camera: Camera, discs: Discs, corners: np.ndarray) -> np.ndarray:
    """[N]: the discs between the viewer and the box with these corners."""
    low, high = corners.min(axis=0), corners.max(axis=0)
    # Where the line of sight through each disc enters and leaves the box, on each axis.
    crossings = (np.stack([low, high])[:, None] - discs.xyz) / camera.axes[2]
    enters, leaves = crossings.min(axis=0).max(axis=1), crossings.max(axis=0).min(axis=1)
    return (enters > 0) & (enters < leaves)
