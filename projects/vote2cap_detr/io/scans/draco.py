"""Draco's compressed points and meshes, alone or inside glTF."""

from pathlib import Path
from typing import Any

import numpy as np

from ..optional import require
from .columns import make_scan
from .limits import MAX_MESH_GIB, check_file_size, check_point_count
from .meshes import NO_FACES, Mesh

_NORMAL, _COLOR = 1, 2  # Draco's numbers for these kinds of attribute


def read_drc(path: Path) -> list[Mesh]:
    check_file_size(path, MAX_MESH_GIB)
    decoded, faces = decode_draco(path.read_bytes())
    colors, normals = (
        (decoded.get_attribute_by_type(kind) or {}).get("data") for kind in (_COLOR, _NORMAL)
    )
    rgb = colors[:, :3] if colors is not None and colors.shape[1] >= 3 else None
    return [Mesh(make_scan(decoded.points, rgb, normals), faces)]


def decode_draco(content: bytes) -> tuple[Any, np.ndarray]:
    """DracoPy's geometry, and its faces [F, 3]."""
    decoded = require("DracoPy", "Draco").decode(content)
    check_point_count(len(decoded.points))
    return decoded, np.array(getattr(decoded, "faces", NO_FACES), np.int64).reshape(-1, 3)
