"""predictions.json: all that the metrics need from a model. docs/evaluation.md has the format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator

from ..errors import InputError
from ..io.files import write_json
from ..io.validation import validate
from .fields import ClassProbabilities, Metres, Probability
from .provenance import Provenance
from .results import PredictedBoxes, ScanResult

FORMAT_VERSION = 1


def _check_version(version: object) -> int:
    if version != FORMAT_VERSION:
        raise ValueError(f"this release reads format version {FORMAT_VERSION}, not {version!r:.80}")
    return FORMAT_VERSION


def _check_caption(caption: str) -> str:
    match caption.split():
        case ["sos", *_, "eos"]:
            raise ValueError("must be given without `sos` and `eos`")
    return caption


class _Lists(TypedDict):
    boxes: list[Annotated[list[Metres], Field(min_length=6, max_length=6)]]
    scores: list[Probability]
    class_probs: list[ClassProbabilities]
    captions: NotRequired[list[Annotated[str, AfterValidator(_check_caption)]] | None]


def _check_set(lists: _Lists) -> _Lists:
    lengths = {name: len(values) for name, values in lists.items() if isinstance(values, list)}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{length} {name}" for name, length in lengths.items())
        raise ValueError(f"each list needs one entry per prediction, but there are {counts}")
    if any(min(box[3:]) < 0 for box in lists["boxes"]):
        raise ValueError("a box has a negative size; `boxes` holds centres and sizes")
    return lists


_Set = Annotated[_Lists, AfterValidator(_check_set)]


class _Scan(TypedDict):
    objects: _Set
    proposals: NotRequired[_Set]
    layers: NotRequired[list[_Set]]


class _File(TypedDict):
    format_version: Annotated[int, PlainValidator(_check_version)]
    provenance: NotRequired[Provenance]
    classes: list[str]
    scans: dict[str, object]  # each a `_Scan`; checked in turn, so that no copy of all is made


def write_predictions(
    path: Path, scans: Sequence[ScanResult], classes: Sequence[str], provenance: Provenance
) -> None:
    content = _File(
        format_version=FORMAT_VERSION,
        provenance=provenance,
        classes=list(classes),
        scans={scan.scan_id: _scan_record(scan) for scan in scans},
    )
    write_json(path, content)


def _scan_record(scan: ScanResult) -> _Scan:
    record = _Scan(objects=_set_record(scan.objects), proposals=_set_record(scan.proposals))
    if scan.layers:
        record["layers"] = [_set_record(layer) for layer in scan.layers]
    return record


def _set_record(predicted: PredictedBoxes) -> _Set:
    record = _Lists(
        boxes=predicted.boxes.tolist(),
        scores=predicted.objectness.tolist(),
        class_probs=predicted.class_probs.tolist(),
    )
    if predicted.captions is not None:
        record["captions"] = list(predicted.captions)
    return record


def provenance_of(content: object, path: Path) -> Provenance:
    return validate(content, _File, path).get("provenance", Provenance())


def parse_predictions(content: object, classes: Sequence[str], path: Path) -> list[ScanResult]:
    """The scans of a predictions.json, without ground truth."""
    file = validate(content, _File, path)
    if file["classes"] != list(classes):
        raise InputError(
            f"{path}: its classes are {file['classes']}, but the data's are {classes}."
        )
    scans = []
    for scan_id, unchecked in file["scans"].items():
        scan = validate(unchecked, _Scan, f"{path}: {scan_id}", num_classes=len(classes))
        sets = scan["objects"], scan.get("proposals", scan["objects"]), *scan.get("layers", [])
        objects, proposals, *layers = (_parse_set(record, len(classes)) for record in sets)
        scans.append(ScanResult(scan_id, objects, proposals, layers))
    if len({len(scan.layers) for scan in scans}) > 1:
        raise InputError(f"{path}: its scans differ in their number of `layers`.")
    if len({scan.objects.captions is None for scan in scans if len(scan.objects)}) > 1:
        raise InputError(f"{path}: only some of its scans have `captions`.")
    return scans


def _parse_set(record: _Set, num_classes: int) -> PredictedBoxes:
    return PredictedBoxes(
        np.array(record["boxes"], np.float32).reshape(-1, 6),
        np.array(record["scores"], np.float32),
        np.array(record["class_probs"], np.float32).reshape(-1, num_classes),
        record.get("captions"),
    )
