"""Dropping points that would mislead the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..io.scans import Scan

MIN_POINTS = 100

_BULK_PERCENTILES = (0.5, 99.5)
_PROBE_POINTS = 200_000


@dataclass(frozen=True)
class PointCounts:
    read: int
    non_finite: int
    repeated: int
    stray: int


def clean(scan: Scan) -> tuple[Scan, PointCounts]:
    """Keep the order, and the first of each repeated point."""
    keep = np.isfinite(scan.positions).all(axis=1)
    if scan.colors is not None:
        keep &= np.isfinite(scan.colors).all(axis=1)
    finite = _count(keep)
    keep[keep] = first_occurrences(scan.positions[keep])
    distinct = _count(keep)
    if distinct < MIN_POINTS:
        raise InputError(
            f"it has {distinct} usable points, and at least {MIN_POINTS} are needed. Of its "
            f"{len(scan):,}, {len(scan) - finite:,} lack a finite position or colour, and "
            f"{finite - distinct:,} are repeats."
        )
    # The model scales its boxes by the scan's extent, which one reflection far outside would set.
    low, high = bulk_bounds(scan.positions[keep])
    margin = np.maximum(high - low, (high - low).max() / 5) / 4
    keep &= ((scan.positions >= low - margin) & (scan.positions <= high + margin)).all(axis=1)
    counts = PointCounts(len(scan), len(scan) - finite, finite - distinct, distinct - _count(keep))
    return (scan if keep.all() else scan[keep]), counts


def bulk_bounds(positions: np.ndarray) -> np.ndarray:
    """[2, 3]: the lowest and the highest corner of nearly all points."""
    probe = positions[:: len(positions) // _PROBE_POINTS + 1]
    return np.percentile(probe, _BULK_PERCENTILES, axis=0)


def extent_of(positions: np.ndarray) -> np.ndarray:
    """Of [N, axes]. numpy is several times as fast if it takes one axis at a time."""
    return np.array([np.ptp(axis) for axis in positions.T])


def one_per_voxel(positions: np.ndarray, size: float) -> np.ndarray:
    """A mask that evens out the density, as a laser scanner's is far higher nearby."""
    voxels = np.floor(positions / size).astype(np.int64) @ (1, 2**21, 2**42)
    return ~pd.Index(voxels).duplicated()


def first_occurrences(rows: np.ndarray) -> np.ndarray:
    """A mask of the float64 rows that are new. Hashing is many times faster than sorting."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        bits = (column + 0.0).view(np.uint64)  # adding zero makes -0.0 equal 0.0
        hashes = pd.util.hash_array(hashes ^ bits)
    return ~pd.Index(hashes).duplicated()


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))
