"""LAS and LAZ files."""

import os
import struct
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np

from ...errors import InputError
from .columns import COLOR_NAMES, NORMAL_NAMES, column_key, scan_from_columns
from .limits import check_claim, check_point_count
from .scan import Scan

_CHUNK_POINTS = 1_000_000
_RECORD_HEADER_BYTES = 54
_WANTED = " ".join(COLOR_NAMES + NORMAL_NAMES).split()


def read_las(path: Path) -> Scan:
    _check_tables(path)
    # The parallel backend would allocate whatever chunk size the file names.
    with laspy.open(path, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs) as reader:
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


def _check_tables(path: Path) -> None:
    """laspy trusts the number of records, and lazrs ends the process on too many chunks."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        magic, points_at, records, point_format = struct.unpack("<4s92xIIB", stream.read(105))
        if magic != b"LASF":
            raise InputError("it has no LAS header.")
        check_claim(max(points_at, records * _RECORD_HEADER_BYTES), size)
        if point_format & 0x80:  # compressed
            stream.seek(points_at)
            (table_at,) = struct.unpack("<q", stream.read(8))
            if table_at == -1:  # written to a stream, so the offset comes last
                stream.seek(-8, os.SEEK_END)
                (table_at,) = struct.unpack("<q", stream.read(8))
            check_claim(table_at + 8, size)
            stream.seek(table_at)
            check_claim(struct.unpack("<4xI", stream.read(8))[0], size)
