"""What callers may name as scans to caption."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from ..errors import InputError
from ..io.scans import PointArray, find_scans
from ..pretrained.releases import PathLike

Source: TypeAlias = PathLike | PointArray
Inputs: TypeAlias = Source | dict[str, Source] | Sequence[Source | dict[str, Source]]


def list_scans(inputs: Inputs) -> list[Source]:
    """The arrays and files that `inputs` names. A folder stands for the scans directly in it."""
    if isinstance(inputs, dict):
        return list_scans(inputs["points"])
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
