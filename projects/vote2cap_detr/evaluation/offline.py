"""Scoring a file of predictions, from any method, against prepared data."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from mmengine.logging import print_log

from ..datasets.prepared import ScanRecord, read_index
from ..errors import InputError
from ..io.files import read_json
from ..text.scorers import CAPTION_METRICS
from .base import ScanMetric
from .captioning import DenseCaptionMetric
from .detection import AxisAlignedDetectionMetric
from .predictions import parse_predictions
from .results import GroundTruth, ScanResult
from .scan2cap import BenchmarkCaptionMetric
from .submission import parse_submission, read_zipped_submission

MAX_FILE_BYTES = 512 << 20


def score_file(
    path: str | Path,
    index_path: str | Path,
    caption_metrics: Sequence[str] = CAPTION_METRICS,
    benchmark: bool = False,
) -> dict[str, float]:
    """Log and return the metrics of a predictions.json, a pred.json or its zip."""
    if not Path(index_path).is_file():
        raise InputError(f"{index_path}: no such index. Check --data-root, --source and --split.")
    index = read_index(index_path)
    if not any(record["objects"] for record in index["data_list"]):
        raise InputError(f"{index_path}: has no labelled object to score against.")
    found = {scan.scan_id: scan for scan in read_results(path, index["metainfo"]["classes"])}

    wanted = {record["scan_id"]: record for record in index["data_list"]}
    if missing := sorted(wanted.keys() - found.keys()):
        raise InputError(
            f"{path}: lacks {len(missing)} of the {len(wanted)} scans of {index_path}, "
            f"such as {missing[0]}. Is it for another data set or split?"
        )
    if extra := len(found) - len(wanted):
        message = f"{extra} scans of {path} are not in {index_path}, and are not scored."
        print_log(message, "current", logging.WARNING)
    scans = [replace(found[name], truth=_ground_truth(record)) for name, record in wanted.items()]

    metrics: list[ScanMetric] = [
        AxisAlignedDetectionMetric(),
        DenseCaptionMetric(metrics=caption_metrics),
    ]
    if benchmark:
        metrics.append(BenchmarkCaptionMetric(metrics=caption_metrics))
    scores = {}
    for metric in metrics:
        metric.dataset_meta = index["metainfo"]
        scores.update(metric.compute_metrics(scans))
    return scores


def read_results(path: str | Path, classes: Sequence[str]) -> list[ScanResult]:
    """The scans of a predictions.json, a pred.json or its zip, without ground truth."""
    path = Path(path)
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    zipped = path.suffix.lower() == ".zip"
    content = read_zipped_submission(path, MAX_FILE_BYTES) if zipped else read_json(path)
    if isinstance(content, dict) and content.keys() & {"format_version", "scans"}:
        return parse_predictions(content, classes, path)
    return parse_submission(content, len(classes), path)


def _ground_truth(record: ScanRecord) -> GroundTruth | None:
    if not record["labelled"]:
        return None
    objects = record["objects"]
    return GroundTruth(
        np.array([item["box"] for item in objects], np.float32).reshape(-1, 6),
        np.array([item["label"] for item in objects], int),
        [item["descriptions"] for item in objects],
    )
