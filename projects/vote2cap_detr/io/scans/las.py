"""LAS and LAZ files."""

from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np

from .columns import COLOR_NAMES, NORMAL_NAMES, column_key, scan_from_columns
from .limits import check_claim, check_point_count
from .scan import Scan

_CHUNK_POINTS = 1_000_000
_WANTED = " ".join(COLOR_NAMES + NORMAL_NAMES).split()


def read_las(path: Path) -> Scan:
    with laspy.open(path, read_evlrs=False) as reader:
        header = reader.header
        check_point_count(header.point_count)
        if not header.are_points_compressed:
            held = path.stat().st_size - header.offset_to_point_data
            check_claim(header.point_count * header.point_format.size, held)
        extra = [n for n in header.point_format.dimension_names if column_key(n) in _WANTED]
        # In chunks, since a compressed file shows how much it holds only as it is read.
        parts: dict[str, list[np.ndarray]] = {name: [np.empty(0)] for name in [*"xyz", *extra]}
        for points in reader.chunk_iterator(_CHUNK_POINTS):
            for name, chunks in parts.items():
                chunks.append(np.array(points[name]))
    scan = scan_from_columns({name: np.concatenate(parts.pop(name)) for name in list(parts)})
    check_claim(header.point_count, len(scan))
    return replace(scan, up="z")
