"""From a file's frame to the model's (metres, z up, walls along the axes), and back."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ..io.scans import Scan
from ..ops.corners import box_corners
from .options import METRES_PER_UNIT
from .storeys import storey_of
from .upright import STANDING_UP


@dataclass(frozen=True)
class PlacedBoxes:
    """Boxes in a file's own frame and units, float64."""

    centers: np.ndarray  # [K, 3]
    sizes: np.ndarray  # [K, 3], along the box's edges that are nearest to the file's x, y and z
    corners: np.ndarray  # [K, 8, 3]: around the top, then around the bottom


@dataclass(frozen=True)
class Frame:
    up: str
    scale: float  # metres per unit of the file
    origin: np.ndarray  # [3], in the file's units
    levelling: Rotation = field(default_factory=Rotation.identity)  # applied once the up axis is z
    turn: float = 0.0  # then about z, in radians
    # The storeys' floors, in metres from the origin along their normal, which is in the file's axes
    floors: tuple[float, ...] = ()
    floor_normal: tuple[float, ...] = (0, 0, 1)

    @property
    def units(self) -> str | None:
        return next((unit for unit, size in METRES_PER_UNIT.items() if size == self.scale), None)

    @cached_property
    def rotation(self) -> np.ndarray:
        """[3, 3], from the file's axes to the model's."""
        aligning = Rotation.from_rotvec([0, 0, self.turn]) * self.levelling
        return aligning.as_matrix() @ STANDING_UP[self.up]

    def to_model(self, scan: Scan) -> Scan:
        positions = (scan.positions - self.origin) @ (self.scale * self.rotation.T)
        normals = scan.normals
        if normals is not None:
            normals = normals @ self.rotation.T.astype(np.float32)
        return Scan(positions, scan.colors, normals, "z")

    def positions_in_file(self, positions: np.ndarray) -> np.ndarray:
        """float64 [N, 3], from the model's."""
        return positions @ (self.rotation / self.scale) + self.origin

    def to_file(self, boxes: np.ndarray) -> PlacedBoxes:
        """From the model's boxes [K, 6]: centre and size."""
        scaled = boxes.astype(np.float64) / self.scale
        centers, sizes = scaled[:, :3], scaled[:, 3:]
        return PlacedBoxes(
            centers @ self.rotation + self.origin,
            sizes @ np.abs(STANDING_UP[self.up]),
            box_corners(scaled) @ self.rotation + self.origin,
        )

    def storeys(self, positions: np.ndarray) -> np.ndarray:
        """[N]: the storey of each of the file's points, from 0 upwards."""
        if len(self.floors) < 2:
            return np.zeros(len(positions), np.intp)
        heights = (positions - self.origin) @ self.floor_normal * self.scale
        return storey_of(heights, np.array(self.floors))
