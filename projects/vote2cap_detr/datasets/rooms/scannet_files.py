"""Writing a room as ScanNet ships a scan."""

from pathlib import Path

import numpy as np

from ...io.files import atomic_path, write_json
from ..converters.scannet_scan import ScanFiles
from .mesh import RoomMesh

# Conversion does not turn normals, so a larger turn would leave them askew.
_MAX_TURN = np.radians(3)

_PLY_HEADER = """\
ply
format binary_little_endian 1.0
element vertex {vertices}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
property uchar alpha
element face {faces}
property list uchar int vertex_indices
end_header
"""


def write_text(path: Path, lines: list[str]) -> None:
    with atomic_path(path) as partial:
        partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def write_scan(folder: Path, mesh: RoomMesh, rng: np.random.Generator) -> None:
    """The mesh goes into a frame of its own, from which `axisAlignment` brings it back."""
    paths = ScanFiles.in_folder(folder)
    turn, alignment = rng.uniform(-_MAX_TURN, _MAX_TURN), np.eye(4)
    alignment[:2, :2] = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    alignment[:3, 3] = -rng.uniform((2, 2, 0), (5, 5, 0.2))
    numbers = " ".join(f"{value:.6f}" for value in alignment.flat)
    write_text(paths.info, [f"axisAlignment = {numbers}", "sceneType = Generated"])
    raw_xyz = np.einsum("ni,ij->nj", mesh.xyz - alignment[:3, 3], alignment[:3, :3])
    _write_ply(paths.mesh, raw_xyz, mesh.rgb, mesh.faces)

    write_json(paths.segments, {"sceneId": folder.name, "segIndices": mesh.segments.tolist()})
    groups = [
        dict(id=n, objectId=n, segments=np.flatnonzero(mesh.owners == n).tolist(), label=label)
        for n, label in enumerate(mesh.labels)
    ]
    write_json(paths.aggregation, {"sceneId": f"scannet.{folder.name}", "segGroups": groups})


def _write_ply(path: Path, xyz: np.ndarray, rgb: np.ndarray, faces: np.ndarray) -> None:
    """plyfile writes faces one at a time, which would take longer than all the rest."""
    vertices = np.empty(len(xyz), [("xyz", "<f4", 3), ("rgb", "u1", 3), ("alpha", "u1")])
    vertices["xyz"], vertices["rgb"], vertices["alpha"] = xyz, rgb, 255
    triangles = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    triangles["count"], triangles["corners"] = 3, faces
    header = _PLY_HEADER.format(vertices=len(xyz), faces=len(faces)).encode()
    with atomic_path(path) as partial:
        partial.write_bytes(header + vertices.tobytes() + triangles.tobytes())
