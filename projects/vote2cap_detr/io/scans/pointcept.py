"""Pointcept's scans: a folder with one NPY file for each property of the points."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from .arrays import scan_from_numpy
from .columns import make_scan
from .limits import check_point_count
from .scan import Scan

_POSITIONS = "coord.npy"
_FILES = {"positions": _POSITIONS, "colors": "color.npy", "normals": "normal.npy"}


def pointcept_folder(path: Path) -> Path | None:
    """The folder, if `path` is such a folder or its file of positions."""
    folder = path.parent if path.name == _POSITIONS else path
    try:
        return folder if (folder / _POSITIONS).is_file() else None
    except OSError:  # a folder that may not be entered, or too long a name
        return None


def pointcept_files(folder: Path) -> dict[str, Path]:
    """Those that are read, by the field of `Scan` that they fill."""
    return {field: folder / name for field, name in _FILES.items() if (folder / name).is_file()}


def read_pointcept(folder: Path) -> Scan:
    files = pointcept_files(folder)
    arrays = {field: np.lib.format.open_memmap(file, mode="r") for field, file in files.items()}
    if len(arrays) == 1:
        return scan_from_numpy(arrays["positions"])
    count = len(arrays["positions"])
    check_point_count(count)
    for field, array in arrays.items():
        if array.shape != (count, 3):
            raise InputError(
                f"{files[field].name} has shape {array.shape}, but should have 3 numbers for "
                f"each of the {count:,} rows of {_POSITIONS}."
            )
    return make_scan(**arrays)
