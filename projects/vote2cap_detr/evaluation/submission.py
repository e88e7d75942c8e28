"""Submissions to the Scan2Cap benchmark: a zip that holds pred.json."""

import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from mmdet3d.registry import METRICS
from mmengine.logging import print_log

from ..datasets.prepared import SCANNET_CLASSES
from ..errors import InputError
from ..io.files import atomic_path
from .base import ScanMetric
from .boxes import box_corners
from .captioning import as_sentence
from .records import as_list, as_mapping, as_numbers, as_probabilities, faults_at
from .results import PredictedBoxes, ScanResult

MEMBER = "pred.json"
NUM_TEST_SCANS = 97  # in ScanRefer_filtered_test.txt


@METRICS.register_module()
class SubmissionWriter(ScanMetric):
    """Checks the predictions against the benchmark's rules, then writes the zip `out_file`."""

    def __init__(self, out_file: str | Path, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.out_file = Path(out_file)
        if self.out_file.suffix.lower() != ".zip":
            raise InputError(f"{out_file}: a submission's name must end in .zip.")

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        with faults_at(f"{self.out_file} is not written"):
            if tuple(self.classes) != SCANNET_CLASSES:
                raise ValueError(f"the benchmark needs the classes {', '.join(SCANNET_CLASSES)}")
            if any(scan.objects.captions is None for scan in scans):
                raise ValueError("the benchmark needs captions, and this model is only a detector")
            content = {scan.scan_id: _records(never_empty(scan.objects)) for scan in scans}
            parse_submission(content, len(SCANNET_CLASSES))
        labelled = sum(scan.truth is not None for scan in scans)
        if labelled or len(content) != NUM_TEST_SCANS:
            self.warn(
                f"the benchmark will refuse {self.out_file}: it wants its {NUM_TEST_SCANS} "
                f"unlabelled test scans, and these are {len(content)} scans, {labelled} labelled"
            )
        with atomic_path(self.out_file) as partial, ZipFile(partial, "w", ZIP_DEFLATED) as archive:
            archive.writestr(MEMBER, json.dumps(content))
        print_log(f"Wrote {self.out_file}", "current")
        return {}


def never_empty(objects: PredictedBoxes) -> PredictedBoxes:
    """The benchmark wants a prediction for every scan: in need, a box of no size and no words."""
    if len(objects):
        return objects
    shapes = (1, 6), (1,), (1, objects.class_probs.shape[1])
    boxes, objectness, class_probs = (np.zeros(shape, np.float32) for shape in shapes)
    return PredictedBoxes(boxes, objectness, class_probs, [""])


def _records(objects: PredictedBoxes) -> list[dict[str, Any]]:
    return [
        {
            "caption": as_sentence(caption.split()),
            "box": box,
            "sem_prob": class_probs,
            "obj_prob": [1 - objectness, objectness],
        }
        for caption, box, class_probs, objectness in zip(
            objects.captions or (),
            box_corners(objects.boxes).tolist(),
            objects.class_probs.tolist(),
            objects.objectness.tolist(),
            strict=True,
        )
    ]


def read_zipped_submission(path: Path, max_bytes: int) -> Any:
    """The content of the zip's pred.json. Call it within `faults_at`."""
    try:
        with ZipFile(path) as archive:
            found = [m for m in archive.infolist() if PurePosixPath(m.filename).name == MEMBER]
            if len(found) != 1:
                raise ValueError(f"must hold one {MEMBER}, and holds {len(found)}")
            if found[0].file_size > max_bytes:
                raise ValueError(f"its {MEMBER} is larger than the limit of {max_bytes >> 20} MiB")
            with archive.open(found[0]) as member:
                return json.loads(member.read(found[0].file_size))
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise ValueError(f"not a readable zip ({error})") from error
    except (json.JSONDecodeError, UnicodeError) as error:
        raise ValueError(f"its {MEMBER} is not valid JSON ({error})") from error


def parse_submission(content: Mapping[str, Any], num_classes: int) -> list[ScanResult]:
    """The scans of a pred.json, without ground truth. Call it within `faults_at`."""
    scans = []
    for scan_id, records in content.items():
        with faults_at(scan_id):
            found = _parse_records(as_list(records, "a scan's predictions"), num_classes)
        scans.append(ScanResult(scan_id, objects=found, proposals=found))
    return scans


def _parse_records(records: Sequence[object], num_classes: int) -> PredictedBoxes:
    def field(name: str) -> list[Any]:
        return [as_mapping(record, "a prediction")[name] for record in records]

    if not (count := len(records)):
        raise ValueError("the benchmark needs at least one prediction for every scan")
    corners = as_numbers(field("box"), "box", (count, 8, 3))
    low, high = corners.min(axis=1), corners.max(axis=1)
    return PredictedBoxes(
        np.hstack([(low + high) / 2, high - low]).astype(np.float32),
        as_probabilities(field("obj_prob"), "obj_prob", (count, 2))[:, 1],
        as_probabilities(field("sem_prob"), "sem_prob", (count, num_classes)),
        [_without_marks(caption) for caption in field("caption")],
    )


def _without_marks(caption: object) -> str:
    match caption.split() if isinstance(caption, str) else None:
        case ["sos", *words, "eos"]:
            return " ".join(words)
    raise ValueError(f"`caption` must read 'sos <words> eos', not {caption!r:.80}")
