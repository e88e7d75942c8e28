"""predictions.json: all that the metrics need from a model. docs/evaluation.md has the format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.registry import METRICS
from mmengine.logging import print_log

from ..io.files import write_json
from .base import ScanMetric
from .records import as_list, as_mapping, as_numbers, as_probabilities, faults_at
from .results import PredictedBoxes, ScanResult

FORMAT_VERSION = 1


@METRICS.register_module()
class PredictionWriter(ScanMetric):
    """Writes the predictions for every scan to `out_file`, and gives no score."""

    def __init__(self, out_file: str | Path, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.out_file = Path(out_file)

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        content = {
            "format_version": FORMAT_VERSION,
            "classes": list(self.classes),
            "scans": {scan.scan_id: _scan_record(scan) for scan in scans},
        }
        write_json(self.out_file, content)
        print_log(f"Wrote {self.out_file}", "current")
        return {}


def _scan_record(scan: ScanResult) -> dict[str, Any]:
    record: dict[str, Any] = {
        "objects": _detections_record(scan.objects),
        "proposals": _detections_record(scan.proposals),
    }
    if scan.layers:
        record["layers"] = [_detections_record(layer) for layer in scan.layers]
    return record


def _detections_record(detections: PredictedBoxes) -> dict[str, Any]:
    record = {
        "boxes": detections.boxes.tolist(),
        "scores": detections.objectness.tolist(),
        "class_probs": detections.class_probs.tolist(),
    }
    if detections.captions is not None:
        record["captions"] = list(detections.captions)
    return record


def parse_predictions(content: Mapping[str, Any], classes: Sequence[str]) -> list[ScanResult]:
    """The scans of a predictions.json, without ground truth. Call it within `faults_at`."""
    if (version := content["format_version"]) != FORMAT_VERSION:
        raise ValueError(f"has format version {version!r}, and this release reads {FORMAT_VERSION}")
    if content["classes"] != list(classes):
        raise ValueError(f"its classes are {content['classes']}, but the data's are {classes}")
    scans = []
    for scan_id, record in as_mapping(content["scans"], "`scans`").items():
        with faults_at(scan_id):
            found = as_mapping(record, "a scan")["objects"]
            parts = (
                found,
                record.get("proposals", found),
                *as_list(record.get("layers", []), "`layers`"),
            )
            objects, proposals, *layers = (_parse_detections(part, len(classes)) for part in parts)
        scans.append(ScanResult(scan_id, objects, proposals, layers))
    if len({len(scan.layers) for scan in scans}) > 1:
        raise ValueError("its scans differ in their number of `layers`")
    if len({scan.objects.captions is None for scan in scans if len(scan.objects)}) > 1:
        raise ValueError("only some of its scans have `captions`")
    return scans


def _parse_detections(content: object, num_classes: int) -> PredictedBoxes:
    record = as_mapping(content, "a set of predictions")
    count = len(as_list(record["boxes"], "`boxes`"))
    boxes = as_numbers(record["boxes"], "boxes", (count, 6)).astype(np.float32)
    if np.any(boxes[:, 3:] < 0):
        raise ValueError("a box has a negative size; `boxes` holds centres and sizes")
    if (captions := record.get("captions")) is not None:
        if [type(caption) for caption in as_list(captions, "`captions`")] != [str] * count:
            raise ValueError(f"`captions` needs a string for each of {count} predictions")
        if any(
            caption.split()[:1] == ["sos"] and caption.split()[-1] == "eos" for caption in captions
        ):
            raise ValueError("`captions` must be given without `sos` and `eos`")
    return PredictedBoxes(
        boxes,
        as_probabilities(record["scores"], "scores", (count,)),
        as_probabilities(record["class_probs"], "class_probs", (count, num_classes)),
        captions,
    )
