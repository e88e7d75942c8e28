"""Telling the room from the camera markers that reconstruction programs draw into it."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .meshes import NO_FACES, Mesh, are_coarse

_MAX_MARKER_AREA = 0.05  # of the squared diagonal: 2.4 m² in a room of 4 × 5 × 2.6 m
_MAX_FRUSTUM_FACES = 200
_MAX_SPARE_SHARE = 0.5  # of the vertices of markers: a frame leaves some of its own unused
_MIN_CLOUD_POINTS = 1000
_PROBE_POINTS = 10_000


def without_markers(parts: Sequence[Mesh]) -> Sequence[Mesh]:
    """Drop the meshes beside a large cloud, or else the frustums, if all their pieces are small.

    One that could be a wall or a floor shows that the others may be furniture.
    """
    clouds = [part for part in parts if not len(part.faces)]
    meshes = [part for part in parts if len(part.faces)]
    is_cloud = _vertex_count(clouds) > max(_MIN_CLOUD_POINTS, _vertex_count(meshes))
    if is_cloud and meshes and _piece_areas(meshes).max() < _area_limit(clouds):
        return clouds
    room, frustums = [], []
    for part in parts:
        if (chosen := _frustum_faces(part)).any():
            frustums.append(part.part(chosen))
            room += _remainder(part, chosen)
        else:
            room.append(part)
    if not room or not frustums:
        return parts
    limit = _area_limit(room)
    is_furnished_model = are_coarse(room) and _piece_areas(room).min() < limit
    return parts if is_furnished_model or _piece_areas(frustums).max() >= limit else room


def _vertex_count(parts: Sequence[Mesh]) -> int:
    return sum(len(part.vertices) for part in parts)


def _area_limit(room: Sequence[Mesh]) -> float:
    step = _vertex_count(room) // _PROBE_POINTS + 1
    probe = np.concatenate([part.vertices.positions[::step] for part in room])
    low, high = np.nanpercentile(probe, (1, 99), axis=0)
    return _MAX_MARKER_AREA * np.square(high - low).sum()


def _remainder(mesh: Mesh, markers: np.ndarray) -> list[Mesh]:
    """Its other faces, and its loose vertices unless they are so few as to be the markers'."""
    rest = [] if markers.all() else [mesh.part(~markers)]
    loose = ~mesh.used_vertices()
    if loose.sum() > _MAX_SPARE_SHARE * mesh.used_vertices(markers).sum():
        rest.append(Mesh(mesh.vertices[loose], NO_FACES))
    return rest


def _frustum_faces(mesh: Mesh) -> np.ndarray:
    """[F]. Joining puts markers at an end of a mesh, so its ends spare most scans the search."""
    positions, faces = mesh.vertices.positions, mesh.faces

    def starts_with_frustum(faces: np.ndarray) -> bool:
        corners = positions[faces[:_MAX_FRUSTUM_FACES].ravel()]
        return bool(_are_in_frustums(_number_rows(corners).reshape(-1, 3))[0])

    if len(faces) and (starts_with_frustum(faces) or starts_with_frustum(faces[::-1])):
        chosen = _are_in_frustums(_welded_faces(mesh))
        if chosen[0] or chosen[-1]:
            return chosen
    return np.zeros(len(faces), bool)


def _are_in_frustums(faces: np.ndarray) -> np.ndarray:
    """[F]: whether each is in a pyramid, or in a frame or picture drawn from both sides."""
    piece_of = _pieces(faces)
    pieces, corners = piece_of[faces[:, 0]], np.bincount(piece_of)
    sides = np.bincount(pieces, minlength=len(corners))
    # The middle of a pyramid's base may be a corner. Fewer faces make a shred of a surface.
    is_pyramid = ((corners == 5) & (sides >= 4)) | ((corners == 6) & (sides >= 8))
    few = (sides <= _MAX_FRUSTUM_FACES)[pieces]
    twins = _number_rows(np.sort(faces[few]))
    one_sided = pieces[few][np.bincount(twins)[twins] == 1]
    return few & (is_pyramid[pieces] | ~np.isin(pieces, one_sided))


def _piece_areas(meshes: Sequence[Mesh]) -> np.ndarray:
    areas = []
    for mesh in (mesh for mesh in meshes if len(mesh.faces)):
        faces = _welded_faces(mesh)
        pieces = _pieces(faces)[faces[:, 0]]
        areas.append(np.bincount(pieces, mesh.areas)[np.unique(pieces)])
    return np.concatenate(areas)


def _pieces(faces: np.ndarray) -> np.ndarray:
    """[V]: the number of the connected piece that each corner is in."""
    edges = faces[:, :2].ravel(), faces[:, 1:].ravel()
    graph = coo_array((np.ones(2 * len(faces)), edges), shape=(faces.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1]


def _welded_faces(mesh: Mesh) -> np.ndarray:
    """[F, 3], with one number for all vertices at one place."""
    return _number_rows(mesh.vertices.positions)[mesh.faces]


def _number_rows(rows: np.ndarray) -> np.ndarray:
    """Equal rows [N, 3] get equal numbers. As bytes they sort faster than along an axis."""
    as_bytes = np.ascontiguousarray(rows).view(f"V{3 * rows.itemsize}").ravel()
    return np.unique(as_bytes, return_inverse=True)[1]
