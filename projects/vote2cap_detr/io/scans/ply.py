"""PLY files: points, meshes and Gaussian splats, as text or binary.

plyfile's two steps are called apart, since `PlyData.read` allocates whatever a header claims.
"""

from collections.abc import Sequence
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyElementParseError, PlyListProperty

from ...errors import InputError
from .columns import scan_from_table
from .limits import check_claim, check_point_count
from .meshes import Mesh, triangulate

_CORNER_NAMES = ("vertex_indices", "vertex_index")
# Told that all faces are triangles, plyfile maps them and need not parse them one by one.
_TRIANGLE_LISTS = {**dict.fromkeys(_CORNER_NAMES, 3), "texcoord": 6}
_MAX_HEADER_LINES = 2000


def read_ply(path: Path) -> list[Mesh]:
    with path.open("rb") as stream:
        header = _read_header(stream)
        if "vertex" not in header:
            raise InputError("it has no vertices.")
        check_point_count(header["vertex"].count)
        least = sum(element.count * _least_row_bytes(element, header.text) for element in header)
        check_claim(least, path.stat().st_size - stream.tell())
        vertices, polygons = (_read_text if header.text else _read_binary)(stream, header)
    return [Mesh(scan_from_table(vertices), triangulate(polygons))]


def _read_header(stream: BinaryIO) -> PlyData:
    text = ""
    for _ in range(_MAX_HEADER_LINES):
        text += stream.readline(4096).decode("ascii", errors="ignore").strip() + "\n"
        if text.endswith("end_header\n"):
            return PlyData._parse_header(StringIO(text))
    raise InputError("it has no PLY header.")


def _least_row_bytes(element: PlyElement, text: bool) -> int:
    sizes = (
        1 if text or isinstance(field, PlyListProperty) else np.dtype(field.dtype()).itemsize
        for field in element.properties
    )
    return max(sum(sizes), 1)


def _read_binary(stream: BinaryIO, ply: PlyData) -> tuple[np.ndarray, Sequence]:
    for element in ply:
        start = stream.tell()
        try:
            element._read(stream, False, ply.byte_order, "r", _TRIANGLE_LISTS)
        except PlyElementParseError as error:
            if error.message != "unexpected list length":
                raise
            stream.seek(start)
            element._read(stream, False, ply.byte_order, "r")
    corners = [ply["face"][name] for name in _CORNER_NAMES if "face" in ply and name in ply["face"]]
    return ply["vertex"].data, corners[0] if corners else []


def _read_text(stream: BinaryIO, header: PlyData) -> tuple[np.ndarray, Sequence]:
    """plyfile parses text value by value in Python, which takes minutes on a large scan."""
    lines = filter(bytes.strip, stream)
    polygons = []
    for element in header:
        rows = islice(lines, element.count)
        if element.name == "vertex":
            # Text can hold more digits than the type that the header names.
            fields = [(field.name, np.float64) for field in element.properties]
            vertices = np.loadtxt(rows, fields, ndmin=1)
            found = len(vertices)
        elif element.name == "face" and element.count:
            at = next(i for i, f in enumerate(element.properties) if f.name in _CORNER_NAMES)
            split = (row.split()[at:] for row in rows)
            polygons = [tuple(map(int, row[1 : 1 + int(row[0])])) for row in split]
            found = len(polygons)
        else:
            found = sum(1 for _ in rows)
        check_claim(element.count, found)
    return vertices, polygons
