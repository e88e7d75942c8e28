"""A floor plan that shows where each area of a flat lies, and which area has each number."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from string import ascii_uppercase

import numpy as np
from PIL import Image, ImageDraw

from .areas import Area
from .lettering import INK, WHITE, Pen
from .scene import Scene, boxes_of
from .splatting import Camera
from .view import MARGIN, ZOOM, render_surface

_NAMES = [*ascii_uppercase, *map("".join, product(ascii_uppercase, repeat=2))]
_PLAN_SIZE = 2400, 1300  # pixels
_TAG_RADIUS = 27
_CELL_WIDTH, _CELL_HEIGHT = 96, 28


def name_areas(areas: Sequence[Area], azimuth: float) -> dict[str, Area]:
    """Letters in the order in which one reads the plan."""
    cos, sin = np.cos(_squared(azimuth)).round(), np.sin(_squared(azimuth)).round()

    def top_left(area: Area) -> tuple[float, float]:
        return (area.bounds @ [cos, sin]).min(), (area.bounds @ [-sin, cos]).min()

    return dict(zip(_NAMES, sorted(areas, key=top_left), strict=False))


def draw_overview(scene: Scene, areas: Mapping[str, Area], azimuth: float) -> Image.Image:
    plan = _draw_plan(scene, areas, azimuth)
    index = _draw_index(scene, areas, plan.height)
    image = Image.new("RGB", (plan.width + index.width, max(plan.height, index.height)), WHITE)
    image.paste(plan)
    image.paste(index, (plan.width, 0))
    return image


def draw_tag(image: Image.Image, centre: np.ndarray, name: str) -> None:
    """An area's name, in a square that cannot be taken for a number's badge."""
    square = [*(centre - _TAG_RADIUS), *(centre + _TAG_RADIUS)]
    ImageDraw.Draw(image).rounded_rectangle(square, 6, INK, WHITE, 2)
    Pen(36 if len(name) == 1 else 28, bold=True).write_centred(image, centre.tolist(), name, WHITE)


def _squared(azimuth: float) -> float:
    """The side of the scan that is nearest to this corner, and so at the bottom of the plan."""
    return round(azimuth / (np.pi / 2)) * np.pi / 2


def _draw_plan(scene: Scene, areas: Mapping[str, Area], azimuth: float) -> Image.Image:
    discs = scene.surface.discs
    corners = np.array([np.pad(area.bounds, [(0, 0), (0, 1)]) for area in areas.values()])
    camera = Camera.framing(
        np.vstack([discs.xyz, *corners]),
        _squared(azimuth),
        np.pi / 2,
        tuple(np.multiply(_PLAN_SIZE, ZOOM)),
        MARGIN * ZOOM,
    )
    pixels, _ = render_surface(camera, discs, np.ones(len(discs.xyz), bool))
    image = Image.fromarray(pixels).reduce(ZOOM)

    def rectangle(opposite_corners: np.ndarray) -> np.ndarray:
        return np.sort(camera.project(opposite_corners)[:, :2], axis=0) / ZOOM

    draw = ImageDraw.Draw(image)
    for item, box in zip(scene.listed, boxes_of(scene.listed), strict=True):
        footprint = rectangle(box[:3] + np.outer([-0.5, 0.5], box[3:]))
        draw.rectangle(footprint.ravel().tolist(), outline=item.color, width=2)
    for name, frame in zip(areas, map(rectangle, corners), strict=True):
        draw.rectangle(frame.ravel().tolist(), outline=INK, width=2)
        draw_tag(image, frame.mean(axis=0), name)
    return image


def _draw_index(scene: Scene, areas: Mapping[str, Area], height: int) -> Image.Image:
    """The numbers in order, each with the name of its area, in columns of about `height`."""
    names = {index: name for name, area in areas.items() for index in area.objects}
    rows = 10 * max((height - 2 * MARGIN) // _CELL_HEIGHT // 10, len(scene.listed) // 200 + 1)
    columns = math.ceil(len(scene.listed) / rows)
    size = columns * _CELL_WIDTH + MARGIN, rows * _CELL_HEIGHT + 2 * MARGIN
    image, pen = Image.new("RGB", size, WHITE), Pen(18, bold=True)
    for index, item in enumerate(scene.listed):
        column, row = divmod(index, rows)
        middle, baseline = column * _CELL_WIDTH + 44, MARGIN + (row + 1) * _CELL_HEIGHT
        number = str(index + 1)
        pen.write(image, (middle - pen.width(number), baseline), number, item.color)
        Pen(18).write(image, (middle + 7, baseline), names[index], INK)
    return image
