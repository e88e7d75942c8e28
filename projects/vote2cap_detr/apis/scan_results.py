"""A scan's result as JSON, in the file's own frame and units."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NotRequired, TypedDict

import numpy as np
from mmdet3d.structures import Det3DDataSample

from ..ops.boxes import from_depth_boxes
from ..preparation.frame import Frame, PlacedBoxes
from .ranking import match_probabilities

FORMAT_VERSION = 1

_DECIMALS = 6


class AlternativeRecord(TypedDict):
    caption: str
    probability: float
    word_probability: float


class CaptionedObject(TypedDict):
    label: str
    score: float
    caption: str  # empty if the model has no captioner
    center: list[float]
    size: list[float]
    corners: list[list[float]]
    storey: int  # from 1
    query_iou: NotRequired[float]  # of a given box
    alternatives: NotRequired[list[AlternativeRecord]]


class Ranking(TypedDict):
    sentence: str
    ignored_words: list[str]
    objects: list[int]  # indices, best first
    probabilities: list[float]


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
    rankings: NotRequired[list[Ranking]]
    coverage: NotRequired[dict[str, float]]  # by video frames


def placed_boxes(sample: Det3DDataSample) -> PlacedBoxes:
    if "placed_boxes" in sample:  # as the user gave them
        return sample.placed_boxes
    return sample.frame.to_file(from_depth_boxes(sample.pred_instances_3d.bboxes_3d).numpy())


def to_record(sample: Det3DDataSample, classes: Sequence[str]) -> CaptionedScan:
    frame: Frame = sample.frame
    found, boxes = sample.pred_instances_3d, placed_boxes(sample)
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
    for index, item in enumerate(objects):
        if "query_ious" in found:
            item["query_iou"] = round(found.query_ious[index].item(), _DECIMALS)
        if "alternatives" in found:
            item["alternatives"] = [each._asdict() for each in found.alternatives[index]]
    record = CaptionedScan(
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
    if coverage := sample.get("coverage"):
        record["coverage"] = asdict(coverage)
    if "sentence_fits" in found:
        ranked = match_probabilities(found).T.sort(descending=True, stable=True)
        record["rankings"] = [
            Ranking(
                sentence=search.sentence,
                ignored_words=list(search.ignored),
                objects=order.tolist(),
                probabilities=probabilities.tolist(),
            )
            for search, probabilities, order in zip(sample.searches, *ranked, strict=True)
        ]
    return record
