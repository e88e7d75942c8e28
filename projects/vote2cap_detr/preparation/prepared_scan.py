"""From a scan as it was read to the points that the model takes."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..io.scans import Scan
from ..io.scans.colors import NEUTRAL_GRAY
from ..io.scans.normals import inward_normals
from .cleaning import PointCounts, clean, extent_of, one_per_voxel
from .finding import find_frame
from .frame import Frame
from .options import ScanOptions
from .size import POINT_SPACING
from .tiles import Tile, cut_into_tiles

_DENSE_POINTS = 250_000


@dataclass(frozen=True)
class Storey:
    points: np.ndarray  # float32 [N, 6]: xyz in the model's frame, rgb in 0..255
    tiles: list[Tile]
    samples: list[np.ndarray]  # per tile, float32 [num_points, 9]: xyz, rgb, normal


@dataclass(frozen=True)
class PreparedScan:
    storeys: list[Storey]  # from the lowest up
    frame: Frame
    counts: PointCounts
    size: np.ndarray  # [3], metres along the model's axes


def prepare(scan: Scan, options: ScanOptions, num_points: int, needs_color: bool) -> PreparedScan:
    scan, counts = clean(scan)
    scan = replace(scan, colors=_colors(scan, options, needs_color))
    frame = find_frame(scan, options)
    numbers, scan = frame.storeys(scan.positions), frame.to_model(scan)
    parts = [scan[numbers == n] for n in np.unique(numbers)] if numbers.any() else [scan]
    storeys = [_cut_and_sample(part, options, num_points) for part in parts]
    return PreparedScan(storeys, frame, counts, extent_of(scan.positions))


def _cut_and_sample(scan: Scan, options: ScanOptions, num_points: int) -> Storey:
    if len(scan) > _DENSE_POINTS:
        scan = scan[one_per_voxel(scan.positions, POINT_SPACING)]
    assert scan.colors is not None
    points = np.concatenate([scan.positions, scan.colors], axis=1, dtype=np.float32)
    tiles, samples = cut_into_tiles(scan.positions), []
    for tile in tiles:
        part = scan if len(tile.rows) == len(scan) else scan[tile.rows]
        rows = sample_rows(len(part), num_points, options.seed, options.keep_order)
        distinct = inward_normals(part.positions, rows[: len(part)], part.normals)
        normals = np.resize(distinct, (num_points, 3))  # repeated as the rows are
        chosen = points.take(tile.rows[rows], axis=0)
        samples.append(np.concatenate([chosen, normals], axis=1, dtype=np.float32))
    return Storey(points, tiles, samples)


def sample_rows(count: int, wanted: int, seed: int, keep_order: bool) -> np.ndarray:
    """Random rows, repeated only once all have been taken.

    They are shuffled because the ball query takes the first neighbours that it meets: in a sorted
    file, those all lie on one side.
    """
    rows = np.random.default_rng(seed).permutation(count)[:wanted]
    return np.resize(np.sort(rows) if keep_order else rows, wanted)


def _colors(scan: Scan, options: ScanOptions, needed: bool) -> np.ndarray:
    # Exporters fill colour fields that they have no use for with black, white or a grey.
    if scan.colors is not None and np.ptp(scan.colors) > 0:
        return scan.colors
    if needed and options.fill_color is None:
        raise InputError(
            "it has no colour, which this model needs. Export it with colours (a mesh with its "
            "textures beside it), or pass --fill-color and disregard the colours in the captions."
        )
    fill = NEUTRAL_GRAY if options.fill_color is None else options.fill_color
    return np.broadcast_to(np.array(fill, np.float32), scan.positions.shape)
