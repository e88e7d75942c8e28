"""The numbers that tie boxes to their captions. Lengths are in pixels."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from .lettering import WHITE, Color, Pen

BADGE_RADIUS = 17
_ZOOM = 3  # Pillow does not smooth the edge of a circle


def half_width(number: int) -> int:
    """A third digit widens the badge, so that the digits stay large."""
    return BADGE_RADIUS if number < 100 else BADGE_RADIUS + 6


def draw_badge(image: Image.Image, centre: Sequence[float], number: int, color: Color) -> None:
    width, height = 2 * half_width(number) * _ZOOM, 2 * BADGE_RADIUS * _ZOOM
    badge = Image.new("RGBA", (width, height))
    outline = 0, 0, width - 1, height - 1
    ImageDraw.Draw(badge).rounded_rectangle(outline, height / 2, color, WHITE, 2 * _ZOOM)
    Pen(17 * _ZOOM, bold=True).write_centred(badge, (width / 2, height / 2), str(number), WHITE)
    badge = badge.reduce(_ZOOM)
    corner = round(centre[0]) - badge.width // 2, round(centre[1]) - badge.height // 2
    image.paste(badge, corner, badge)


def place_badges(
    anchors: np.ndarray, size: tuple[int, int], radius: int = BADGE_RADIUS
) -> np.ndarray:
    """For each of `anchors` [K, 2], the nearest place in the image that covers no earlier badge."""
    turns = np.arange(max(12_000, len(anchors) * radius**2 // 4))
    spiral = (
        5 * np.sqrt(turns)[:, None] * np.column_stack([np.sin(2.4 * turns), -np.cos(2.4 * turns)])
    )
    taken = np.zeros(size[::-1], np.uint8)
    places = np.empty((len(anchors), 2), int)
    for index, anchor in enumerate(anchors):
        spots = (anchor + spiral).clip(radius, np.subtract(size, radius)).astype(int)
        places[index] = spots[taken[spots[:, 1], spots[:, 0]].argmin()]
        cv2.circle(taken, places[index].tolist(), 2 * radius + 3, 1, cv2.FILLED)
    return places
