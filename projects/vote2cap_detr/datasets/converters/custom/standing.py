"""The frame in which a scan is stored, with its boxes as a second witness. Lengths are metres."""

from dataclasses import replace

import numpy as np

from ....errors import InputError
from ....io.scans import Scan
from ....preparation.finding import find_frame
from ....preparation.frame import Frame
from ....preparation.options import ScanOptions
from .boxes import BoxArrays

PLAIN_TILT = 5  # degrees

_PLAINLY_TIGHTER = 0.85  # of the volume
_ON_THE_FLOOR = 0.2


def aligned_frame(scan: Scan, upright: Frame) -> Frame:
    """`upright`, levelled and turned as for captioning."""
    found = find_frame(scan, ScanOptions(up=upright.up, scale=upright.scale))
    return replace(upright, levelling=found.levelling, turn=found.turn)


def tilt_between(one: Frame, other: Frame) -> float:
    """In degrees."""
    return float(np.degrees(np.arccos(np.clip(one.rotation[2] @ other.rotation[2], -1, 1))))


def tightest_frame(upright: Frame, aligned: Frame, boxes: BoxArrays) -> Frame:
    """Level, and then turn, only where the enclosing boxes plainly gain by it."""
    best, levelled = upright, replace(aligned, turn=0.0)
    if not len(boxes.sizes):
        return aligned if tilt_between(upright, aligned) > PLAIN_TILT else upright
    for frame in (levelled, aligned):
        ratios = (boxes.to_model(frame)[:, 3:] / boxes.to_model(best)[:, 3:]).prod(axis=1)
        if np.log(ratios).mean() < np.log(_PLAINLY_TIGHTER):
            best = frame
    return best


def rival_up(scan: Scan, options: ScanOptions, given: Frame, boxes: BoxArrays) -> str | None:
    """Another way up than the user's, if both the scan's shape and its boxes speak for it."""
    if not options.up:
        return None
    try:
        found = find_frame(scan, replace(options, up=None))
    except InputError:  # which is what the flag is for
        return None

    def on_the_floor(frame: Frame) -> int:
        floor = np.percentile(frame.to_model(scan).positions[:, 2], 1)
        placed = boxes.to_model(frame)
        return int(np.count_nonzero(abs(placed[:, 2] - placed[:, 5] / 2 - floor) < _ON_THE_FLOOR))

    if found.up == given.up or (len(boxes.sizes) and on_the_floor(found) <= on_the_floor(given)):
        return None
    return found.up
