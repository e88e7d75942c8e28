"""From a file's frame to the model's (metres, z up, walls along the axes), and back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ..errors import InputError
from ..io.scans import Scan
from ..ops.corners import box_corners
from .cleaning import bulk_bounds
from .floor import Floor, Surfaces, likeliest
from .options import METRES_PER_UNIT, ScanOptions
from .units import check_size

_STANDING_UP = {  # the rows are the model's x, y and z
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
}
_ORIGIN_STEP = 10.0  # metres; a scan near the origin stays where it is, to the last bit
_CLEARLY_BETTER = 0.25


@dataclass(frozen=True)
class PlacedBoxes:
    """Boxes in a file's own frame and units, float64."""

    centers: np.ndarray  # [K, 3]
    sizes: np.ndarray  # [K, 3], along the box's edges that are nearest to the file's x, y and z
    corners: np.ndarray  # [K, 8, 3]: around the top, then around the bottom


@dataclass(frozen=True)
class Frame:
    up: str
    units: str
    origin: np.ndarray  # [3], in the file's units
    levelling: Rotation  # applied once the up axis is z
    turn: float = 0.0  # then about z, in radians

    @cached_property
    def rotation(self) -> np.ndarray:
        """[3, 3], from the file's axes to the model's."""
        aligning = Rotation.from_rotvec([0, 0, self.turn]) * self.levelling
        return aligning.as_matrix() @ _STANDING_UP[self.up]

    @property
    def scale(self) -> float:
        return METRES_PER_UNIT[self.units]

    def to_model(self, scan: Scan) -> Scan:
        scale = self.scale
        positions = (scan.positions - self.origin) @ (scale * self.rotation.T)
        normals = scan.normals
        if normals is not None:
            normals = normals @ self.rotation.T.astype(np.float32)
        return Scan(positions, scan.colors, normals, "z")

    def to_file(self, boxes: np.ndarray) -> PlacedBoxes:
        """From the model's boxes [K, 6]: centre and size."""
        scaled = boxes.astype(np.float64) / METRES_PER_UNIT[self.units]
        centers, sizes = scaled[:, :3], scaled[:, 3:]
        return PlacedBoxes(
            centers @ self.rotation + self.origin,
            sizes @ np.abs(_STANDING_UP[self.up]),
            box_corners(scaled) @ self.rotation + self.origin,
        )


def find_frame(scan: Scan, options: ScanOptions) -> Frame:
    low, high = bulk_bounds(scan.positions)
    check_size(high - low, options.units)
    units = options.units or "m"
    scale = METRES_PER_UNIT[units]
    origin = np.round((low + high) / 2 * scale / _ORIGIN_STEP) * _ORIGIN_STEP / scale + 0.0
    if options.up and options.align == "none":
        return Frame(options.up, units, origin, Rotation.identity())

    surfaces = Surfaces((scan.positions - origin) * scale)
    floors = surfaces.floors()
    floor = floors[options.up] if options.up else _choose_floor(floors, scan.up, options.align)
    if options.align == "none":
        return Frame(floor.up, units, origin, Rotation.identity())
    normal = _STANDING_UP[floor.up] @ floor.normal if floor.plausible else [0, 0, 1]
    levelling = Rotation.align_vectors([0, 0, 1], normal)[0]
    level = Frame(floor.up, units, origin, levelling)
    return Frame(floor.up, units, origin, levelling, -surfaces.wall_angle(level.rotation))


def _choose_floor(floors: dict[str, Floor], convention: str | None, align: str) -> Floor:
    found = likeliest(floors)
    assumed = floors[convention or "z"] if convention or align == "none" else found
    if found.up.lstrip("-") == assumed.up:  # floor and ceiling cover alike
        lead = found.upright - assumed.upright
    else:
        lead = found.score - assumed.score
    if found.plausible and lead > _CLEARLY_BETTER:
        reason = "the format says" if convention else "--align none takes it"
        raise InputError(
            f"{reason} that {assumed.up} is up, but its floor suggests {found.up}. "
            f"Pass --up={found.up}, or --up={assumed.up} if that is right."
        )
    if align == "auto" and not assumed.plausible:
        raise InputError("no floor was found. Name the axis that points up with --up.")
    return assumed
