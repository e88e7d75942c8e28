"""What callers may name as scans to caption."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..io.files import PathLike
from ..io.scans import PointArray, find_scans
from .user_boxes import Boxes, UserBoxes, read_boxes

type Source = PathLike | PointArray
type _Input = Source | dict[str, Source | Boxes]
type Inputs = _Input | Sequence[_Input]

_KEYS = ("points", "boxes", "img", "infos")  # mmdet3d's inputs may have the last two


def pair_with_boxes(inputs: Inputs, boxes: Boxes | None) -> list[tuple[Source, UserBoxes | None]]:
    """Each scan, and the boxes to caption in it: those of its dict, or else the call's."""
    if boxes is not None:
        shared = read_boxes(boxes)
        pairs = pair_with_boxes(inputs, None)
        shared.check_shared_by(sum(own is None for _, own in pairs))
        return [(source, shared if own is None else own) for source, own in pairs]
    if isinstance(inputs, dict):
        if "points" not in inputs or inputs.keys() - _KEYS:
            raise InputError(f"a dict has 'points' and may have 'boxes', not {list(inputs)}.")
        return pair_with_boxes(inputs["points"], inputs.get("boxes"))
    if isinstance(inputs, PointArray | str | os.PathLike):
        return [(source, None) for source in list_scans(inputs)]
    return [pair for item in inputs for pair in pair_with_boxes(item, None)]


def list_scans(inputs: Source | Sequence[Source]) -> list[Source]:
    """The arrays and files that `inputs` names. A folder stands for the scans directly in it."""
    if isinstance(inputs, PointArray):
        return [inputs]
    if not isinstance(inputs, str | os.PathLike):
        return [source for item in inputs for source in list_scans(item)]
    path = Path(inputs).expanduser()
    if not os.path.isdir(path):  # noqa: PTH112 (`is_dir` raises on a name that is too long)
        return [path]
    contents = find_scans(path)
    if contents.passed_over:
        names = ", ".join(entry.name for entry in contents.passed_over)
        print(f"{path}: passed over what is no scan: {names}", file=sys.stderr)
    if not contents.scans:
        raise InputError(f"{path}: this folder holds no scans.")
    return [*contents.scans]
