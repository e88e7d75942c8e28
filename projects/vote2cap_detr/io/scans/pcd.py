"""The Point Cloud Library's files: text, binary or compressed."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from ...errors import InputError
from .columns import scan_from_table
from .limits import check_claim, check_point_count
from .scan import Scan
from .text_rows import naming_bad_line

_MAX_HEADER_LINES = 100
_MAX_FIELDS = 1000
_MAX_LZF_RATIO = 88  # three bytes repeat at most 264


def read_pcd(path: Path) -> Scan:
    with path.open("rb") as stream:
        header = _read_header(stream)
        check_point_count(header.points)
        held = path.stat().st_size - stream.tell()
        if header.data == Encoding.ASCII:
            check_claim(header.points, held)
            records = _read_text(stream, header)
        else:
            claimed = header.points * header.build_dtype().itemsize
            if header.data != Encoding.BINARY:
                packed, unpacked = struct.unpack("<II", stream.read(8))
                check_claim(packed, held - 8)
                check_claim(unpacked, packed * _MAX_LZF_RATIO)
                held = unpacked
            check_claim(claimed, held)
            records = PointCloud.from_path(path).pc_data
    check_claim(header.points, len(records))
    return scan_from_table(records)


def _read_header(stream: BinaryIO) -> MetaData:
    lines = []
    for _ in range(_MAX_HEADER_LINES):
        lines.append(stream.readline(4096).decode("utf-8-sig", errors="replace").strip())
        if lines[-1].startswith("DATA"):
            header = MetaData.parse_header(lines)
            if sum(header.count) > _MAX_FIELDS:
                raise InputError(f"its header claims {sum(header.count):,} values per point.")
            return header
    raise InputError("it has no PCD header.")


def _read_text(stream: BinaryIO, header: MetaData) -> np.ndarray:
    """pypcd4 takes single spaces only, and misreads the packed colours that PCL writes as text."""
    names = header.build_dtype().names or ()
    with naming_bad_line(stream, header.points, len(names)):
        records = np.loadtxt(stream, [(name, np.float64) for name in names], ndmin=1)
    for name in {"rgb", "rgba"}.intersection(names):
        values = records[name]
        if np.array_equal(values, np.round(values)):  # the colour's bits, printed as an integer
            values[:] = (values.astype(np.int64) & 0xFFFFFF).astype(np.uint32).view(np.float32)
    return records
