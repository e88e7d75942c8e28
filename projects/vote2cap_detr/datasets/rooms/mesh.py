"""A room's visible surfaces as a triangle mesh. Each surface is a rectangle, meshed as a grid."""

from dataclasses import dataclass

import numpy as np

from .furniture import COLORS
from .layout import Room

_FURNITURE_SHARE = 0.7  # of the vertices
_FLOOR_COLOR = (150, 130, 105)
_WALL_COLOR = (175, 180, 182)
_LIGHT = np.array([0.25, 0.35, 0.9])

# The top and the four sides of the unit cube, each as a corner and two edges whose cross product
# points outwards. A scanner does not see undersides.
_CUBE_SIDES = np.array(
    [
        [(0, 0, 1), (1, 0, 0), (0, 1, 0)],
        [(0, 0, 0), (1, 0, 0), (0, 0, 1)],
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        [(1, 1, 0), (-1, 0, 0), (0, 0, 1)],
        [(0, 1, 0), (0, -1, 0), (0, 0, 1)],
    ]
)


@dataclass(frozen=True)
class RoomMesh:
    xyz: np.ndarray  # [N, 3], in metres
    rgb: np.ndarray  # [N, 3], uint8
    faces: np.ndarray  # [F, 3]
    segments: np.ndarray  # [N]: the vertex's surface
    owners: np.ndarray  # [S]: the surface's object
    labels: list[str]  # per object: the pieces in order, then the floor and the walls


def mesh_room(room: Room, num_vertices: int, rng: np.random.Generator) -> RoomMesh:
    furniture = [_visible_sides(piece.blocks) for piece in room.pieces]
    shell = _shell(room.size)
    counts = [len(sides) for sides in furniture] + [1] * len(shell)
    owners = np.repeat(np.arange(len(counts)), counts)
    surfaces = np.concatenate([*furniture, shell])
    cells = np.concatenate(
        [
            _grid_cells(surfaces[: -len(shell)], num_vertices * _FURNITURE_SHARE),
            _grid_cells(shell, num_vertices * (1 - _FURNITURE_SHARE)),
        ]
    )
    xyz, faces, segments = _mesh_grids(surfaces, cells, rng)

    paints = [COLORS[piece.color] for piece in room.pieces] + [_FLOOR_COLOR] + [_WALL_COLOR] * 4
    tints = np.array(paints) + rng.uniform(-5, 5, size=(len(paints), 3))
    normals = np.cross(surfaces[:, 1], surfaces[:, 2])
    shades = 0.9 + 0.11 * (normals @ _LIGHT) / np.linalg.norm(normals, axis=1)
    rgb = (tints[owners] * shades[:, None])[segments] + rng.uniform(-5, 5, size=(len(xyz), 1))
    labels = [piece.kind for piece in room.pieces] + ["floor"] + ["wall"] * 4
    return RoomMesh(xyz, rgb.clip(0, 255).astype(np.uint8), faces, segments, owners, labels)


def _sides(blocks: np.ndarray) -> np.ndarray:
    """[B, 2, 3] blocks as [5 B, 3, 3] rectangles."""
    sides = _CUBE_SIDES * (blocks[:, 1] - blocks[:, 0])[:, None, None]
    sides[:, :, 0] += blocks[:, None, 0]
    return sides.reshape(-1, 3, 3)


def _visible_sides(blocks: np.ndarray) -> np.ndarray:
    """Leave out the sides that lie wholly against another block."""
    sides = _sides(blocks)
    diagonals = np.stack([sides[:, 0], sides.sum(axis=1)], axis=1)[:, None]
    within = (diagonals > blocks[:, :1] - 1e-6) & (diagonals < blocks[:, 1:] + 1e-6)
    return sides[within.all(axis=(2, 3)).sum(axis=1) == 1]


def _shell(size: np.ndarray) -> np.ndarray:
    """The floor and the four walls, facing inwards."""
    half = size * (0.5, 0.5, 0)
    sides = _sides(np.array([[-half, size - half]]))
    sides[0, 0, 2] = 0
    sides[1:] = sides[1:, [0, 2, 1]]
    return sides


def _grid_cells(surfaces: np.ndarray, num_vertices: float) -> np.ndarray:
    """[S, 2] cells along each edge, of one size throughout, for about that many vertices."""
    lengths = np.linalg.norm(surfaces[:, 1:], axis=2)
    density = np.sqrt(num_vertices / lengths.prod(axis=1).sum())
    for _ in range(4):  # thin surfaces take more vertices than their area suggests
        density *= np.sqrt(num_vertices / ((lengths * density).clip(min=1) + 1).prod(axis=1).sum())
    return (lengths * density).round().clip(min=1).astype(int)


def _mesh_grids(
    surfaces: np.ndarray, cells: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices [N, 3], faces [F, 3], and each vertex's surface [N]."""
    counts = (cells + 1).prod(axis=1)
    segments = np.repeat(np.arange(len(surfaces)), counts)
    rank = np.arange(len(segments)) - np.repeat(counts.cumsum() - counts, counts)
    cells = np.repeat(cells, counts, axis=0)
    steps = np.stack(np.divmod(rank, cells[:, 1] + 1), axis=1)

    first = np.flatnonzero((steps[:, 0] < cells[:, 0]) & (steps[:, 1] < cells[:, 1]))
    across = first + cells[first, 1] + 1
    faces = np.stack([first, across, across + 1, first, across + 1, first + 1], axis=1)

    # Edge vertices only slide along their edge, so outlines stay sharp.
    jitter = rng.uniform(-0.24, 0.24, size=steps.shape) * ((steps > 0) & (steps < cells))
    u, v = ((steps + jitter) / cells).T
    corner, edge_u, edge_v = (np.repeat(surfaces[:, k], counts, axis=0) for k in range(3))
    xyz = corner + u[:, None] * edge_u + v[:, None] * edge_v
    return xyz + rng.uniform(-0.002, 0.002, size=xyz.shape), faces.reshape(-1, 3), segments
