"""A scan's result as JSON, in the file's own frame and units."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TypedDict

import numpy as np
from mmdet3d.structures import Det3DDataSample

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
    storey: int  # from 1


class FrameRecord(TypedDict):
    up: str
    units: str | None  # None if the scale is not that of a unit
    scale: float
    tilt_degrees: float
    turn_degrees: float
    origin: list[float]
    rotation: list[list[float]]


class CaptionedScan(TypedDict):
    format_version: int
    scan: str | None  # the file's absolute path; None for an array
    fingerprint: str | None  # of all that decides the files that were written
    points: dict[str, int]
    frame: FrameRecord
    size_metres: list[float]
    storeys: int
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
            storey=int(found.storeys[index]) + 1,
        )
        for index, label in enumerate(found.labels_3d.tolist())
    ]
    return CaptionedScan(
        format_version=FORMAT_VERSION,
        scan=sample.source,
        fingerprint=sample.fingerprint,
        points=asdict(sample.point_counts),
        frame=FrameRecord(
            up=frame.up,
            units=frame.units,
            scale=frame.scale,
            tilt_degrees=round(float(np.degrees(frame.levelling.magnitude())), 2),
            turn_degrees=round(float(np.degrees(frame.turn)), 2) + 0.0,
            origin=frame.origin.tolist(),
            rotation=frame.rotation.tolist(),
        ),
        size_metres=sample.size.round(2).tolist(),
        storeys=sample.num_storeys,
        tiles=sample.num_tiles,
        objects=objects,
    )
