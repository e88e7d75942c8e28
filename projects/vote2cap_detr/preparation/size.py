"""Whether a scan has a room's size, and coordinates fine enough to show it."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from ..errors import InputError
from .camera import Camera
from .cleaning import bulk_bounds
from .options import METRES_PER_UNIT, ScanOptions
from .stance import Stance

# Lengths are in metres.
MAX_LENGTH = 300.0
POINT_SPACING = 0.02  # about that of ScanNet's vertices
ROOM_HEIGHTS = (1.9, 3.3)  # of a ceiling, in all but halls

_MIN_LENGTH, _NARROWEST_ROOM = 1.0, 0.9
_LOWEST_OPEN_ROOM, _USUAL_HEIGHT, _LOWEST_HALL, _TALLEST_HALL = 1.3, 2.5, 4.5, 12.0
_TALLEST_BUILDING = 30.0
_LOW_CAMERA, _HIGHEST_CAMERA, _CLOSE_UP = 0.9, 2.7, 1.3
_COARSEST_GRID = 0.1
_SMALLER_SCALES = (METRES_PER_UNIT["ft"], 0.5)
_CLEAR_LEAD = 6  # of the score at a smaller scale
_PROBE_POINTS = 1000
_NAME_UNITS = f"Name its units with --units ({', '.join(METRES_PER_UNIT)})"


def check_extent(extent: np.ndarray, scale: float, options: ScanOptions) -> None:
    """Refuse an extent [3] that no building has. A scale that the user gives has more trust."""
    metres = extent * scale
    if metres.max() > MAX_LENGTH:
        _refuse(extent, scale, f"past the limit of {MAX_LENGTH:g} m")
    if metres.max() < _MIN_LENGTH / (4 if options.gives_scale else 1):
        _refuse(extent, scale, "too small for a room")
    if metres.min() > _TALLEST_BUILDING and not options.gives_scale:
        _refuse(extent, scale, "too tall for a room")


def check_is_in_metres(stances: Mapping[str, Stance], up: str, camera: Camera | None) -> None:
    stance = stances[up]
    low, high = bulk_bounds(stance.surfaces.positions)
    extent = high - low
    if camera:
        _check_view(stance.rotation @ camera.position - low, stance.surfaces.positions - low)
    elif _is_too_small(stance, extent):
        _refuse(extent, 1, "too small for a room")
    elif extent[2] > ROOM_HEIGHTS[1] and _is_too_large(stances, up):
        _refuse(extent, 1, "too large for the room that it shows")


def _check_view(camera: np.ndarray, positions: np.ndarray) -> None:
    """One view need not show a room's size, but it shows how high the camera was held."""
    height, distance = camera[2], np.linalg.norm(positions - camera, axis=1).mean()
    if height > _HIGHEST_CAMERA or (height < _LOW_CAMERA and distance < _CLOSE_UP):
        raise InputError(
            f"it is the view of a camera {height:.2g} m above the lowest point and "
            f"{distance:.2g} m from what it sees, which is unusual in a room. {_NAME_UNITS}. If it "
            "has none, as from a photograph, give --scale in metres per unit."
        )


def _is_too_small(stance: Stance, extent: np.ndarray) -> bool:
    if extent[:2].min() < _NARROWEST_ROOM:
        return True
    if stance.ceiling_cover > 0.5:
        return stance.height < ROOM_HEIGHTS[0]
    # Some scans stop just above the tables, but then they are wide, and show tables.
    no_room = extent.max() < 2 * _LOWEST_OPEN_ROOM or stance.table_area < 0.3
    return stance.height < _LOWEST_OPEN_ROOM and no_room


def _is_too_large(stances: Mapping[str, Stance], up: str) -> bool:
    """Halls and houses are tall too, so see if it makes a better room when it is shrunk."""

    def fit(stance: Stance) -> float:
        return stance.score - 3 * np.log(max(stance.storey_heights.max(), 1) / _USUAL_HEIGHT) ** 2

    tallest = stances[up].storey_heights.max()
    bar = fit(stances[up]) + (_CLEAR_LEAD if tallest < _LOWEST_HALL else 0)
    shrunk = (
        Stance(stances[name].surfaces.scaled(scale), np.eye(3))
        for name in stances.keys() & {up, "z", "y", "-y"}
        for scale in _SMALLER_SCALES
    )
    return tallest > _TALLEST_HALL or any(fit(stance) > bar for stance in shrunk)


def _refuse(extent: np.ndarray, scale: float, fault: str) -> NoReturn:
    height = max(extent.min(), np.median(extent) / 10)  # a flat scan has none
    misfits = {
        unit: abs(np.log(metres * height / _USUAL_HEIGHT))
        for unit, metres in METRES_PER_UNIT.items()
        if metres != scale
    }
    likeliest = min(misfits, key=misfits.__getitem__)
    guess = f", probably --units {likeliest}" if misfits[likeliest] < np.log(2) else ""
    raise InputError(
        f"it measures {' × '.join(f'{side:.3g}' for side in extent * scale)} m, which is {fault}. "
        f"{_NAME_UNITS}{guess}. If it has none, as "
        "from a video, give the room's --height in metres, or --scale in metres per unit."
    )


def check_precision(positions: np.ndarray, scale: float) -> None:
    """Refuse positions [N, 3] that were rounded to float32 far from the origin."""
    probe = positions[:: len(positions) // _PROBE_POINTS + 1]
    if step := max(_float32_step(values, scale) for values in probe.T):
        raise InputError(
            f"its coordinates have been rounded to steps of {step * scale:.2g} m, as float32 does "
            "far from the origin, and their precision is lost. Export it again from the original, "
            "in double precision (LAS does that) or moved to the origin first."
        )


def _float32_step(values: np.ndarray, scale: float) -> float:
    """Between the values, if it is too coarse, and otherwise 0."""
    rounded = values.astype(np.float32)
    step = float(np.spacing(abs(rounded).max()))
    # A text file holds such values only to its last digit.
    if step * scale > POINT_SPACING and abs(values - rounded).max() < step / 5:
        return step
    gaps = np.diff(np.unique(values))  # moving them to the origin afterwards leaves these
    if len(gaps) < 3 or gaps.min() * scale < _COARSEST_GRID:
        return 0
    step = 2 ** np.log2(gaps.min()).round()
    return step if np.allclose(gaps / step, (gaps / step).round(), atol=0.01) else 0
