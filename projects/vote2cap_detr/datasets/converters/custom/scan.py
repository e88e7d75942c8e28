"""A scan in any format, units and orientation that `caption` takes, with the user's boxes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from ....errors import InputError
from ....io.scans import Scan, read_scan, scan_files
from ....io.scans.colors import NEUTRAL_GRAY
from ....io.scans.normals import inward_normals
from ....preparation.cleaning import bulk_bounds, clean
from ....preparation.finding import find_frame
from ....preparation.frame import Frame
from ....preparation.options import ScanOptions
from ...prepared import ObjectRecord
from ..source import POINTS_PER_SCAN, Sampling, SourceScan
from .boxes import BoxArrays, DrawnBox
from .fit import MAX_BOXES, Fit, measure_fit
from .labels import AngleUnit
from .misreadings import OTHER_ANGLE_UNIT, misreadings
from .standing import aligned_frame, rival_up, tightest_frame, tilt_between

_NEAR_ORIGIN = 200  # metres; float32 then has steps of 0.02 mm
_BOX_MARGIN = 0.01  # metres; boxes are drawn to touch the surfaces that they hold


class Notes(TypedDict):
    up: str
    scale: float  # metres per unit of the file
    moved: bool
    aligned: bool
    tilt: float  # degrees, as it is stored
    rival_up: str | None
    size: list[float]  # metres
    object_size: float | None  # the median of the boxes' longest sides
    grey: bool
    fit: Fit  # a plain list, once it has been through JSON


@dataclass(frozen=True)
class CustomScan:
    scan_id: str
    path: Path
    boxes: list[DrawnBox] | None  # None if unlabelled
    unit: AngleUnit
    options: ScanOptions
    revision: int = 2  # is in the fingerprint; raise it when the stored scan or its notes change

    @property
    def files(self) -> list[Path]:
        return scan_files(self.path)

    def object_ids(self) -> set[int] | None:
        return None if self.boxes is None else {box.object_id for box in self.boxes}

    def read(self) -> SourceScan:
        scan, upright, aligned = self._stood_up()
        drawn = self.boxes or []
        boxes = BoxArrays.of(drawn, upright, self.unit.degrees)
        rival = rival_up(scan, self.options, upright, boxes)
        frame = tightest_frame(upright, aligned, boxes)
        if frame is upright and np.abs(scan.positions).max() * frame.scale <= _NEAR_ORIGIN:
            frame = replace(frame, origin=np.zeros(3))
        scan = frame.to_model(scan)

        rows = Sampling(self.options.seed).rows(len(scan), self.scan_id)
        normals = inward_normals(scan.positions, rows, scan.normals)
        colors = np.tile(NEUTRAL_GRAY, (len(rows), 1)) if scan.colors is None else scan.colors[rows]
        points = np.hstack([scan.positions[rows], colors, normals], dtype=np.float32)

        placed = boxes.to_model(frame).tolist()
        objects = [
            ObjectRecord(object_id=item.object_id, label=item.label, box=box, descriptions=[])
            for item, box in zip(drawn, placed, strict=True)
        ]
        notes = Notes(
            up=frame.up,
            scale=frame.scale,
            moved=bool(frame.origin.any()),
            aligned=not np.array_equal(frame.rotation, upright.rotation),
            tilt=tilt_between(frame, aligned),
            rival_up=rival,
            size=np.ptp(bulk_bounds(scan.positions), axis=0).tolist(),
            object_size=float(np.median([max(box[3:]) for box in placed])) if placed else None,
            grey=scan.colors is None,
            fit=self._fit(points[:, :3], drawn[:: len(drawn) // MAX_BOXES + 1], frame),
        )
        instances = instances_from_boxes(points[:, :3], objects)
        return SourceScan(points, instances, objects, self.boxes is not None, dict(notes))

    def _stood_up(self) -> tuple[Scan, Frame, Frame]:
        """The scan as it is filed, its upright frame, and that frame aligned."""
        scan = read_scan(self.path, POINTS_PER_SCAN)
        try:
            scan, _ = clean(scan)
            upright = find_frame(scan, self.options)
            return scan, upright, aligned_frame(scan, upright)
        except InputError as error:
            raise InputError(f"{self.path}: {error}{self._advice(str(error))}") from error

    def _advice(self, refusal: str) -> str:
        if "--units" not in refusal and "--up" not in refusal:
            return ""
        advice = " A flag holds for all scans: if this one differs, save it like the others."
        if "--units" in refusal and not self.options.gives_scale:
            advice += " If it is in metres after all, pass --units m."
        return advice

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
