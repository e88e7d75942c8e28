"""ScanNet's meshes, with the normals that the released weights were trained on."""

from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyParseError

from ...errors import InputError

_COLUMNS = ("x", "y", "z", "red", "green", "blue")


def read_mesh_vertices(path: Path) -> np.ndarray:
    """Float32 [N, 9]: xyz, rgb in 0..255, normal."""
    try:
        # Knowing that faces are triangles lets plyfile map them instead of parsing each.
        mesh = PlyData.read(path, known_list_len={"face": {"vertex_indices": 3}})
        vertices = np.stack([mesh["vertex"][name] for name in _COLUMNS], 1, dtype=np.float32)
        faces = np.asarray(mesh["face"]["vertex_indices"], dtype=np.intp)
        return np.hstack([vertices, vertex_normals(vertices[:, :3], faces)])
    except (PlyParseError, LookupError, ValueError, MemoryError) as error:
        raise InputError(
            f"{path}: not a whole binary triangle mesh with vertex colours ({error})."
        ) from error


def vertex_normals(xyz: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Not the usual average: per corner slot, only the last face that has the vertex counts."""
    first, second, third = (xyz.take(corner, axis=0) for corner in faces.T)
    # The last row, of zeros, is for vertices that no face has in a slot.
    face_normals = np.pad(_normalise(np.cross(second - first, third - first)), ((0, 1), (0, 0)))
    total = np.zeros_like(xyz)
    for corner in faces.T:
        last_face = np.full(len(xyz), -1)
        last_face[corner] = np.arange(len(faces))
        total += face_normals.take(last_face, axis=0)
    return _normalise(total)


def _normalise(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-8)
