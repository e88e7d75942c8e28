"""From a scan as it was read to the points that the model takes."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..io.scans import Scan
from ..io.scans.colors import NEUTRAL_GRAY
from ..io.scans.normals import inward_normals
from .cleaning import PointCounts, clean, one_per_voxel
from .frame import Frame, find_frame
from .options import ScanOptions
from .tiles import Tile, cut_into_tiles

_DENSE_POINTS = 250_000
_TRAINING_SPACING = 0.02  # metres, about that of ScanNet's vertices


@dataclass(frozen=True)
class PreparedScan:
    room: np.ndarray  # float32 [N, 6]: xyz in the model's frame, rgb in 0..255
    tiles: list[Tile]
    samples: list[np.ndarray]  # per tile, float32 [num_points, 9]: xyz, rgb, normal
    frame: Frame
    counts: PointCounts


def prepare(scan: Scan, options: ScanOptions, num_points: int, needs_color: bool) -> PreparedScan:
    scan, counts = clean(scan)
    colors = _colors(scan, options, needs_color)
    frame = find_frame(scan, options)
    scan = frame.to_model(replace(scan, colors=colors))
    room = np.concatenate([scan.positions, colors], axis=1, dtype=np.float32)
    if len(scan) > _DENSE_POINTS:
        even = one_per_voxel(scan.positions, _TRAINING_SPACING)
        scan, room = scan[even], room[even]

    tiles, samples = cut_into_tiles(scan.positions), []
    for tile in tiles:
        part = scan[tile.rows]
        rows = sample_rows(len(part), num_points, options.seed, options.keep_order)
        normals = inward_normals(part.positions, rows, part.normals)
        samples.append(np.concatenate([room[tile.rows[rows]], normals], axis=1, dtype=np.float32))
    return PreparedScan(room, tiles, samples, frame, counts)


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
