"""Points from meshes: their vertices, or samples by area where the vertices are too few."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from .colors import from_linear, to_linear
from .scan import Scan, join_scans
from .textures import Texture

NO_FACES = np.empty((0, 3), np.int64)

_OVERSAMPLING = 10  # enough samples for a flat of several rooms
_COARSE_FACE = 1 / 2000  # of the whole surface: about 30 cm across in a room
_MAX_COARSE_SHARE = 0.25


@dataclass(frozen=True)
class Mesh:
    vertices: Scan
    faces: np.ndarray  # int [F, 3], counter-clockwise; empty for a point cloud
    uv: np.ndarray | None = None  # [V, 2] or, by corner, [F, 3, 2]; from the bottom left
    texture: Texture | None = None  # the vertices' colours, if there are any, tint it

    def __post_init__(self) -> None:
        if self.faces.size and not 0 <= self.faces.min() <= self.faces.max() < len(self.vertices):
            raise InputError("its faces name vertices that it does not have.")

    @cached_property
    def face_vectors(self) -> np.ndarray:
        """[F, 3]: along each face's normal, and as long as its area."""
        first, second, third = (self.vertices.positions.take(c, axis=0) for c in self.faces.T)
        return np.nan_to_num(np.cross(second - first, third - first) / 2, posinf=0, neginf=0)

    @cached_property
    def areas(self) -> np.ndarray:
        return np.linalg.norm(self.face_vectors, axis=1)

    def used_vertices(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A mask of the vertices of the chosen faces."""
        used = np.zeros(len(self.vertices), bool)
        used[self.faces[chosen]] = True
        return used

    def part(self, chosen: np.ndarray | slice = slice(None)) -> "Mesh":
        """The chosen faces, and only the vertices that they use."""
        vertices, faces, uv = self.vertices, self.faces[chosen], self.uv
        if not (used := self.used_vertices(chosen)).all():
            vertices, faces = vertices[used], (used.cumsum() - 1)[faces]
        if uv is not None:
            uv = uv[used if uv.ndim == 2 else chosen]
        return Mesh(vertices, faces, uv, self.texture)


def fans(corners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Triangles [T, 3, ...] from the corners of polygons, end to end, and how many each has."""
    if (counts == 3).all():
        return corners.reshape(-1, 3, *corners.shape[1:])
    triangles = np.maximum(counts - 2, 0)
    first = np.repeat(counts.cumsum() - counts, triangles)
    second = (
        first + 1 + np.arange(len(first)) - np.repeat(triangles.cumsum() - triangles, triangles)
    )
    return corners[np.stack([first, second, second + 1], axis=1)]


def mesh_points(meshes: Sequence[Mesh], min_points: int) -> Scan:
    """One scan from all parts. It is sampled if it has few vertices, or bare walls have none."""
    if not meshes:
        raise InputError("it holds no points and no triangles.")
    areas = [mesh.areas for mesh in meshes]
    total = sum(area.sum() for area in areas)
    too_few = sum(len(mesh.vertices) for mesh in meshes) < min_points
    sampled = min_points > 0 and (too_few or are_coarse(meshes))
    rng = np.random.default_rng(0)
    parts = [
        _sample(mesh, rng.poisson(area / total * min_points * _OVERSAMPLING), rng)
        if sampled and area.any()
        else _vertices(mesh)
        for mesh, area in zip(meshes, areas, strict=True)
    ]
    return join_scans(parts)


def are_coarse(meshes: Sequence[Mesh]) -> bool:
    """Whether much of their surface is in large triangles, as in a model and not in a scan."""
    total = sum(mesh.areas.sum() for mesh in meshes)
    coarse = sum(mesh.areas[mesh.areas > _COARSE_FACE * total].sum() for mesh in meshes)
    return bool(coarse > _MAX_COARSE_SHARE * total)


def _vertices(mesh: Mesh) -> Scan:
    scan = mesh.vertices
    if scan.normals is None and len(mesh.faces):
        corners = mesh.faces.ravel()
        sums = [np.bincount(corners, axis.repeat(3), len(scan)) for axis in mesh.face_vectors.T]
        scan = replace(scan, normals=unit_vectors(np.stack(sums, axis=1)))
    if mesh.texture is None or mesh.uv is None:
        return scan
    if mesh.uv.ndim == 2:
        return replace(scan, colors=_textured(mesh.texture, mesh.uv, scan.colors))
    uv = np.zeros((len(scan), 2))
    uv[mesh.faces] = mesh.uv  # on a seam, any of a vertex's corners shows its colour
    return replace(scan, colors=_textured(mesh.texture, uv, scan.colors))[mesh.used_vertices()]


def _sample(mesh: Mesh, counts: np.ndarray, rng: np.random.Generator) -> Scan:
    """Draw `counts[f]` points evenly from each face f."""
    chosen = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    weights = rng.dirichlet(np.ones(3), len(chosen))

    def blend(values: np.ndarray) -> np.ndarray:
        corners = values[mesh.faces[chosen]] if values.ndim == 2 else values[chosen]
        return np.einsum("nc,ncd->nd", weights, corners)

    colors = mesh.vertices.colors
    if colors is not None:
        colors = blend(colors).astype(np.float32)
    if mesh.texture is not None and mesh.uv is not None:
        colors = _textured(mesh.texture, blend(mesh.uv), colors)
    normals = unit_vectors(mesh.face_vectors[chosen])
    return Scan(blend(mesh.vertices.positions), colors, normals, mesh.vertices.up)


def _textured(texture: Texture, uv: np.ndarray, tint: np.ndarray | None) -> np.ndarray:
    colors = texture.look_up(uv)
    return colors if tint is None else from_linear(to_linear(colors) * to_linear(tint))


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)
