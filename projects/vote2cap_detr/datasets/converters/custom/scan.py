"""A scan in any format, units and orientation that `caption` takes, with the user's boxes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from ....errors import InputError
from ....io.scans import Scan, read_scan, scan_files
from ....io.scans.colors import NEUTRAL_GRAY
from ....io.scans.normals import inward_normals
from ....preparation.cleaning import clean
from ....preparation.finding import find_frame
from ....preparation.frame import Frame
from ....preparation.options import ScanOptions
from ...prepared import ObjectRecord
from ..source import POINTS_PER_SCAN, Sampling, SourceScan
from .boxes import BoxArrays, DrawnBox
from .fit import MAX_BOXES, Fit, measure_fit
from .labels import AngleUnit
from .misreadings import OTHER_ANGLE_UNIT, misreadings

_NEAR_ORIGIN = 200  # metres; float32 then has steps of 0.02 mm
_BOX_MARGIN = 0.01  # metres; boxes are drawn to touch the surfaces that they hold


class Notes(TypedDict):
    up: str
    scale: float  # metres per unit of the file
    moved: bool
    size: list[float]  # metres
    grey: bool
    fit: Fit  # a plain list, once it has been through JSON


@dataclass(frozen=True)
class CustomScan:
    scan_id: str
    path: Path
    boxes: list[DrawnBox] | None  # None if unlabelled
    unit: AngleUnit
    options: ScanOptions

    @property
    def files(self) -> list[Path]:
        return scan_files(self.path)

    def object_ids(self) -> set[int] | None:
        return None if self.boxes is None else {box.object_id for box in self.boxes}

    def read(self) -> SourceScan:
        scan, frame = self._upright()
        rows = Sampling(self.options.seed).rows(len(scan), self.scan_id)
        normals = inward_normals(scan.positions, rows, scan.normals)
        colors = np.tile(NEUTRAL_GRAY, (len(rows), 1)) if scan.colors is None else scan.colors[rows]
        points = np.hstack([scan.positions[rows], colors, normals], dtype=np.float32)

        drawn = self.boxes or []
        placed = BoxArrays.of(drawn, frame, self.unit.degrees).to_model(frame).tolist()
        objects = [
            ObjectRecord(object_id=item.object_id, label=item.label, box=box, descriptions=[])
            for item, box in zip(drawn, placed, strict=True)
        ]
        notes = Notes(
            up=frame.up,
            scale=frame.scale,
            moved=bool(frame.origin.any()),
            size=np.ptp(points[:, :3], axis=0).tolist(),
            grey=scan.colors is None,
            fit=self._fit(points[:, :3], drawn[:: len(drawn) // MAX_BOXES + 1], frame),
        )
        instances = instances_from_boxes(points[:, :3], objects)
        return SourceScan(points, instances, objects, self.boxes is not None, dict(notes))

    def _upright(self) -> tuple[Scan, Frame]:
        scan = read_scan(self.path, POINTS_PER_SCAN)
        try:
            scan, _ = clean(scan)
            frame = find_frame(scan, self.options)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        if np.abs(scan.positions).max() * frame.scale <= _NEAR_ORIGIN:
            frame = replace(frame, origin=np.zeros(3))
        return frame.to_model(scan), frame

    def _fit(self, xyz: np.ndarray, drawn: list[DrawnBox], frame: Frame) -> Fit:
        boxes = BoxArrays.of(drawn, frame, self.unit.degrees)
        others = dict(misreadings(boxes))
        if self.unit.guessed:
            others[OTHER_ANGLE_UNIT] = BoxArrays.of(drawn, frame, not self.unit.degrees)
        placed = ((cause, other.to_model(frame)) for cause, other in others.items())
        return measure_fit(xyz, boxes.to_model(frame), placed)


def instances_from_boxes(xyz: np.ndarray, objects: list[ObjectRecord]) -> np.ndarray:
    """[N]: 1 + the id of the smallest box around each point [N, 3], or 0."""
    instances, columns = np.zeros(len(xyz), int), np.ascontiguousarray(xyz.T)
    for item in sorted(objects, key=lambda item: -np.prod(item["box"][3:])):
        centre, size = np.reshape(item["box"], (2, 3, 1))
        inside = (np.abs(columns - centre) <= size / 2 + _BOX_MARGIN).all(axis=0)
        instances[inside] = item["object_id"] + 1
    return instances
