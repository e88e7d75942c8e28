"""The kinds and colours of furniture."""

from typing import NamedTuple

Span = tuple[float, float]
Block = tuple[Span, Span, Span]


class Kind(NamedTuple):
    size: tuple[Span, Span, Span]  # the ranges of width, depth and height, in metres
    blocks: list[Block]  # their x, y and z extents within the unit cube; the back is at y = 0


_ALL = (0.0, 1.0)


def _ends(thickness: float) -> tuple[Span, Span]:
    return (0.0, thickness), (1 - thickness, 1.0)


def _legs(thickness: float, height: float) -> list[Block]:
    return [(x, y, (0.0, height)) for x in _ends(thickness) for y in _ends(thickness)]


KINDS = {
    "chair": Kind(
        ((0.5, 0.62), (0.5, 0.62), (0.85, 1.0)),
        [*_legs(0.1, 0.42), (_ALL, _ALL, (0.42, 0.5)), (_ALL, (0, 0.12), (0.5, 1))],
    ),
    "table": Kind(
        ((1.0, 1.4), (0.95, 1.2), (0.68, 0.78)),
        [*_legs(0.06, 0.92), (_ALL, _ALL, (0.92, 1))],
    ),
    "desk": Kind(
        ((1.3, 1.6), (0.58, 0.7), (0.72, 0.8)),
        [
            (_ALL, _ALL, (0.93, 1)),
            ((0, 0.03), _ALL, (0, 0.93)),
            ((0.7, 1), _ALL, (0, 0.93)),  # drawers
        ],
    ),
    "sofa": Kind(
        ((1.75, 2.15), (0.82, 0.98), (0.8, 0.92)),
        [
            (_ALL, (0, 0.25), _ALL),
            ((0.1, 0.9), (0.25, 1), (0, 0.48)),
            *((x, (0.25, 1), (0, 0.72)) for x in _ends(0.1)),
        ],
    ),
    "bed": Kind(
        ((1.35, 1.7), (1.9, 2.15), (0.9, 1.1)),
        [
            (_ALL, (0, 0.04), _ALL),
            (_ALL, (0.04, 1), (0, 0.48)),
            *((x, (0.07, 0.24), (0.48, 0.58)) for x in ((0.08, 0.46), (0.54, 0.92))),  # pillows
        ],
    ),
    "cabinet": Kind(
        ((0.8, 1.1), (0.45, 0.58), (1.05, 1.25)),
        [((0.03, 0.97), (0, 0.93), (0, 0.96)), (_ALL, _ALL, (0.96, 1))],
    ),
    "bookshelf": Kind(
        ((1.0, 1.35), (0.34, 0.42), (1.75, 2.05)),
        [
            (_ALL, (0, 0.06), _ALL),
            *((x, (0.06, 1), _ALL) for x in _ends(0.03)),
            *(((0.03, 0.97), (0.06, 1), (z, z + 0.02)) for z in (0.03, 0.35, 0.66, 0.98)),
        ],
    ),
    "refrigerator": Kind(
        ((0.66, 0.82), (0.68, 0.82), (1.6, 1.85)),
        [
            (_ALL, (0, 0.94), _ALL),
            *(((0.08, 0.13), (0.94, 1), z) for z in ((0.35, 0.6), (0.68, 0.85))),  # handles
        ],
    ),
    "bathtub": Kind(
        ((1.5, 1.8), (0.7, 0.82), (0.48, 0.58)),
        [
            *((_ALL, y, _ALL) for y in _ends(0.1)),
            *((x, (0.1, 0.9), _ALL) for x in _ends(0.05)),
            ((0.05, 0.95), (0.1, 0.9), (0, 0.2)),
        ],
    ),
}

COLORS = {
    "red": (205, 45, 45),
    "orange": (240, 135, 30),
    "yellow": (235, 220, 60),
    "green": (50, 160, 70),
    "blue": (45, 100, 215),
    "purple": (150, 60, 180),
    "white": (240, 240, 240),
    "black": (35, 35, 40),
}

KIND_WORDS = tuple(KINDS)
COLOR_WORDS = tuple(COLORS)
