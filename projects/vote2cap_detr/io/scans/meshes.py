"""Points from meshes: their vertices, or samples by area where the vertices are too few."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL.Image import Image

from ...errors import InputError
from .colors import NEUTRAL_GRAY
from .scan import Scan

_OVERSAMPLING = 10  # enough samples for a flat of several rooms
_COARSE_FACE = 1 / 2000  # of the whole surface: about 30 cm across in a room
_MAX_COARSE_SHARE = 0.25


@dataclass(frozen=True)
class Mesh:
    vertices: Scan
    faces: np.ndarray  # int [F, 3], counter-clockwise; empty for a point cloud
    uv: np.ndarray | None = None  # [V, 2], from the texture's bottom left corner
    texture: Image | None = None

    def __post_init__(self) -> None:
        if self.faces.size and not 0 <= self.faces.min() <= self.faces.max() < len(self.vertices):
            raise InputError("its faces name vertices that it does not have.")

    @cached_property
    def face_vectors(self) -> np.ndarray:
        """[F, 3]: along each face's normal, and as long as its area."""
        first, second, third = (self.vertices.positions[corner] for corner in self.faces.T)
        return np.nan_to_num(np.cross(second - first, third - first) / 2, posinf=0, neginf=0)


def triangulate(polygons: Sequence) -> np.ndarray:
    """[F, 3] from polygons of any number of corners, cut into fans."""
    if isinstance(polygons, np.ndarray) and polygons.shape[1:] == (3,):
        return np.array(polygons, np.int64)
    fans = [(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]
    return np.array(fans, np.int64).reshape(-1, 3)


def mesh_points(meshes: Sequence[Mesh], min_points: int) -> Scan:
    """One scan from all parts. It is sampled if it has few vertices, or bare walls have none."""
    if not meshes:
        raise InputError("it holds no points and no triangles.")
    areas = [np.linalg.norm(mesh.face_vectors, axis=1) for mesh in meshes]
    total = sum(area.sum() for area in areas)
    coarse = sum(area[area > _COARSE_FACE * total].sum() for area in areas)
    too_few = sum(len(mesh.vertices) for mesh in meshes) < min_points
    sampled = min_points > 0 and (too_few or coarse > _MAX_COARSE_SHARE * total)
    rng = np.random.default_rng(0)
    parts = [
        _sample(mesh, rng.poisson(area / total * min_points * _OVERSAMPLING), rng)
        if sampled and area.any()
        else _vertices(mesh)
        for mesh, area in zip(meshes, areas, strict=True)
    ]
    return parts[0] if len(parts) == 1 else _join(parts)


def _vertices(mesh: Mesh) -> Scan:
    scan = mesh.vertices
    if scan.normals is None and len(mesh.faces):
        corners = mesh.faces.ravel()
        sums = [np.bincount(corners, axis.repeat(3), len(scan)) for axis in mesh.face_vectors.T]
        scan = replace(scan, normals=_unit(np.stack(sums, axis=1)))
    if mesh.texture is not None and mesh.uv is not None:
        scan = replace(scan, colors=_look_up(mesh.texture, mesh.uv))
    return scan


def _sample(mesh: Mesh, counts: np.ndarray, rng: np.random.Generator) -> Scan:
    """Draw `counts[f]` points evenly from each face f."""
    chosen = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    weights = rng.dirichlet(np.ones(3), len(chosen))

    def blend(values: np.ndarray) -> np.ndarray:
        return np.einsum("nc,ncd->nd", weights, values[mesh.faces[chosen]])

    colors = mesh.vertices.colors
    if mesh.texture is not None and mesh.uv is not None:
        colors = _look_up(mesh.texture, blend(mesh.uv))
    elif colors is not None:
        colors = blend(colors).astype(np.float32)
    normals = _unit(mesh.face_vectors[chosen])
    return Scan(blend(mesh.vertices.positions), colors, normals, mesh.vertices.up)


def _look_up(texture: Image, uv: np.ndarray) -> np.ndarray:
    inside = np.where((uv >= 0) & (uv <= 1), uv, np.nan_to_num(uv % 1))  # textures repeat
    column, row = np.minimum(inside * texture.size, np.subtract(texture.size, 1)).astype(int).T
    return np.asarray(texture.convert("RGB"))[::-1][row, column].astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def _join(parts: Sequence[Scan]) -> Scan:
    def join(arrays: list[np.ndarray | None], blank: Sequence[float]) -> np.ndarray | None:
        if all(array is None for array in arrays):
            return None
        filled = [
            np.tile(blank, (len(part), 1)) if array is None else array
            for part, array in zip(parts, arrays, strict=True)
        ]
        return np.concatenate(filled, dtype=np.float32)

    return Scan(
        np.concatenate([part.positions for part in parts]),
        join([part.colors for part in parts], NEUTRAL_GRAY),
        join([part.normals for part in parts], (0.0, 0.0, 0.0)),
        parts[0].up,
    )
