"""Telling the room from the camera markers that reconstruction programs draw into it."""

from collections.abc import Sequence

import numpy as np

from .meshes import Mesh

_MAX_MARKER_AREA = 0.05  # of the squared diagonal: 2.4 m² in a room of 4 × 5 × 2.6 m
_MAX_FRUSTUM_FACES = 200
_PYRAMID_CORNERS = (5, 6)  # the middle of its base may be one
_MIN_CLOUD_POINTS = 1000
_PROBE_POINTS = 10_000


def without_markers(parts: Sequence[Mesh]) -> Sequence[Mesh]:
    """Drop the meshes beside a point cloud or beside one large mesh, if all of them are markers.

    One that could be a wall or a floor shows that the others may be furniture.
    """
    if len(parts) < 2:
        return parts
    largest = max(parts, key=lambda part: len(part.vertices))
    room = [part for part in parts if part is largest or not len(part.faces)]
    others = [part for part in parts if part is not largest and len(part.faces)]
    points = _vertex_count(room)
    is_cloud = not len(largest.faces) and points > max(_MIN_CLOUD_POINTS, _vertex_count(others))
    if not others or not (is_cloud or all(map(_is_frustum, others))):
        return parts
    probe = np.concatenate([p.vertices.positions[:: points // _PROBE_POINTS + 1] for p in room])
    low, high = np.nanpercentile(probe, (1, 99), axis=0)
    limit = _MAX_MARKER_AREA * np.square(high - low).sum()
    return room if all(part.areas.sum() < limit for part in others) else parts


def _vertex_count(parts: Sequence[Mesh]) -> int:
    return sum(len(part.vertices) for part in parts)


def _is_frustum(mesh: Mesh) -> bool:
    """A pyramid, or a frame or picture of which every face is drawn from both sides."""
    if len(mesh.faces) > _MAX_FRUSTUM_FACES:
        return False
    corners, numbers = np.unique(mesh.vertices.positions, axis=0, return_inverse=True)
    _, copies = np.unique(np.sort(numbers[mesh.faces]), axis=0, return_counts=True)
    return len(corners) in _PYRAMID_CORNERS or bool((copies > 1).all())
