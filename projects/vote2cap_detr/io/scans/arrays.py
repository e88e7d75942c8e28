"""NPY files, and mmdet3d's BIN files."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from .columns import scan_from_table
from .scan import Scan

_BIN_WIDTHS = range(3, 11)
_PROBE_VALUES = 100_000


def read_npy(path: Path) -> Scan:
    # A memory map refuses pickled objects, and a header that claims more than the file holds.
    return scan_from_table(np.lib.format.open_memmap(path, mode="r"))


def read_bin(path: Path) -> Scan:
    values = np.memmap(path, dtype="<f4", mode="r")
    width = _row_width(values)
    if len(values) % width:
        raise InputError(f"it seems to hold rows of {width} float32, but the last is cut short.")
    return scan_from_table(values.reshape(-1, width))


def _row_width(values: np.ndarray) -> int:
    """BIN has no header, but values one row apart are more alike than any others."""
    probe = np.arcsinh(np.nan_to_num(values[:_PROBE_VALUES], posinf=0, neginf=0))
    if len(probe) <= max(_BIN_WIDTHS):
        raise InputError("it holds too few points.")
    steps = {width: abs(probe[width:] - probe[:-width]).mean() for width in _BIN_WIDTHS}
    # Multiples of the width do as well as the width itself.
    return next(width for width, step in steps.items() if step <= 1.05 * min(steps.values()))
