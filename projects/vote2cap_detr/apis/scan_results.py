"""A scan's result as JSON, in the file's own frame and units, and where it is written."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TypedDict

import numpy as np
from mmdet3d.structures import Det3DDataSample

from ..errors import InputError
from ..io.files import read_json
from ..ops.boxes import from_depth_boxes
from ..preparation.frame import Frame

FORMAT_VERSION = 1

_DECIMALS = 6


class CaptionedObject(TypedDict):
    label: str
    score: float
    caption: str  # empty if the model has no captioner
    center: list[float]
    size: list[float]
    corners: list[list[float]]


class FrameRecord(TypedDict):
    up: str
    units: str
    tilt_degrees: float
    turn_degrees: float
    origin: list[float]
    rotation: list[list[float]]


class CaptionedScan(TypedDict):
    format_version: int
    scan: str | None  # the file's absolute path; None for an array
    points: dict[str, int]
    frame: FrameRecord
    tiles: int
    objects: list[CaptionedObject]


def to_record(sample: Det3DDataSample, classes: Sequence[str]) -> CaptionedScan:
    frame: Frame = sample.frame
    found = sample.pred_instances_3d
    boxes = frame.to_file(from_depth_boxes(found.bboxes_3d).numpy())
    objects = [
        CaptionedObject(
            label=classes[label],
            score=round(found.scores_3d[index].item(), _DECIMALS),
            caption=found.captions[index] if "captions" in found else "",
            center=boxes.centers[index].round(_DECIMALS).tolist(),
            size=boxes.sizes[index].round(_DECIMALS).tolist(),
            corners=boxes.corners[index].round(_DECIMALS).tolist(),
        )
        for index, label in enumerate(found.labels_3d.tolist())
    ]
    return CaptionedScan(
        format_version=FORMAT_VERSION,
        scan=sample.source,
        points=asdict(sample.point_counts),
        frame=FrameRecord(
            up=frame.up,
            units=frame.units,
            tilt_degrees=round(float(np.degrees(frame.levelling.magnitude())), 2),
            turn_degrees=round(float(np.degrees(frame.turn)), 2) + 0.0,
            origin=frame.origin.tolist(),
            rotation=frame.rotation.tolist(),
        ),
        tiles=sample.num_tiles,
        objects=objects,
    )


def output_name(out_dir: Path, stem: str, source: str | None) -> str:
    """`stem`, `stem-2`, …: the first that is unused, or holds an earlier result of this file."""
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if _is_free(out_dir, name, source))


def _is_free(out_dir: Path, name: str, source: str | None) -> bool:
    if not any((out_dir / f"{name}.{kind}").exists() for kind in ("json", "html", "png")):
        return True
    try:
        earlier = read_json(out_dir / f"{name}.json")
    except InputError:
        return False
    return source is not None and isinstance(earlier, dict) and earlier.get("scan") == source
