"""Choosing which way is up. Scores and priors are log odds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .camera import Camera
from .stance import Stance

STANDING_UP = {  # the rows are the model's x, y and z
    "z": np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]]),
    "-z": np.array([[1, 0, 0], [0, -1, 0], [0, 0, -1]]),
    "y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-y": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "x": np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "-x": np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
}

_PRIORS = {"z": 0, "y": -0.7, "-y": -1, "-z": -6, "x": -6, "-x": -6}
_BY_FORMAT = 1  # no more, since many programs write glTF as their points happen to lie
_BY_GRAVITY = 2
_BY_SCALE = 6  # where a height sets the scale, the way up that gives the widest room is likelier
_VIEW_WEIGHT = 0.12  # one view shows little of a room, and often no floor
_WHOLE_ROOM = 15  # m² of surface; a part of a room says less
_CLEAR_LEAD, _CLEAR_LEAD_OF_A_PART = 1.5, 2
_EXACT, _TURNED = np.cos(np.radians([1, 4]))


@dataclass(frozen=True)
class Hints:
    """What speaks for a way up, apart from the room's shape."""

    convention: str | None  # the format's
    camera: Camera | None
    fallback: str | None  # is taken unless another is better


def likeliest_up(stances: Mapping[str, Stance], hints: Hints) -> str:
    return _ranked(stances, hints)[0][1]


def check_sure(stances: Mapping[str, Stance], hints: Hints) -> None:
    """Refuse a scan whose likeliest way up is not clearly the right one."""
    (best, up), (second, other), *_ = _ranked(stances, hints)
    if not stances[up].has_floor and hints.camera is None:
        raise InputError("no floor was found. Name the axis that points up with --up.")
    is_whole = stances[up].area > _WHOLE_ROOM
    lead = _CLEAR_LEAD if is_whole and hints.camera is None else _CLEAR_LEAD_OF_A_PART
    # Only convention tells floor from ceiling in a bare room, and there is nothing to miss.
    if best - second < lead and up != hints.fallback and not (is_whole and stances[up].is_bare):
        raise InputError(
            f"it is not clear whether {up} or {other} points up. Pass --up={up} or --up={other}."
        )


def _ranked(stances: Mapping[str, Stance], hints: Hints) -> list[tuple[float, str]]:
    return sorted(((_odds(up, stance, hints), up) for up, stance in stances.items()), reverse=True)


def _odds(up: str, stance: Stance, hints: Hints) -> float:
    if hints.camera:
        return _VIEW_WEIGHT * stance.score + hints.camera.prior(stance)
    # A device that senses gravity makes one axis exact, and leaves the walls at any angle.
    wall, _, floor = abs(stance.rotation).max(axis=1)
    levelled = floor > _EXACT and wall < _TURNED
    prior = _BY_FORMAT if up == hints.convention else _PRIORS[up]
    weight = np.clip(stance.area / _WHOLE_ROOM, _VIEW_WEIGHT, 1)
    return (
        weight * stance.score
        + prior
        + _BY_GRAVITY * levelled
        + _BY_SCALE * np.log(stance.surfaces.scale)
    )
