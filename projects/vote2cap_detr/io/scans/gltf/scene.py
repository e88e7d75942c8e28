"""The parts of a glTF scene, each moved to its place."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ....errors import InputError
from ..limits import check_point_count
from ..meshes import Mesh, unit_vectors
from ..scan import Scan
from .asset import Asset, Json
from .materials import Materials
from .primitives import Primitive, is_surface

_UNREAD_EXTENSIONS = {
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "EXT_mesh_gpu_instancing": "GPU instancing",
}


def read_gltf(path: Path) -> list[Mesh]:
    asset = Asset(path)
    for extension in _UNREAD_EXTENSIONS.keys() & asset.json.get("extensionsRequired", ()):
        raise InputError(
            f"it uses {_UNREAD_EXTENSIONS[extension]}. Export a GLB without that, or a PLY."
        )
    placed = [
        (primitive, transform)
        for node, transform in _placed_nodes(asset.json)
        if "mesh" in node
        for primitive in asset.json["meshes"][node["mesh"]]["primitives"]
        if is_surface(primitive)
    ]
    check_point_count(sum(_size(asset.json, primitive) for primitive, _ in placed))
    materials = Materials(asset)
    return [
        _place(_mesh(Primitive(asset, primitive), materials), transform)
        for primitive, transform in placed
    ]


def _placed_nodes(document: Json) -> Iterator[tuple[Json, np.ndarray]]:
    """The scene's nodes, depth first, each with the transform [4, 4] to the scene's frame."""
    nodes = document.get("nodes", [])
    if scenes := document.get("scenes"):
        roots = scenes[document.get("scene", 0)].get("nodes", [])
    else:
        children = {child for node in nodes for child in node.get("children", ())}
        roots = [index for index in range(len(nodes)) if index not in children]
    waiting, seen = [(index, np.eye(4)) for index in reversed(roots)], set()
    while waiting:
        index, parent = waiting.pop()
        if index in seen:
            raise InputError(f"its node {index} has two parents, or is its own ancestor.")
        seen.add(index)
        transform = parent @ _transform(nodes[index])
        yield nodes[index], transform
        waiting += [(child, transform) for child in reversed(nodes[index].get("children", ()))]


def _transform(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4), order="F")
    transform = np.diag([*node.get("scale", (1, 1, 1)), 1.0])
    if "rotation" in node:
        transform[:3] = Rotation.from_quat(node["rotation"]).as_matrix() @ transform[:3]
    transform[:3, 3] = node.get("translation", 0)
    return transform


def _size(document: Json, primitive: Json) -> int:
    """The number of vertices or of triangles, whichever is greater."""
    accessors = document["accessors"]
    corners = accessors[primitive["indices"]]["count"] if "indices" in primitive else 0
    return max(accessors[primitive["attributes"]["POSITION"]]["count"], corners // 3, 0)


def _mesh(primitive: Primitive, materials: Materials) -> Mesh:
    positions, normals = primitive.values("POSITION"), primitive.values("NORMAL")
    normals = None if normals is None else normals.astype(np.float32)
    vertices = Scan(np.array(positions, np.float64), None, normals, up="y")
    mesh = materials.paint(Mesh(vertices, primitive.faces()), primitive)
    # Parts may share one list of vertices, and each colours only its own.
    return mesh.part() if len(mesh.faces) else mesh


def _place(mesh: Mesh, transform: np.ndarray) -> Mesh:
    if np.array_equal(transform, np.eye(4)):
        return mesh
    linear, scan = transform[:3, :3], mesh.vertices
    normals = scan.normals
    if normals is not None:
        normals = unit_vectors(normals @ np.linalg.pinv(linear))
    positions = scan.positions @ linear.T + transform[:3, 3]
    faces = mesh.faces[:, ::-1] if np.linalg.det(linear) < 0 else mesh.faces
    return replace(mesh, vertices=replace(scan, positions=positions, normals=normals), faces=faces)
