"""Dropping points that would mislead the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..io.scans import Scan

MIN_POINTS = 100

_BULK = (0.005, 0.995)
_PROBE_POINTS = 50_000
_VOXELS_ACROSS = 20
_HARMLESS_FLOATERS, _MAX_FLOATERS = 0.002, 0.15  # shares of the points


@dataclass(frozen=True)
class PointCounts:
    read: int
    non_finite: int
    repeated: int
    stray: int


def clean(scan: Scan) -> tuple[Scan, PointCounts]:
    """Keep the order, and the first of each repeated point."""
    keep = _in_all_columns(np.isfinite(scan.positions))
    if scan.colors is not None:
        keep &= _in_all_columns(np.isfinite(scan.colors))
    finite = _count(keep)
    keep[keep] = first_occurrences(scan.positions.compress(keep, axis=0))
    distinct = _count(keep)
    if distinct < MIN_POINTS:
        raise InputError(
            f"it has {distinct} usable points, and at least {MIN_POINTS} are needed. Of its "
            f"{len(scan):,}, {len(scan) - finite:,} lack a finite position or colour, and "
            f"{finite - distinct:,} are repeats."
        )
    # The model scales its boxes by the scan's extent, which one reflection far outside would set.
    for find_strays in (_floaters, _far_outside):
        keep[keep] = ~find_strays(scan.positions.compress(keep, axis=0))
    counts = PointCounts(len(scan), len(scan) - finite, finite - distinct, distinct - _count(keep))
    return (scan if keep.all() else scan[keep]), counts


def bulk_bounds(positions: np.ndarray) -> np.ndarray:
    """[2, 3]: the lowest and the highest corner of nearly all points."""
    return quantiles(positions[:: len(positions) // _PROBE_POINTS + 1], _BULK)


def quantiles(values: np.ndarray, shares: float | Sequence[float]) -> np.ndarray:
    """Along the first axis. Sorting is several times as fast as `np.quantile`."""
    return np.sort(values.T).T[np.rint(np.multiply(shares, len(values) - 1)).astype(np.intp)]


def extent_of(positions: np.ndarray) -> np.ndarray:
    """Of [N, axes]. numpy is several times as fast if it takes one axis at a time."""
    return np.array([np.ptp(axis) for axis in positions.T])


def one_per_voxel(positions: np.ndarray, size: float) -> np.ndarray:
    """A mask that evens out the density, as a laser scanner's is far higher nearby."""
    return _are_new(_voxels(positions, size))


def _far_outside(positions: np.ndarray) -> np.ndarray:
    low, high = bulk_bounds(positions)
    margin = np.maximum(high - low, (high - low).max() / 5) / 4
    return _outside(positions, low - margin, high + margin)


def _floaters(positions: np.ndarray) -> np.ndarray:
    """A mask of lone points around the scan, as splats and videos leave by the thousand."""
    probe = positions[:: len(positions) // _PROBE_POINTS + 1]
    size = np.ptp(quantiles(probe[::5], (0.1, 0.9)), axis=0).max() / _VOXELS_ACROSS
    if size == 0 or (lone := _are_lone(probe, size)).mean() > _MAX_FLOATERS:  # all of it is sparse
        return np.zeros(len(positions), bool)
    low, high = bulk_bounds(probe[::5][~lone[::5]])
    floaters = _outside(positions, low - 2 * size, high + 2 * size)
    # In wider voxels, the sparse far walls of a laser scan are not lone.
    floaters[floaters] = _are_lone(positions[floaters], 2 * size)
    return floaters & (floaters.mean() > _HARMLESS_FLOATERS)


def _outside(positions: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    sides = zip(positions.T, low, high, strict=True)
    return np.any([(axis < first) | (axis > last) for axis, first, last in sides], axis=0)


def _are_lone(positions: np.ndarray, size: float) -> np.ndarray:
    numbers = pd.factorize(_voxels(positions, size))[0]
    return np.bincount(numbers)[numbers] < 3


def _voxels(positions: np.ndarray, size: float) -> np.ndarray:
    x, y, z = np.floor(positions / size).clip(-(2**62), 2**62).astype(np.int64).T
    return x + (y << 21) + (z << 42)


def first_occurrences(rows: np.ndarray) -> np.ndarray:
    """A mask of the float64 rows that are new. Hashing is many times faster than sorting."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        bits = (column + 0.0).view(np.uint64)  # adding zero makes -0.0 equal 0.0
        hashes = pd.util.hash_array(hashes ^ bits)
    return _are_new(hashes)


def _are_new(keys: np.ndarray) -> np.ndarray:
    return ~pd.Series(keys, copy=False).duplicated().to_numpy()


def _in_all_columns(mask: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce(mask.T.copy())  # several times as fast as along the short rows


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))
