"""Giving a user's scan the multi-view features of its video frames."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io.scans import PointArray, scan_name
from ..multiview import Coverage, Frames, Projector, find_frames
from ..multiview.frames import holds_frames
from ..preparation.options import ScanOptions
from ..preparation.prepared_scan import PreparedScan
from .scan_inputs import Source


def frames_of(source: Source, options: ScanOptions, needed: bool) -> Frames | None:
    """The folder that `options` name holds the frames, or a folder of them for each scan."""
    if options.frames is None:
        if needed:
            raise InputError("this model needs multi-view features: name the scan's --frames DIR.")
        return None
    if not needed:
        raise InputError("this model takes no multi-view features, so leave out --frames.")
    root = Path(options.frames).expanduser()
    if isinstance(source, PointArray) or not root.is_dir():
        return find_frames(root, options.frame_step)
    words = scan_name(Path(source)).split("_")  # scene0000_00_vh_clean_2 is scene0000_00
    own = (root / "_".join(words[:count]) for count in range(len(words), 0, -1))
    if folder := next(filter(holds_frames, (*own, root)), None):
        return find_frames(folder, options.frame_step)
    raise InputError(f"{root}: holds neither frames, nor a folder of frames named after {source}.")


def with_features(
    scan: PreparedScan, frames: Frames, projector: Projector, show_progress: bool
) -> tuple[PreparedScan, Coverage]:
    """Each sample's points get their features as further columns."""
    samples = [sample for storey in scan.storeys for sample in storey.samples]
    points = np.concatenate(samples)
    positions = scan.frame.positions_in_file(points[:, :3])
    features, coverage = projector.project(
        frames, positions, points[:, 3:6], scan.frame.scale, show_progress
    )
    widened = map(np.hstack, zip(samples, np.split(features, len(samples)), strict=True))
    storeys = [replace(s, samples=[next(widened) for _ in s.samples]) for s in scan.storeys]
    return replace(scan, storeys=storeys), coverage
