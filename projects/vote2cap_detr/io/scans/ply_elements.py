"""The vertices and faces of a PLY file, as text or binary.

plyfile's two steps are called apart, since `PlyData.read` allocates whatever a header claims.
"""

from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyElementParseError, PlyListProperty

from ...errors import InputError
from .limits import check_claim, check_point_count
from .text_rows import naming_bad_line, rows_from

CORNER_NAMES = ("vertex_indices", "vertex_index")

# Told that all faces are triangles, plyfile maps them and need not parse them one by one.
_TRIANGLE_LISTS = {**dict.fromkeys(CORNER_NAMES, 3), "texcoord": 6}
_MAX_HEADER_LINES = 2000


@dataclass(frozen=True)
class FaceProperty:
    values: np.ndarray  # those of all faces, end to end
    counts: np.ndarray  # [F]: how many each face has

    @classmethod
    def of(cls, rows: np.ndarray) -> "FaceProperty":
        if rows.dtype == object:
            return cls(np.concatenate(rows), np.fromiter(map(len, rows), int))
        return cls(rows.ravel(), np.broadcast_to(rows[0].size, len(rows)))


Faces = dict[str, FaceProperty]


def read_elements(path: Path) -> tuple[np.ndarray, Faces]:
    """The vertices as records, and the faces' properties by name."""
    with path.open("rb") as stream:
        header = _read_header(stream)
        if "vertex" not in header:
            raise InputError("it has no vertices.")
        check_point_count(header["vertex"].count)
        least = sum(element.count * _least_row_bytes(element, header.text) for element in header)
        check_claim(least, path.stat().st_size - stream.tell())
        return (_read_text if header.text else _read_binary)(stream, header)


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


def _read_binary(stream: BinaryIO, ply: PlyData) -> tuple[np.ndarray, Faces]:
    for element in ply:
        start = stream.tell()
        try:
            element._read(stream, False, ply.byte_order, "r", _TRIANGLE_LISTS)
        except PlyElementParseError as error:
            if error.message != "unexpected list length":
                raise
            stream.seek(start)
            element._read(stream, False, ply.byte_order, "r")
    fields = ply["face"].properties if "face" in ply and ply["face"].count else ()
    return ply["vertex"].data, {f.name: FaceProperty.of(ply["face"][f.name]) for f in fields}


def _read_text(stream: BinaryIO, header: PlyData) -> tuple[np.ndarray, Faces]:
    """plyfile parses text value by value in Python, which takes minutes on a large scan."""
    faces: Faces = {}
    for element in header:
        rows = islice(filter(bytes.strip, stream), element.count)
        if element.name == "vertex":
            # Text can hold more digits than the type that the header names.
            fields = [(field.name, np.float64) for field in element.properties]
            with naming_bad_line(stream, element.count, len(fields)):
                vertices = np.loadtxt(rows, fields, ndmin=1)
            check_claim(element.count, len(vertices))
        elif element.name == "face" and element.count:
            faces = _read_text_faces(stream, element)
        else:
            check_claim(element.count, sum(1 for _ in rows))
    return vertices, faces


def _read_text_faces(stream: BinaryIO, element: PlyElement) -> Faces:
    """Take one property at a time from all rows, each of which has its own place in `numbers`."""
    start = stream.tell()
    with naming_bad_line(stream, element.count):
        rows = list(islice(filter(bytes.strip, stream), element.count))
        numbers = np.fromstring(b" ".join(rows), sep=" ")
    check_claim(element.count, len(rows))
    widths = np.fromiter(map(len, map(bytes.split, rows)), int)
    ends = widths.cumsum()
    places, faces = ends - widths, {}
    for field in element.properties:
        counts = np.ones(len(rows), int)
        if isinstance(field, PlyListProperty):
            counts, places = numbers.take(places, mode="clip").astype(int), places + 1
        if (short := (counts < 0) | (places + counts > ends)).any():
            line, _ = next(islice(rows_from(stream, start), int(short.argmax()), None))
            raise InputError(f"line {line} has too few values for a face. Mend the row.")
        offsets = np.repeat(places - (counts.cumsum() - counts), counts)
        faces[field.name] = FaceProperty(numbers[offsets + np.arange(len(offsets))], counts)
        places += counts
    return faces
