"""Which ways a scan's surfaces face. Lengths are in metres."""

from dataclasses import dataclass, replace

import numpy as np

from ..io.scans import Scan
from ..io.scans.normals import surface_normals
from .cleaning import one_per_voxel

PROBE_SPACING = 0.12

_MAX_PROBES = 100_000


@dataclass(frozen=True)
class Surfaces:
    """Evenly spread points of a scan, so that counting them measures area."""

    positions: np.ndarray  # [N, 3]
    normals: np.ndarray  # [N, 3]: fitted, of either sign
    seen_sides: np.ndarray | None  # [N, 3]: the file's normals, facing into the room
    brightness: np.ndarray | None  # [N], in 0..255
    scale: float = 1.0  # metres per unit of the file

    @classmethod
    def of(cls, scan: Scan, origin: np.ndarray, scale: float) -> "Surfaces":
        positions = (scan.positions - origin) * scale
        rows = np.flatnonzero(one_per_voxel(positions, PROBE_SPACING / 2))
        even = positions[rows]
        rows = rows[one_per_voxel(even, PROBE_SPACING)]
        rows = rows[:: len(rows) // _MAX_PROBES + 1]
        probes = positions[rows]
        return cls(
            probes,
            surface_normals(even, probes),
            None if scan.normals is None else _facing_inwards(probes, scan.normals[rows]),
            None if scan.colors is None else scan.colors[rows].mean(axis=1),
            scale,
        )

    def scaled(self, factor: float) -> "Surfaces":
        return replace(self, positions=self.positions * factor, scale=self.scale * factor)

    def turned(self, rotation: np.ndarray) -> "Surfaces":
        sides = None if self.seen_sides is None else self.seen_sides @ rotation.T
        # This way round, each axis lies together in memory.
        positions, normals = (rotation @ self.positions.T).T, (rotation @ self.normals.T).T
        return replace(self, positions=positions, normals=normals, seen_sides=sides)

    def wall_angle(self) -> float:
        """Within ±π/4: how far the walls are turned about z, which is up."""
        x, y, z = self.normals.T
        # Four times the angle is the same for all four walls of a room.
        walls = np.exp(4j * np.arctan2(y, x)[abs(z) < 0.3])
        if len(walls) < 0.02 * len(z):
            return 0.0
        angle = np.angle(walls.sum())
        for cone in np.radians([20, 10, 10]):
            angle = np.angle(walls[abs(np.angle(walls / np.exp(1j * angle))) < 4 * cone].sum())
        return float(angle / 4)


def _facing_inwards(positions: np.ndarray, normals: np.ndarray) -> np.ndarray | None:
    """None if they face in and out alike, and so were never given a side."""
    normals = np.nan_to_num(normals, posinf=0, neginf=0)
    inward = np.sign(np.vecdot(normals, positions.mean(axis=0) - positions)).mean()
    return normals * np.sign(inward) if abs(inward) > 0.3 else None
