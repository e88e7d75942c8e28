"""A scan stood up one way, and how much it then looks like a room. Lengths are in metres."""

from functools import cached_property

import numpy as np
import pandas as pd

from .axes import common_normals
from .cleaning import quantiles
from .storeys import SLAB, floor_heights, storey_of
from .surfaces import PROBE_SPACING, Surfaces

_LEVEL, _UPRIGHT = np.cos(np.radians([20, 80]))
_FLOOR_CONES = np.cos(np.radians([15, 10, 10, 10]))
_PLAN_CELL = 0.25
_SHELL = 0.15  # the thickness of floor and ceiling
_FURNITURE_HEIGHT = 1.1
_FEW_POINTS = 30  # added to counts that are divided by, so that little says little


class Stance:
    """Surfaces turned by `rotation`, which brings z up and the walls along x and y."""

    def __init__(self, surfaces: Surfaces, rotation: np.ndarray) -> None:
        self.rotation = rotation
        self.surfaces = surfaces.turned(rotation)
        x, y, z = self.surfaces.positions.T
        self._level = abs(self.surfaces.normals[:, 2]) > _LEVEL
        self._square = abs(self.surfaces.normals).max(axis=1) > _LEVEL
        self._columns, self._rows = (((v - v.min()) / _PLAN_CELL).astype(np.intp) for v in (x, y))
        cells = pd.factorize(self._columns * (self._rows.max() + 1) + self._rows)[0]

        self.floors = floor_heights(z, self._level, cells)
        self._storeys = storey_of(z, self.floors)
        self._cells = pd.factorize(cells * len(self.floors) + self._storeys)[0]
        self._heights = z - self.floors[self._storeys]
        self.storey_heights = np.array(
            [quantiles(self._heights[self._storeys == n], 0.995) for n in range(len(self.floors))]
        )
        self._depths = self.storey_heights[self._storeys] - self._heights
        self._between = (self._heights > _SHELL) & (self._depths > _SHELL)

    @property
    def height(self) -> float:
        """From the lowest floor to the top."""
        return self.floors[-1] + self.storey_heights[-1] - self.floors[0]

    @property
    def area(self) -> float:
        return len(self._heights) * PROBE_SPACING**2

    def floor_normal(self) -> np.ndarray:
        """In the file's axes. Table tops are as level as the floor, but a ceiling may slope."""
        low, normal = self.surfaces.normals[self._heights < _FURNITURE_HEIGHT], np.eye(3)[2]
        for cone in _FLOOR_CONES:
            normal = common_normals(normal, low, cone)
            normal /= np.linalg.norm(normal)
        return normal @ self.rotation

    @cached_property
    def floor_cover(self) -> float:
        return self._share(self._level & (abs(self._heights) < SLAB))

    @property
    def has_floor(self) -> bool:
        """A shapeless cloud has level spots too, but few of its surfaces are square."""
        return bool(self.floor_cover >= 0.1 and self._square.mean() > 0.3)

    @property
    def ceiling_cover(self) -> float:
        return self._share(self._level & (self._depths < _SHELL) & (self._heights > 2 * SLAB))

    @property
    def table_area(self) -> float:
        return _area(self._tables)

    @property
    def is_bare(self) -> bool:
        return _area(self._between & (self._level | (self._walls_near == 0))) < 0.3

    @cached_property
    def score(self) -> float:
        """Log odds against another stance of the same surfaces. The manual tells how it was set."""
        return self._shell() + self._furniture() + self._looks()

    def _shell(self) -> float:
        """A floor with nothing under it, walls of a usual height, and a ceiling or open sky."""
        roofed = self._share(self._level & (self._heights >= _FURNITURE_HEIGHT))
        tallest = self.storey_heights.max()
        return (
            2.5 * self.floor_cover
            - 2 * np.sqrt(self._share(self._heights < -SLAB))
            + 3 * self.ceiling_cover
            + 8.5 * max(self.floor_cover - roofed, 0)
            + 4.5 * self._share(self._heights > 2)
            - 11 * np.mean(self._depths < 2 * _SHELL)
            - 10 * np.log(max(tallest / 2.7, 1))
            - 8.5 * np.log(np.clip(2.3 / max(tallest, SLAB), 1, 1.5))
        )

    def _furniture(self) -> float:
        """It rests on the floor, leaves room for heads, and is turned about the vertical only."""
        normals, low = abs(self.surfaces.normals), self._heights < _FURNITURE_HEIGHT
        free_standing = self._between & ~self._level & (self._walls_near == 0)
        # Fitted normals are askew in the room's own corners too, which run every way.
        turned = ~self._square & (normals[:, 2] < _UPRIGHT) & (self._walls_near < 2)
        return (
            1.5 * np.log1p(_area(self._tables & self._between))
            + 2.5 * np.log1p(_area(free_standing & low))
            + 3 * _majority(low[free_standing])
            - 5.5 * self._share(self._between & (abs(self._heights - 1.65) < 0.35))
            + 6.5 * np.log1p(_area(~self._square & self._between))
            + 9 * np.log1p(_varied_area(self.surfaces.normals[turned]))
        )

    def _looks(self) -> float:
        """Rooms get brighter upwards, and scanners see the tops of things more than undersides."""
        score, surfaces = 0.0, self.surfaces
        if surfaces.brightness is not None:
            walls = self._square & ~self._level
            score += 5 * _brightening(surfaces.brightness, self._heights)
            score += 3 * _brightening(surfaces.brightness[walls], self._heights[walls])
        if surfaces.seen_sides is not None:
            score += 1.5 * _majority(surfaces.seen_sides[self._level & self._between, 2] > 0)
        return score

    def _share(self, points: np.ndarray) -> float:
        """How much of the plan these points take, all storeys together."""
        return np.count_nonzero(np.bincount(self._cells[points])) / (self._cells.max() + 1)

    @property
    def _tables(self) -> np.ndarray:
        return self._level & (self._heights > 0.62) & (self._heights < 1)

    @cached_property
    def _walls_near(self) -> np.ndarray:
        """1 at an end of a row or a column of the plan, 2 at an end of both, and otherwise 0."""
        x, y, _ = self.surfaces.positions.T
        count = np.zeros(len(x), np.intp)
        for along, across in ((x, self._rows), (y, self._columns)):
            lines = across * len(self.floors) + self._storeys
            first, last = np.full(lines.max() + 1, np.inf), np.full(lines.max() + 1, -np.inf)
            np.minimum.at(first, lines, along)
            np.maximum.at(last, lines, along)
            count += (along <= first[lines] + _PLAN_CELL) | (along >= last[lines] - _PLAN_CELL)
        return count


def _area(points: np.ndarray) -> float:
    return np.count_nonzero(points) * PROBE_SPACING**2


def _varied_area(normals: np.ndarray) -> float:
    """Of upright surfaces, less any large plane: seen along its ridge, a roof is one."""
    angles = np.degrees(np.arctan2(normals[:, 1], normals[:, 0])) % 180
    counts = np.bincount((angles // 10).astype(np.intp), minlength=18)
    return counts.clip(max=2 * quantiles(counts, 0.7) + _FEW_POINTS).sum() * PROBE_SPACING**2


def _majority(votes: np.ndarray) -> float:
    """From -1 if all are false to 1 if all are true."""
    return (2 * np.count_nonzero(votes) - len(votes)) / (len(votes) + _FEW_POINTS)


def _brightening(brightness: np.ndarray, heights: np.ndarray) -> float:
    """Their correlation, which faint shading does not reach."""
    if len(heights) < _FEW_POINTS:
        return 0
    moments = np.cov(brightness, heights)
    return moments[0, 1] / np.sqrt((moments[0, 0] + 5**2) * (moments[1, 1] + 0.1**2))
