"""Finding a scan's frame: its scale, which way is up, its storeys and its walls."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..io.scans import Scan
from .axes import room_axes
from .camera import find_camera
from .cleaning import bulk_bounds
from .frame import Frame
from .options import METRES_PER_UNIT, ScanOptions
from .size import ROOM_HEIGHTS, check_extent, check_is_in_metres, check_precision
from .stance import Stance
from .surfaces import Surfaces
from .upright import STANDING_UP, Hints, check_sure, likeliest_up

_ORIGIN_STEP = 10.0  # metres; a scan near the origin stays where it is, to the last bit


def find_frame(scan: Scan, options: ScanOptions) -> Frame:
    low, high = bulk_bounds(scan.positions)
    extent = high - low
    scale = options.scale or METRES_PER_UNIT[options.units or "m"]
    if options.height:  # a first guess, since most rooms are lower than they are wide
        scale = options.height / max(extent.min(), extent.max() / 50)
    check_extent(extent, scale, options)
    check_precision(scan.positions, scale)
    origin = np.round((low + high) / 2 * scale / _ORIGIN_STEP) * _ORIGIN_STEP / scale + 0.0
    if options.up and options.align == "none" and not options.height:
        height = abs(STANDING_UP[options.up][2] @ extent) * scale
        plausible = options.gives_scale or height > ROOM_HEIGHTS[0]
        if plausible and height < ROOM_HEIGHTS[1]:  # no storeys to find, and no scale to check
            return Frame(options.up, scale, origin)

    surfaces = Surfaces.of(scan, origin, scale)
    fallback = scan.up or ("z" if options.align == "none" else None)
    hints = Hints(scan.up, find_camera(scan.positions, -origin * scale), fallback)
    up, stance = _stand_up(surfaces, hints, options)
    floors, normal = tuple(stance.floors), stance.rotation[2]
    frame = Frame(up, stance.surfaces.scale, origin, floors=floors, floor_normal=tuple(normal))
    if options.align == "none":
        return frame
    if stance.has_floor or hints.camera:
        normal = STANDING_UP[up] @ stance.floor_normal()
        frame = replace(frame, levelling=Rotation.align_vectors([0, 0, 1], normal)[0])
    return replace(frame, turn=-surfaces.turned(frame.rotation).wall_angle())


def _stand_up(surfaces: Surfaces, hints: Hints, options: ScanOptions) -> tuple[str, Stance]:
    axes = room_axes(surfaces)
    ways = [options.up] if options.up else STANDING_UP
    stances = {up: _stance(surfaces, STANDING_UP[up] @ axes, options.height) for up in ways}
    up = likeliest_up(stances, hints)
    if options.align == "none" and not stances[up].has_floor:
        up = options.up or hints.convention or "z"
        return up, stances[up]
    # The size comes first: at a wrong one, no way up is clear.
    if not options.gives_scale:
        check_is_in_metres(stances, up, hints.camera)
    if not options.up:
        check_sure(stances, hints)
    return up, stances[up]


def _stance(surfaces: Surfaces, rotation: np.ndarray, height: float | None) -> Stance:
    stance = Stance(surfaces, rotation)
    if height is None:
        return stance
    return Stance(surfaces.scaled(height / max(stance.height, height / 10)), rotation)
