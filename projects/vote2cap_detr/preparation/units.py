"""Whether a scan's size fits its units."""

import numpy as np

from ..errors import InputError
from .options import METRES_PER_UNIT

MAX_LENGTH = 300.0  # metres

_MIN_LENGTH = 1.0
_MAX_HEIGHT = 7.0
_ROOM_HEIGHT = 2.7


def check_size(extent: np.ndarray, units: str | None) -> None:
    """Refuse an extent [3] that no room has. Units that the user names are given more trust."""
    metres = extent * METRES_PER_UNIT[units or "m"]
    size = " × ".join(f"{side:.4g}" for side in metres)
    if metres.max() > MAX_LENGTH:
        fault = f"past the limit of {MAX_LENGTH:g} m"
    elif metres.max() < _MIN_LENGTH / (4 if units else 1):
        fault = "too small for a room"
    elif metres.min() > _MAX_HEIGHT and not units:
        fault = "too tall for a room"
    else:
        return
    height = max(extent.min(), np.median(extent) / 10)  # a flat scan has none
    likeliest = min(
        METRES_PER_UNIT, key=lambda unit: abs(METRES_PER_UNIT[unit] * height - _ROOM_HEIGHT)
    )
    guess = f", probably --units {likeliest}" if likeliest != (units or "m") else ""
    raise InputError(
        f"it measures {size} m, which is {fault}. "
        f"Name its units with --units ({', '.join(METRES_PER_UNIT)}){guess}."
    )
