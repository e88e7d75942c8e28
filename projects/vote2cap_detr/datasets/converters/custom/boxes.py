"""Boxes as the user drew them, in a file's own frame, and their way into the model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ....preparation.frame import Frame
from ....preparation.upright import STANDING_UP

Triple = tuple[float, float, float]


class DrawnBox(NamedTuple):
    object_id: int
    label: int
    centre: Triple
    size: Triple  # along x, y and z, before it is turned
    angles: Triple = (0, 0, 0)  # about the file's x, then its y, then its z
    yaw: float = 0  # about the axis that is up
    radians: Triple = (0, 0, 0)  # as `angles`, but computed, so their unit is known

    @property
    def turns(self) -> tuple[float, ...]:
        return *self.angles, self.yaw


@dataclass(frozen=True)
class BoxArrays:
    """K `DrawnBox`es."""

    centres: np.ndarray  # [K, 3]
    sizes: np.ndarray  # [K, 3]
    angles: np.ndarray  # [K, 3], in radians, with the yaw
    up: np.ndarray  # [3], a unit vector

    @classmethod
    def of(cls, boxes: Sequence[DrawnBox], frame: Frame, degrees: bool) -> "BoxArrays":
        axis, unit = STANDING_UP[frame.up][2], np.pi / 180 if degrees else 1
        rows = [(b.centre, b.size, unit * (b.angles + b.yaw * axis) + b.radians) for b in boxes]
        centres, sizes, angles = np.array(rows, float).reshape(-1, 3, 3).swapaxes(0, 1)
        return cls(centres, sizes, angles, frame.rotation[2])

    def edges(self) -> np.ndarray:
        """[K, 3, 3], an edge in each column."""
        return Rotation.from_euler("xyz", self.angles).as_matrix() * self.sizes[:, None]

    def to_model(self, frame: Frame) -> np.ndarray:
        """[K, 6]: centre and size of the boxes along the model's axes that enclose these."""
        centres = (self.centres - frame.origin) @ frame.rotation.T
        sizes = np.abs(frame.rotation @ self.edges()).sum(axis=2)
        return frame.scale * np.hstack([centres, sizes])
