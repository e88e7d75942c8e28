"""A still picture: the room with numbered boxes, beside their captions.

A flat gets a floor plan, and under it such a panel for each of its areas.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from ..ops.corners import box_corners
from .areas import Area, divide
from .legend import draw_legend
from .lettering import FAINT_INK, WHITE, Pen
from .overview import draw_overview, draw_tag, name_areas
from .scene import Item, Scene, boxes_of
from .surface import Surface, build_surface
from .view import MARGIN, best_azimuth, draw_view

MAX_LISTED = 999
MAX_PIXELS = 64_000_000  # Pillow warns of an attack from 89 million
_ROOM_SIZE, _AREA_SIZE = np.array([1400, 1150]), np.array([1050, 860])  # pixels
_AREA_DISCS = 40_000
_SURROUNDINGS = 1.5  # metres
_RULE = (200, 205, 211)


def draw_picture(scene: Scene, points: np.ndarray) -> np.ndarray:
    """[height, width, 3] uint8 RGB. `points` [N, >=6] are those of the scene's surface."""
    notes, missed, azimuth = [], scene.missed, best_azimuth(scene)
    if missed:
        notes.append(f"dashed: {len(missed)} of {len(scene.truths or [])} true objects missed")
    if len(scene.queries):
        notes.append(f"red dots: {len(scene.queries)} queries")
    if len(scene.listed) > MAX_LISTED:
        notes.append(f"the first {MAX_LISTED} of {len(scene.listed)} objects; the page has all")
        scene = replace(scene, predictions=scene.listed[:MAX_LISTED])
    if areas := divide(scene.surface.discs, boxes_of(scene.listed + missed)):
        picture = _draw_flat(scene, missed, points, areas, azimuth)
    else:
        numbered = dict(enumerate(scene.listed, start=1))
        picture = _draw_panel(scene.surface, numbered, missed, azimuth, _ROOM_SIZE, scene.queries)
    Pen(17).write(picture, (MARGIN, picture.height - 12), " · ".join(notes), FAINT_INK)
    if (excess := math.sqrt(picture.width * picture.height / MAX_PIXELS)) > 1:
        picture = picture.resize((int(picture.width / excess), int(picture.height / excess)))
    return np.asarray(picture)


def _draw_panel(
    surface: Surface,
    numbered: Mapping[int, Item],
    missed: list[Item],
    azimuth: float,
    size: np.ndarray,
    queries: np.ndarray,
) -> Image.Image:
    legend = draw_legend(numbered, int(1.2 * size[1]))
    growth = np.clip(legend.height / size[1], 1, 1.5)
    view = draw_view(surface, numbered, missed, azimuth, size * growth, queries)
    height = max(view.height, legend.height + 2 * MARGIN)
    panel = Image.new("RGB", (view.width + legend.width, height), WHITE)
    panel.paste(view, (0, (height - view.height) // 2))
    panel.paste(legend, (view.width, (height - legend.height) // 2))
    return panel


def _draw_flat(
    scene: Scene, missed: list[Item], points: np.ndarray, areas: list[Area], azimuth: float
) -> Image.Image:
    named = name_areas(areas, azimuth)
    items, count = scene.listed + missed, len(scene.listed)
    points = points[points[:, 2] <= scene.surface.discs.xyz[:, 2].max()]  # without the ceiling
    panels = []
    for name, area in named.items():
        boxes = boxes_of([items[index] for index in area.objects])
        surface = build_surface(_around(points, area, boxes), boxes, _AREA_DISCS)
        numbered = {index + 1: items[index] for index in area.objects if index < count}
        own_missed = [items[index] for index in area.objects if index >= count]
        plan = scene.queries[:, :2]
        queries = scene.queries[((area.bounds[0] <= plan) & (plan <= area.bounds[1])).all(axis=1)]
        panels.append(_draw_panel(surface, numbered, own_missed, azimuth, _AREA_SIZE, queries))
        draw_tag(panels[-1], np.full(2, MARGIN), name)
    return _in_rows([draw_overview(scene, named, azimuth), *panels])


def _around(points: np.ndarray, area: Area, boxes: np.ndarray) -> np.ndarray:
    """The points of `boxes`, and of their surroundings within the area. Never none."""
    corners = box_corners(boxes)[..., :2]
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    low = area.bounds[0].clip(low - _SURROUNDINGS, low)
    high = area.bounds[1].clip(high, high + _SURROUNDINGS)
    x, y = points[:, 0], points[:, 1]
    outside = np.maximum.reduce([low[0] - x, x - high[0], low[1] - y, y - high[1]])
    return points[outside <= max(outside.min(), 0.15)]


def _in_rows(panels: Sequence[Image.Image]) -> Image.Image:
    """In reading order with lines between them, a little wider than high."""
    limit = 1.4 * math.sqrt(sum(panel.width * panel.height for panel in panels))
    rows: list[list[Image.Image]] = []
    for panel in panels:
        if not rows or sum(each.width for each in rows[-1]) + panel.width > limit:
            rows.append([])
        rows[-1].append(panel)
    heights = [max(panel.height for panel in row) for row in rows]
    width = max(sum(panel.width for panel in row) for row in rows)
    image = Image.new("RGB", (width, sum(heights)), WHITE)
    draw, top = ImageDraw.Draw(image), 0
    for row, height in zip(rows, heights, strict=True):
        left = 0
        for panel in row:
            image.paste(panel, (left, top))
            if left:
                draw.line([left, top, left, top + height], _RULE, 3)
            left += panel.width
        draw.line([0, top, width, top], _RULE, 3)
        top += height
    return image
