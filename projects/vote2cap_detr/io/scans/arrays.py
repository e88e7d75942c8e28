"""Arrays of points or of pixels, as NPY files hold them, and mmdet3d's BIN files."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from .columns import scan_from_table
from .limits import check_point_count
from .scan import Scan

_BIN_WIDTHS = range(3, 11)
_PROBE_VALUES = 100_000
_MAP_CHANNELS = (3, 4, 6, 7, 9)
_MAX_MAP_ASPECT = 128  # a spinning lidar has 16 rows of 2,048


def read_npy(path: Path) -> Scan:
    # A memory map refuses pickled objects, and a header that claims more than the file holds.
    return scan_from_numpy(np.lib.format.open_memmap(path, mode="r"))


def scan_from_numpy(array: np.ndarray) -> Scan:
    """From a table of points, or from point maps: [..., H, W, C] or [..., C, H, W]."""
    if array.ndim < 3 or array.dtype.names:
        return scan_from_table(array)
    if array.shape[-1] > max(_MAP_CHANNELS) and array.shape[-3] in _MAP_CHANNELS:
        array = np.moveaxis(array, -3, -1)
    if array.shape[-1] not in _MAP_CHANNELS or array.dtype.kind not in "fi":
        raise InputError(
            "a point map has x, y, z and perhaps a colour for each pixel, "
            f"which {array.dtype} {array.shape} does not."
        )
    height, width, channels = array.shape[-3:]
    if height > 1 and width > _MAX_MAP_ASPECT * height:
        raise InputError(
            f"an array of shape {array.shape} seems to be a batch of {height} scans. "
            f"Give each on its own or, if they are one room, reshape it to (-1, {channels})."
        )
    check_point_count(array.size // channels)
    pixels = array.reshape(-1, channels)
    # A pixel without depth is not finite, or lies at the camera.
    return scan_from_table(pixels[np.isfinite(pixels[:, :3]).all(1) & pixels[:, :3].any(1)])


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
