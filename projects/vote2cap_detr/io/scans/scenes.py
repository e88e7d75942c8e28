"""OBJ and GLB files, which hold meshes with materials.

Their links are followed only to files in their own folder, never to the network.
"""

import json
import struct
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from trimesh.exchange.gltf import load_glb
from trimesh.exchange.obj import load_obj
from trimesh.resolvers import FilePathResolver
from trimesh.scene.transforms import SceneGraph
from trimesh.visual.material import PBRMaterial

from ...errors import InputError
from .columns import make_scan
from .limits import MAX_MESH_GIB, check_claim, check_file_size, check_point_count
from .meshes import Mesh, triangulate

_COMPRESSIONS = {
    "KHR_draco_mesh_compression": "Draco",
    "EXT_meshopt_compression": "meshopt",
    "KHR_meshopt_compression": "meshopt",
    "KHR_mesh_quantization": "quantisation",
}


def read_obj(path: Path) -> list[Mesh]:
    check_file_size(path, MAX_MESH_GIB)
    text = StringIO(path.read_text(encoding="utf-8-sig", errors="replace"))
    loaded = load_obj(text, resolver=FilePathResolver(str(path)))
    # trimesh lists the parts from last to first.
    parts = reversed(loaded["geometry"].values()) if "geometry" in loaded else [loaded]
    return [_mesh(part) for part in parts]


def read_glb(path: Path) -> list[Mesh]:
    check_file_size(path, MAX_MESH_GIB)
    _check_glb(path)
    with path.open("rb") as stream:
        loaded = load_glb(stream, resolver=FilePathResolver(str(path)))
    graph = SceneGraph(loaded["base_frame"])
    for edge in loaded["graph"]:
        graph.update(**edge)
    placed = [
        (loaded["geometry"][name], transform)
        for transform, name in map(graph.get, graph.nodes_geometry)
        if "entities" not in loaded["geometry"][name]  # lines
    ]
    check_point_count(sum(max(len(p["vertices"]), len(p.get("faces", ()))) for p, _ in placed))
    return [_place(_mesh(part), transform) for part, transform in placed]


def _check_glb(path: Path) -> None:
    size = path.stat().st_size
    with path.open("rb") as stream:
        magic, _, length, json_length, _ = struct.unpack("<4s4I", stream.read(20))
        if magic != b"glTF":
            raise InputError("it has no GLB header.")
        check_claim(max(length, json_length), size)
        header = json.loads(stream.read(json_length))
    for extension in _COMPRESSIONS.keys() & header.get("extensionsRequired", ()):
        raise InputError(
            f"it is compressed by {_COMPRESSIONS[extension]}. "
            "Export a GLB without compression, or a PLY."
        )
    check_claim(sum(abs(accessor["count"]) for accessor in header.get("accessors", ())), size)


def _mesh(part: dict[str, Any]) -> Mesh:
    """From trimesh's parsed arrays: its `Trimesh` would clip colours that are not in 0..1."""
    positions, normals = part["vertices"], part.get("vertex_normals")
    colors, uv, texture = part.get("vertex_colors"), None, None
    if (visual := part.get("visual")) is not None:
        material, uv = visual.material, visual.uv
        if isinstance(material, PBRMaterial):
            texture, paint = material.baseColorTexture, material.baseColorFactor
        else:
            texture, paint = material.image, material.diffuse
        if colors is None:
            colors = visual.vertex_attributes.get("color")
        if texture is not None and texture.format is None:  # trimesh's gray stand-in
            texture = None
        if colors is None and paint is not None:
            colors = np.tile(paint, (len(positions), 1))
    if normals is not None and len(normals) != len(positions):
        normals = None
    vertices = make_scan(positions, None if colors is None else colors[:, :3], normals)
    return Mesh(vertices, triangulate(part.get("faces", [])), uv, texture)


def _place(mesh: Mesh, transform: np.ndarray) -> Mesh:
    linear, scan = transform[:3, :3], mesh.vertices
    normals = scan.normals
    if normals is not None:
        normals = (normals @ np.linalg.pinv(linear)).astype(np.float32)
    positions = scan.positions @ linear.T + transform[:3, 3]
    faces = mesh.faces[:, ::-1] if np.linalg.det(linear) < 0 else mesh.faces
    vertices = replace(scan, positions=positions, normals=normals, up="y")
    return replace(mesh, vertices=vertices, faces=faces)
