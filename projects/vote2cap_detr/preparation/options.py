"""What a user can say about a scan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError

UP_AXES = ("z", "y", "x", "-z", "-y", "-x")
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}


@dataclass(frozen=True)
class ScanOptions:
    up: str | None = None  # one of UP_AXES; by default it is found
    units: str | None = None  # by default metres, if the scan's size allows
    align: str = "auto"  # "none" neither levels nor turns the scan
    fill_color: Sequence[float] | None = None  # rgb in 0..255, for a scan that has no colour
    keep_order: bool = False
    seed: int = 0
    scale: float | None = None  # metres per unit of the file
    height: float | None = None  # metres from the lowest floor to the top, which gives the scale
    frames: str | Path | None = None  # the folder of its video frames, for a multi-view model
    frame_step: int | None = None  # by default all are used, unless they are a whole video

    @property
    def gives_scale(self) -> bool:
        return bool(self.units or self.scale or self.height)

    def __post_init__(self) -> None:
        choices = dict(up=(None, *UP_AXES), units=(None, *METRES_PER_UNIT), align=("auto", "none"))
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                listed = ", ".join(filter(None, allowed))
                raise InputError(f"{name} must be one of {listed}, not {getattr(self, name)!r}.")
        for name in ("scale", "height"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"the {name} must be a number above 0, not {value}.")
        if sum(value is not None for value in (self.units, self.scale, self.height)) > 1:
            raise InputError("give only one of units, scale and height.")
        color = self.fill_color
        if color is not None and not (len(color) == 3 and all(0 <= c <= 255 for c in color)):
            raise InputError("the fill colour must be three numbers in 0..255.")
        if self.seed < 0:
            raise InputError("the seed must not be negative.")
