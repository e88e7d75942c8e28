"""Finding a room's floor and walls, from the positions of its points in metres."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ..io.scans.normals import surface_normals
from .cleaning import one_per_voxel

_VOXEL = 0.06
_MAX_POINTS = 100_000
_CONES = np.cos(np.radians([15, 10, 10, 10]))
_PARALLEL, _SQUARE = np.cos(np.radians([10, 80]))
_LEVEL = np.cos(np.radians(20))
_PLAN_CELL = 0.25
_HEIGHT_STEP = 0.05
_USUAL_HEIGHT = 3.5
# Where the evidence is even, z is up rather than x or y, and an axis points up rather than down.
_PRIOR = 0.1


@dataclass(frozen=True)
class Floor:
    """The best floor there is if a given axis is up. Shares are of the plan seen from above."""

    up: str
    normal: np.ndarray  # [3], pointing up
    cover: float  # the share that shows floor
    under: float  # the share of all points that lie under it
    furnished: float  # how much more is taken at table height than at head height
    enclosed: float  # walls face other walls, often from afar, but a ceiling is low or missing

    @property
    def plausible(self) -> bool:
        return self.cover > 0.15 and self.under < 0.25

    @property
    def upright(self) -> float:
        """Tells a floor from a ceiling."""
        # Upside down, table tops pass for a floor, and the floor for a room full of furniture.
        furnished = self.furnished if self.under < 0.05 else min(self.furnished, 0.3)
        return furnished - 3 * self.under + _PRIOR * (self.up[0] != "-")

    @property
    def score(self) -> float:
        """Tells a floor from a wall."""
        return self.upright + self.cover - self.enclosed + _PRIOR * (self.up[-1] == "z")


class Surfaces:
    """Evenly spread points of a scan, with their normals."""

    def __init__(self, positions: np.ndarray) -> None:
        even = positions[one_per_voxel(positions, _VOXEL)]
        self.positions = even[:: len(even) // _MAX_POINTS + 1]
        self.normals = surface_normals(even, self.positions)

    def floors(self) -> dict[str, Floor]:
        """A candidate for each way up."""
        floors, axes = {}, self._room_axes()
        for index, name in enumerate("xyz"):
            normal = self._common_normal(axes[index])
            plan = np.floor(np.delete(axes, index, axis=0) @ self.positions.T / _PLAN_CELL)
            cells = pd.factorize(plan[0] + 1j * plan[1])[0]
            floors[name] = self._floor(name, normal, cells)
            floors[f"-{name}"] = self._floor(f"-{name}", -normal, cells)
        return floors

    def wall_angle(self, rotation: np.ndarray) -> float:
        """Within ±π/4: how far the walls are turned about z, once the scan is rotated upright."""
        x, y, z = rotation @ self.normals.T
        # Four times the angle is the same for all four walls of a room.
        walls = np.exp(4j * np.arctan2(y, x)[abs(z) < 0.3])
        if len(walls) < 0.02 * len(z):
            return 0.0
        angle = np.angle(walls.sum())
        for cone in np.radians([20, 10, 10]):
            angle = np.angle(walls[abs(np.angle(walls / np.exp(1j * angle))) < 4 * cone].sum())
        return float(angle / 4)

    def _room_axes(self) -> np.ndarray:
        """[3, 3]: the square directions that most surfaces face, nearest to x, y and z in turn."""
        probe = self.normals[:: len(self.normals) // 4000 + 1]
        candidates = np.concatenate([np.eye(3), probe[::10]])
        cosines = abs(candidates @ probe.T)
        facing, square = (cosines > _PARALLEL).sum(axis=1), (cosines < _SQUARE).sum(axis=1)
        first = self._common_normal(candidates[(2 * facing + square).argmax()])
        slant = abs(candidates @ first)
        second = candidates[np.where(slant < _SQUARE, facing, -slant).argmax()]
        third = np.cross(first, second) / np.linalg.norm(np.cross(first, second))
        axes = np.stack([first, np.cross(third, first), third])
        axes = axes[linear_sum_assignment(abs(axes.T), maximize=True)[1]]
        return axes * np.copysign(1, axes.diagonal())[:, None]

    def _common_normal(self, direction: np.ndarray) -> np.ndarray:
        for cone in _CONES:
            cosines = self.normals @ direction
            total = (np.sign(cosines) * (abs(cosines) > cone)) @ self.normals
            if total.any():
                direction = total / np.linalg.norm(total)
        return direction

    def _floor(self, up: str, normal: np.ndarray, cells: np.ndarray) -> Floor:
        """`cells` numbers each point's cell of the plan, from 0 and without gaps."""
        heights = self.positions @ normal
        level = abs(self.normals @ normal) > _LEVEL
        heights -= _lowest_large_layer(heights[level]) if level.any() else heights.min()
        plan_size = cells.max() + 1

        def share(points: np.ndarray) -> float:
            return np.count_nonzero(np.bincount(cells[points])) / plan_size

        too_tall = max(float(np.percentile(heights, 99.5)) - _USUAL_HEIGHT, 0)
        return Floor(
            up,
            normal,
            cover=share(level & (abs(heights) < 0.12)),
            under=float(np.mean(heights < -0.2)),
            furnished=share(abs(heights - 0.65) < 0.35) - share(abs(heights - 1.65) < 0.35),
            enclosed=0.3 * share(heights > 2) + 0.2 * too_tall,
        )


def likeliest(floors: dict[str, Floor]) -> Floor:
    upright = (max(floors[a], floors[f"-{a}"], key=lambda floor: floor.upright) for a in "xyz")
    return max(upright, key=lambda floor: floor.score)


def _lowest_large_layer(heights: np.ndarray) -> float:
    steps = ((heights - heights.min()) / _HEIGHT_STEP).astype(int)
    layers = np.convolve(np.bincount(steps), [1, 1, 1])[1:-1]
    first = np.argmax(layers >= 0.4 * layers.max())
    return heights.min() + (first + np.argmax(layers[first : first + 4]) + 0.5) * _HEIGHT_STEP
