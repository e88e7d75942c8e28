"""The numbered captions beside the picture. Lengths are in pixels."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from textwrap import TextWrapper

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from .scene import Color, Item, as_prose

BADGE_RADIUS = 17
INK, FAINT_INK = (28, 33, 40), (106, 115, 125)
_COLUMN_WIDTH, _INDENT, _GUTTER = 520, 46, 28
_LINE, _GAP = 26, 14
_MAX_LINES = 12


@cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """The font that matplotlib ships, so that pictures look the same on every machine."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", name)
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def draw_badge(image: Image.Image, centre: Sequence[float], number: int, color: Color) -> None:
    zoom = 3  # Pillow does not smooth the edge of a circle
    side = 2 * BADGE_RADIUS * zoom
    badge = Image.new("RGBA", (side, side))
    draw = ImageDraw.Draw(badge)
    draw.ellipse((0, 0, side - 1, side - 1), color, "white", 2 * zoom)
    digits = font((17 if number < 100 else 13) * zoom, bold=True)
    draw.text((side / 2, side / 2), str(number), "white", digits, anchor="mm")
    badge = badge.reduce(zoom)
    image.paste(badge, (round(centre[0]) - BADGE_RADIUS, round(centre[1]) - BADGE_RADIUS), badge)


def draw_legend(items: Sequence[Item], height: int) -> Image.Image:
    """Columns of about `height`. Many objects make the legend grow both ways."""
    captions = [wrap(as_prose(item.caption), _COLUMN_WIDTH - _INDENT - _GUTTER) for item in items]
    heights = [_LINE * (1 + len(lines)) + _GAP for lines in captions]
    height = max(height, round((sum(heights) * _COLUMN_WIDTH / 0.8) ** 0.5))
    places = flow(heights, height)
    width = _COLUMN_WIDTH * (places[-1][0] + 1) if places else 0
    bottom = max((top + size for (_, top), size in zip(places, heights, strict=True)), default=0)
    image = Image.new("RGB", (width, bottom), "white")
    draw = ImageDraw.Draw(image)
    for index, (item, lines, (column, top)) in enumerate(zip(items, captions, places, strict=True)):
        left, baseline = column * _COLUMN_WIDTH + _INDENT, top + BADGE_RADIUS + 7
        draw_badge(
            image, (left - _INDENT + BADGE_RADIUS, top + BADGE_RADIUS), index + 1, item.color
        )
        label = "".join(wrap(item.label, 240, max_lines=1))
        draw.text((left, baseline), label, item.color, font(20, bold=True), anchor="ls")
        after_label = left + font(20, bold=True).getlength(label) + 12
        draw.text((after_label, baseline), _figures(item), FAINT_INK, font(16), anchor="ls")
        for row, line in enumerate(lines, start=1):
            draw.text((left, baseline + row * _LINE), line, INK, font(20), anchor="ls")
    return image


def flow(heights: Sequence[int], limit: int) -> list[tuple[int, int]]:
    """The column and top of each block, in the fewest and most even columns within `limit`."""

    def fill(limit: int) -> list[tuple[int, int]]:
        places, column, top = [], 0, 0
        for height in heights:
            if top and top + height > limit:
                column, top = column + 1, 0
            places.append((column, top))
            top += height
        return places

    places = fill(limit)
    while (
        places and limit > 0 and (shorter := fill(limit := limit - _LINE))[-1][0] == places[-1][0]
    ):
        places = shorter
    return places


def wrap(text: str, width: int, max_lines: int = _MAX_LINES) -> list[str]:
    """Lines of `font(20)` no wider than `width`. Text past `max_lines` becomes an ellipsis."""
    for letters in range(width // 9, 2, -2):
        lines = TextWrapper(letters, max_lines=max_lines, placeholder=" …").wrap(text)
        if all(font(20).getlength(line) <= width for line in lines):
            break
    return lines


def _figures(item: Item) -> str:
    score = "" if item.score is None else f"{item.score:.2f}"
    return score if item.iou is None else f"{score}   IoU {item.iou:.2f}"
