"""Scoring a file of predictions, from any method, against prepared data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..datasets.prepared import Index, PreparedFolder, ScanRecord, read_index
from ..errors import InputError
from ..io.files import read_json
from ..text.scorers import CaptionScorer
from .captioning import score_dense_captions
from .detection import score_detection
from .predictions import parse_predictions, provenance_of
from .prose import caption_tokenizer
from .provenance import PREDICTIONS_FILE, Provenance, caveats, count_in_training
from .results import GroundTruth, ScanResult
from .scan2cap import score_benchmark
from .scoresheet import Scoresheet
from .submission import MEMBER, parse_submission, read_zipped_submission

MAX_FILE_BYTES = 512 << 20


@dataclass(frozen=True)
class Run:
    """A file's predictions, with the truth of the split that they are for."""

    scans: list[ScanResult]  # by scan id
    index: Index
    provenance: Provenance
    notes: list[str]

    @property
    def classes(self) -> list[str]:
        return self.index["metainfo"]["classes"]


def score_run(run: Run, scorer: CaptionScorer, benchmark: bool = False) -> Scoresheet:
    sheet = Scoresheet(notes=list(run.notes))
    score_detection(sheet, run.scans, run.classes)
    score_dense_captions(sheet, run.scans, scorer)
    if benchmark:
        score_benchmark(sheet, run.scans, len(run.classes), scorer)
    return sheet


def read_run(
    path: Path, data_root: Path, source: str | None = None, split: str | None = None
) -> Run:
    """From a predictions.json, a pred.json or its zip, or from the folder that holds one.

    `source` and `split` default to those that the file records, or else to ScanRefer's `val`.
    """
    path = _find_file(path)
    content = _read_content(path)
    is_ours = isinstance(content, dict) and content.keys() & {"format_version", "scans"}
    recorded = provenance_of(content, path) if is_ours else Provenance()
    source = source or recorded.get("source", "scanrefer")
    split = split or recorded.get("split", "val")
    folder = PreparedFolder(data_root)
    index = _read_labelled_index(index_path := folder.index(source, split))

    classes = index["metainfo"]["classes"]
    if is_ours:
        found = {scan.scan_id: scan for scan in parse_predictions(content, classes, path)}
    else:
        found = {scan.scan_id: scan for scan in parse_submission(content, len(classes), path)}
    wanted = {record["scan_id"]: record for record in index["data_list"]}
    if missing := sorted(wanted.keys() - found.keys()):
        raise InputError(
            f"{path}: lacks {len(missing)} of the {len(wanted)} scans of {index_path}, "
            f"such as {missing[0]}. Is it for another data set or split?"
        )
    scans = [replace(found[name], truth=_ground_truth(wanted[name])) for name in sorted(wanted)]

    seen = count_in_training(wanted, [folder.index(source, "train")])
    if len(found) == len(wanted):  # then a test's own count holds, which knew its config
        seen = max(seen, recorded.get("scans_in_training", 0))
    provenance = recorded | Provenance(
        predictions=str(path.resolve()),
        data_root=str(data_root.resolve()),
        source=source,
        split=split,
        scans=len(scans),
        scans_in_training=seen,
    )
    notes = caveats(provenance)
    if extra := len(found) - len(wanted):
        notes.append(f"{extra} scans of {path} are not in {index_path}, and are not scored.")
    objects = (item for record in wanted.values() for item in record["objects"])
    as_tokens = caption_tokenizer(source, (s for item in objects for s in item["descriptions"]))
    return Run(_tokenized(scans, as_tokens, notes.append), index, provenance, notes)


def _find_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in (PREDICTIONS_FILE, MEMBER):
        if (path / name).is_file():
            return path / name
    raise InputError(f"{path}: holds no {PREDICTIONS_FILE} or {MEMBER}. Did its test finish?")


def _read_content(path: Path) -> object:
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    zipped = path.suffix.lower() == ".zip"
    return read_zipped_submission(path, MAX_FILE_BYTES) if zipped else read_json(path)


def _read_labelled_index(path: Path) -> Index:
    if not path.is_file():
        raise InputError(f"{path}: no such index. Check --data-root, --source and --split.")
    index = read_index(path)
    if not any(record["objects"] for record in index["data_list"]):
        raise InputError(f"{path}: has no labelled object to score against.")
    return index


def _tokenized(
    scans: Sequence[ScanResult], as_tokens: Callable[[str], str], note: Callable[[str], object]
) -> list[ScanResult]:
    tokens = {text: as_tokens(text) for scan in scans for text in scan.objects.captions or ()}
    if prose := [text for text in tokens if text.split() != tokens[text].split()]:
        note(
            f"{len(prose)} captions were split into tokens as the references are, "
            f"such as {prose[0]!r:.80} into {tokens[prose[0]]!r:.80}."
        )
    return [
        replace(scan, objects=replace(scan.objects, captions=[*map(tokens.__getitem__, captions)]))
        if (captions := scan.objects.captions)
        else scan
        for scan in scans
    ]


def _ground_truth(record: ScanRecord) -> GroundTruth | None:
    if not record["labelled"]:
        return None
    objects = record["objects"]
    return GroundTruth(
        np.array([item["box"] for item in objects], np.float32).reshape(-1, 6),
        np.array([item["label"] for item in objects], int),
        [item["descriptions"] for item in objects],
    )
