"""A scan in any format that `read_scan` reads, with boxes that the user drew."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...io.scans import read_scan
from ...io.scans.colors import NEUTRAL_GRAY
from ...io.scans.normals import inward_normals
from ..prepared import ObjectRecord
from .source import POINTS_PER_SCAN, Sampling, SourceScan

_MAX_COORDINATE = 200  # metres; more suggests another unit, or a map frame too big for float32
_BOX_MARGIN = 0.01  # metres; boxes are drawn to touch the surfaces that they hold


@dataclass(frozen=True)
class CustomScan:
    scan_id: str
    path: Path
    objects: list[ObjectRecord] | None  # None if unlabelled
    seed: int

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def object_ids(self) -> set[int] | None:
        return None if self.objects is None else {item["object_id"] for item in self.objects}

    def read(self) -> SourceScan:
        points, objects = self._points(), self.objects or []
        instances = instances_from_boxes(points[:, :3], objects)
        if 2 * np.count_nonzero(np.unique(instances)) < len(objects):
            raise InputError(
                f"{self.path}: most of its boxes hold no point. Give the boxes as centre and "
                "size, in the scan's own frame."
            )
        return SourceScan(points, instances, objects, labelled=self.objects is not None)

    def _points(self) -> np.ndarray:
        scan = read_scan(self.path, POINTS_PER_SCAN)
        scan = scan[np.isfinite(scan.positions).all(axis=1)]
        if not len(scan):
            raise InputError(f"{self.path}: has no finite points.")
        if scan.up not in (None, "z"):
            raise InputError(f"{self.path}: this format has {scan.up} up. Export a PLY with z up.")
        if (reach := np.abs(scan.positions).max(initial=0)) > _MAX_COORDINATE:
            raise InputError(
                f"{self.path}: a coordinate reaches {reach:,.0f}. Scans and boxes must be in "
                f"metres, within {_MAX_COORDINATE} m of the origin."
            )
        rows = Sampling(self.seed).rows(len(scan), self.scan_id)
        normals = inward_normals(scan.positions, rows, scan.normals)
        if scan.colors is None:
            print(f"{self.path}: has no colour, so its points are grey.")
        colors = np.tile(NEUTRAL_GRAY, (len(rows), 1)) if scan.colors is None else scan.colors[rows]
        return np.hstack([scan.positions[rows], colors, normals], dtype=np.float32)


def instances_from_boxes(xyz: np.ndarray, objects: list[ObjectRecord]) -> np.ndarray:
    """[N]: 1 + the id of the smallest box around each point [N, 3], or 0."""
    instances, columns = np.zeros(len(xyz), int), np.ascontiguousarray(xyz.T)
    for item in sorted(objects, key=lambda item: -np.prod(item["box"][3:])):
        centre, size = np.reshape(item["box"], (2, 3, 1))
        inside = (np.abs(columns - centre) <= size / 2 + _BOX_MARGIN).all(axis=0)
        instances[inside] = item["object_id"] + 1
    return instances
