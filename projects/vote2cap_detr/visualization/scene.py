"""What the picture and the page show of one scan."""

import colorsys
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..text.vocabulary import Sentence
from .lettering import UNSPACED, Color
from .surface import Surface

_NEEDLESS_SPACE = re.compile(rf" (?=[.,{UNSPACED}]|'s\b|n't\b)|(?<=[{UNSPACED}]) ")

# Distinct from each other and from wood and plaster, and dark enough to carry white digits.
_PALETTE = (
    "1f6fe0", "d6336c", "e8590c", "7048e8", "12924f", "283593", "c026d3", "b8860b", "dc2626",
    "5c940d", "52667a", "00796b", "8e244d", "3d8bd9", "8d4e1f", "9c5fd0", "d45f5f", "0b8fa8",
)  # fmt: skip


@dataclass
class Item:
    """A predicted or a true object."""

    box: list[float]  # centre and size, in metres
    label: str
    color: Color
    caption: Sentence | None = None  # a true object's is its first reference
    score: float | None = None  # of a prediction
    references: Sequence[Sentence] = ()  # of a true object
    match: int | None = None  # a prediction's true object, as an index into `Scene.truths`
    iou: float | None = None
    cider: float | None = None


@dataclass(frozen=True)
class Scene:
    name: str
    surface: Surface
    predictions: list[Item] | None  # None where they are not drawn
    truths: list[Item] | None
    split_cider: bool  # whether CIDEr weighs words by the whole split, or by this scan alone
    queries: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # their positions

    @property
    def listed(self) -> list[Item]:
        """The objects that get a number: predictions, or else the true ones."""
        return self.predictions if self.predictions is not None else self.truths or []

    @property
    def missed(self) -> list[Item]:
        if self.predictions is None or self.truths is None:
            return []
        found = {item.match for item in self.predictions}
        return [item for index, item in enumerate(self.truths) if index not in found]


def boxes_of(items: Sequence[Item]) -> np.ndarray:
    return np.array([item.box for item in items]).reshape(-1, 6)


def class_color(label: int) -> Color:
    if label < len(_PALETTE):
        red, green, blue = bytes.fromhex(_PALETTE[label])
    else:
        golden_hue = label * 0.618034 % 1
        red, green, blue = (round(255 * c) for c in colorsys.hsv_to_rgb(golden_hue, 0.85, 0.7))
    return red, green, blue


def as_prose(tokens: Sentence | None) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(" ".join(tokens or ()).split()))
