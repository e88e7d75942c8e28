"""SPLAT files: Gaussian splats as web viewers take them, in rows without a header."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from .columns import MIN_SPLAT_OPACITY, make_scan
from .limits import check_point_count
from .scan import Scan

_ROW = np.dtype([("center", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("turn", "u1", 4)])
_PROBE_ROWS = 1000


def read_splat(path: Path) -> Scan:
    count, rest = divmod(path.stat().st_size, _ROW.itemsize)
    if rest:
        raise InputError(
            f"it should hold rows of {_ROW.itemsize} bytes, but the last is cut short."
        )
    check_point_count(count)
    rows = np.memmap(path, _ROW, mode="r")
    if np.mean(rows["scale"][:_PROBE_ROWS] >= 0) < 0.9:
        raise InputError("its rows are not splats, whose sizes are positive. Export a splat PLY.")
    solid = rows[rows["rgba"][:, 3] > 255 * MIN_SPLAT_OPACITY]
    return make_scan(solid["center"], solid["rgba"][:, :3])
