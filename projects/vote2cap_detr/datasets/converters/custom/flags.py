"""Refusing a flag that suits some scans and spoils others. docs/data.md gives the error rates."""

import numpy as np

from ....errors import InputError, some_of
from ....preparation.options import ScanOptions
from .scan import Notes

_ROOM_HEIGHTS = (1.3, 4.5)  # metres
_PLAIN_RATIO = 1.8  # about halfway to that of metres and feet


def check_flags(notes: dict[str, Notes], options: ScanOptions) -> None:
    """If no scan suits a flag, the user is taken to know better."""
    if (options.units or options.scale) and (odd := _out_of_scale(notes)):
        flag = f"--units {options.units}" if options.units else f"--scale {options.scale:g}"
        size = " × ".join(f"{side:.1f}" for side in notes[odd[0]]["size"])
        raise _refusal(flag, odd, f"{odd[0]} would measure {size} m", "the same units")
    odd = [scan_id for scan_id, each in notes.items() if each["rival_up"]]
    if 0 < len(odd) < len(notes):
        finding = f"{odd[0]} seems to have {notes[odd[0]]['rival_up']} up"
        raise _refusal(f"--up={options.up}", odd, finding, "the same axis up")


def _out_of_scale(notes: dict[str, Notes]) -> list[str]:
    """Height alone does not tell: a low scan is as long as a room, and a hall has usual objects."""
    low, high = _ROOM_HEIGHTS
    heights = np.array([each["size"][2] for each in notes.values()])
    spans = np.array([(max(x["size"][:2]), x["object_size"] or np.nan) for x in notes.values()])
    rooms = spans[(heights >= low) & (heights <= high)]
    if not len(rooms):
        return []
    ratios = np.ma.masked_invalid(spans) / np.ma.median(np.ma.masked_invalid(rooms), axis=0)
    shrunk = (heights < low) & (ratios.max(axis=1) < 1 / _PLAIN_RATIO)
    swollen = (heights > high) & (ratios.min(axis=1) > _PLAIN_RATIO)
    return [scan_id for scan_id, odd in zip(notes, shrunk | swollen, strict=True) if odd]


def _refusal(flag: str, odd: list[str], finding: str, remedy: str) -> InputError:
    return InputError(
        f"{flag} holds for all scans, but does not suit {some_of(odd)}: {finding}. Save all scans, "
        f"and their boxes, with {remedy}. If they are right as they are, pass --trust-boxes."
    )
