"""Submissions to the Scan2Cap benchmark: a zip that holds pred.json."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypedDict
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from pydantic import AfterValidator, Field

from ..datasets.prepared import SCANNET_CLASSES
from ..errors import InputError
from ..io.files import atomic_path
from ..io.validation import validate
from ..ops.corners import box_corners
from .captioning import as_sentence
from .fields import ClassProbabilities, Metres, Probability
from .results import PredictedBoxes, ScanResult

MEMBER = "pred.json"
NUM_TEST_SCANS = 97  # in ScanRefer_filtered_test.json


def _check_caption(caption: str) -> str:
    match caption.split():
        case ["sos", *_, "eos"]:
            return caption
    raise ValueError(f"must read 'sos <words> eos', not {caption!r:.80}")


_Corner = Annotated[list[Metres], Field(min_length=3, max_length=3)]


class _Prediction(TypedDict):
    caption: Annotated[str, AfterValidator(_check_caption)]
    box: Annotated[list[_Corner], Field(min_length=8, max_length=8)]
    sem_prob: ClassProbabilities
    obj_prob: Annotated[list[Probability], Field(min_length=2, max_length=2)]


def write_submission(path: Path, scans: Sequence[ScanResult], classes: Sequence[str]) -> None:
    """Write the zip, if the predictions keep the benchmark's rules."""
    refusal = f"{path} is not written"
    if tuple(classes) != SCANNET_CLASSES:
        names = ", ".join(SCANNET_CLASSES)
        raise InputError(f"{refusal}: the benchmark needs the classes {names}.")
    if any(scan.objects.captions is None for scan in scans):
        raise InputError(
            f"{refusal}: the benchmark needs captions, and this model is only a detector."
        )
    content = {scan.scan_id: _records(never_empty(scan.objects)) for scan in scans}
    parse_submission(content, len(SCANNET_CLASSES), refusal)
    with atomic_path(path) as partial, ZipFile(partial, "w", ZIP_DEFLATED) as archive:
        archive.writestr(MEMBER, json.dumps(content))


def never_empty(objects: PredictedBoxes) -> PredictedBoxes:
    """The benchmark wants a prediction for every scan: in need, a box of no size and no words."""
    if len(objects):
        return objects
    shapes = (1, 6), (1,), (1, objects.class_probs.shape[1])
    boxes, objectness, class_probs = (np.zeros(shape, np.float32) for shape in shapes)
    return PredictedBoxes(boxes, objectness, class_probs, [""])


def _records(objects: PredictedBoxes) -> list[_Prediction]:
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
    """The content of the zip's pred.json."""
    try:
        with ZipFile(path) as archive:
            found = [m for m in archive.infolist() if PurePosixPath(m.filename).name == MEMBER]
            if len(found) != 1:
                raise InputError(f"{path}: must hold one {MEMBER}, and holds {len(found)}.")
            if found[0].file_size > max_bytes:
                raise InputError(
                    f"{path}: its {MEMBER} is larger than the limit of {max_bytes >> 20} MiB."
                )
            with archive.open(found[0]) as member:
                text = member.read(found[0].file_size)
    except InputError:
        raise
    except (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error) as error:
        raise InputError(f"{path}: not a readable zip ({error}).") from error
    try:
        return json.loads(text)
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: its {MEMBER} is not valid JSON ({error}).") from error


def parse_submission(content: object, num_classes: int, source: object) -> list[ScanResult]:
    """The scans of a pred.json, without ground truth. Errors start with `source`."""
    scans = []
    for scan_id, unchecked in validate(content, dict[str, object], source).items():
        place = f"{source}: {scan_id}"
        records = validate(unchecked, list[_Prediction], place, num_classes=num_classes)
        if not records:
            raise InputError(f"{place}: the benchmark needs at least one prediction for each scan.")
        found = _parse_records(records)
        scans.append(ScanResult(scan_id, objects=found, proposals=found))
    return scans


def _parse_records(records: Sequence[_Prediction]) -> PredictedBoxes:
    corners = np.array([record["box"] for record in records])
    low, high = corners.min(axis=1), corners.max(axis=1)
    return PredictedBoxes(
        np.hstack([(low + high) / 2, high - low]).astype(np.float32),
        np.array([record["obj_prob"][1] for record in records], np.float32),
        np.array([record["sem_prob"] for record in records], np.float32),
        [" ".join(record["caption"].split()[1:-1]) for record in records],
    )
