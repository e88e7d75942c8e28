"""The numbered captions beside the picture. Lengths are in pixels."""

from collections.abc import Mapping, Sequence

from PIL import Image

from .badges import BADGE_RADIUS, draw_badge
from .lettering import FAINT_INK, INK, WHITE, Pen
from .scene import Item, as_prose

_COLUMN_WIDTH, _INDENT, _GUTTER = 520, 54, 20
_LINE, _GAP = 26, 14
_MAX_LINES = 12
_LABEL, _FIGURES, _CAPTION = Pen(20, bold=True), Pen(16), Pen(20)


def draw_legend(numbered: Mapping[int, Item], height: int) -> Image.Image:
    """Columns of about `height`. Many objects make the legend grow both ways."""
    line_width = _COLUMN_WIDTH - _INDENT - _GUTTER
    captions = [
        _CAPTION.wrap(as_prose(item.caption), line_width, _MAX_LINES) for item in numbered.values()
    ]
    heights = [_LINE * (1 + len(lines)) + _GAP for lines in captions]
    height = max(height, round((sum(heights) * _COLUMN_WIDTH / 0.8) ** 0.5))
    places = flow(heights, height)
    width = _COLUMN_WIDTH * (places[-1][0] + 1) if places else 0
    bottom = max((top + size for (_, top), size in zip(places, heights, strict=True)), default=0)
    image = Image.new("RGB", (width, bottom), WHITE)
    for (number, item), lines, (column, top) in zip(
        numbered.items(), captions, places, strict=True
    ):
        left, baseline = column * _COLUMN_WIDTH + _INDENT, top + BADGE_RADIUS + 7
        draw_badge(image, (left - 30, top + BADGE_RADIUS), number, item.color)
        figures = _figures(item)
        label = "".join(_LABEL.wrap(item.label, line_width - _FIGURES.width(figures) - 12, 1))
        _LABEL.write(image, (left, baseline), label, item.color)
        _FIGURES.write(image, (left + _LABEL.width(label) + 12, baseline), figures, FAINT_INK)
        for row, line in enumerate(lines, start=1):
            _CAPTION.write(image, (left, baseline + row * _LINE), line, INK)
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


def _figures(item: Item) -> str:
    score = "" if item.score is None else f"{item.score:.2f}"
    return score if item.iou is None else f"{score}   IoU {item.iou:.2f}"
