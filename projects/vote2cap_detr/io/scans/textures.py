"""Pictures that colour a mesh."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from PIL.Image import Image


class Wrap(Enum):
    """How a picture goes on past its edges."""

    REPEAT = auto()
    CLAMP = auto()
    MIRROR = auto()


@dataclass(frozen=True)
class Texture:
    pixels: np.ndarray  # uint8 [H, W, 3], sRGB, top row first
    wraps: tuple[Wrap, Wrap] = (Wrap.REPEAT, Wrap.REPEAT)  # along u and v

    @classmethod
    def of(cls, image: Image) -> "Texture":
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip and not scale
            return cls(np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3))
        return cls(np.asarray(image if image.mode == "RGB" else image.convert("RGB")))

    def look_up(self, uv: np.ndarray) -> np.ndarray:
        """Float32 [N, 3] for coordinates [N, 2] from the bottom left corner."""
        height, width, _ = self.pixels.shape
        u, v = np.nan_to_num(uv, posinf=0, neginf=0).T
        column, row = _pixel(u, width, self.wraps[0]), _pixel(v, height, self.wraps[1])
        return self.pixels[::-1][row, column].astype(np.float32)


def _pixel(position: np.ndarray, size: int, wrap: Wrap) -> np.ndarray:
    if wrap is Wrap.REPEAT:
        position = np.where(position == 1, position, position % 1)
    elif wrap is Wrap.MIRROR:
        position = 1 - abs(position % 2 - 1)
    return (position * size).clip(0, size - 1).astype(int)
