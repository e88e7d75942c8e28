"""What the readers of boxes return, and how they tell degrees from radians."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ....errors import InputError
from .boxes import DrawnBox


class AngleUnit(NamedTuple):
    degrees: bool
    guessed: bool = False  # the points must then bear it out

    @classmethod
    def guess(cls, angles: Iterable[float]) -> "AngleUnit":
        sizes = {abs(angle) for angle in angles}
        largest = max(sizes, default=0)
        degrees = largest > 1.01 * math.tau or all(size % 1 == 0 for size in sizes)
        return cls(degrees, guessed=0 < largest < 2 * math.tau)

    def __str__(self) -> str:
        return "degrees" if self.degrees else "radians"


@dataclass(frozen=True)
class Labels:
    path: Path
    boxes: dict[str, list[DrawnBox]]  # by scan id
    unit: AngleUnit
    naming_the_unit: str  # how the user can do that
    lists_empty_scans: bool = False  # else a scan that it leaves out has no objects


class Classes:
    """Names that match in any letter case, and however their accents were typed."""

    def __init__(self, names: list[str], path: Path) -> None:
        self.names, self.path = names, path
        self._labels = {_plain(name): label for label, name in enumerate(names)}
        if len(self._labels) < len(names):
            raise InputError(f"{path}: two names differ only in letter case.")

    def label(self, name: str, place: str) -> int:
        if _plain(name) not in self._labels:
            raise InputError(f"{place}: class {name!r} is not in {self.path.name}.")
        return self._labels[_plain(name)]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().lower())
