"""E57 files, which hold a laser scanner's stations, each with its pose.

pye57's own reader cuts colours to 8 bits and takes a pose's numbers in whatever order they come.
"""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...errors import InputError
from ..optional import require
from .colors import NEUTRAL_GRAY, to_byte_range
from .limits import check_claim, check_point_count
from .scan import Scan, join_scans

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLORS = ("colorRed", "colorGreen", "colorBlue")
_NORMALS = ("nor:normalX", "nor:normalY", "nor:normalZ")
_FLAGS = ("cartesianInvalidState", "sphericalInvalidState", "isColorInvalid")
_CHUNK_POINTS = 1_000_000


def read_e57(path: Path) -> Scan:
    pye57 = require("pye57", "E57")
    try:
        with closing(pye57.libe57.ImageFile(str(path), "r")) as file:
            stations = pye57.ScanHeader.from_data3d(file.root()["data3D"])
            check_point_count(sum(station.point_count for station in stations))
            scans = [_read_station(pye57, file, s) for s in stations if s.point_count]
    except pye57.libe57.E57Exception as error:
        raise ValueError(str(error).splitlines()[0]) from error  # the rest is for debugging
    if not scans:
        raise InputError("it holds no points.")
    return join_scans(scans)


def _read_station(pye57: ModuleType, file: Any, station: Any) -> Scan:
    fields = _read_fields(pye57.libe57, file, station)

    def stack(names: Sequence[str]) -> np.ndarray | None:
        return np.stack([fields.pop(n) for n in names], 1) if fields.keys() >= {*names} else None

    positions, invalid = stack(_CARTESIAN), fields.get("cartesianInvalidState")
    if positions is None:
        positions = pye57.utils.convert_spherical_to_cartesian(stack(_SPHERICAL))
        invalid = fields.get("sphericalInvalidState")
    colors, normals = stack(_COLORS), stack(_NORMALS)
    if colors is not None:
        (white,) = _numbers(station.node, "colorLimits", ["colorRedMaximum"]) or [0]
        colors = np.clip(colors * (255 / white), 0, 255) if white else to_byte_range(colors)
        if "isColorInvalid" in fields:
            colors[fields["isColorInvalid"] != 0] = NEUTRAL_GRAY
    if any(quaternion := _numbers(station.node, "pose/rotation", "xyzw")):
        rotation = Rotation.from_quat(quaternion).as_matrix()
        positions = positions @ rotation.T
        normals = None if normals is None else (normals @ rotation.T).astype(np.float32)
    positions += _numbers(station.node, "pose/translation", "xyz") or 0
    scan = Scan(positions, colors, normals, up="z")
    return scan if invalid is None else scan[invalid == 0]


def _read_fields(libe57: ModuleType, file: Any, station: Any) -> dict[str, np.ndarray]:
    types = dict.fromkeys(_CARTESIAN + _SPHERICAL, "d") | dict.fromkeys(_COLORS + _NORMALS, "f")
    chunk = {
        name: np.empty(min(station.point_count, _CHUNK_POINTS), code)
        for name, code in (types | dict.fromkeys(_FLAGS, "b")).items()
        if name in station.point_fields
    }
    buffers = libe57.VectorSourceDestBuffer()
    for name, values in chunk.items():
        buffers.append(libe57.SourceDestBuffer(file, name, values, len(values), True, True))
    # In chunks, since the file shows how much it holds only as it is read.
    parts, held = [], 0
    with closing(station.points.reader(buffers)) as reader:
        while count := reader.read():
            parts.append({name: values[:count].copy() for name, values in chunk.items()})
            held += count
    check_claim(station.point_count, held)
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in chunk}


def _numbers(node: Any, group: str, names: Sequence[str]) -> list[float]:
    """The group's numbers, or none if the station lacks them."""
    paths = [f"{group}/{name}" for name in names]
    if not all(map(node.isDefined, paths)):
        return []
    leaves = [node[path] for path in paths]
    return [leaf.scaledValue() if hasattr(leaf, "scaledValue") else leaf.value() for leaf in leaves]
