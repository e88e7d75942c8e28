"""A run, scored object by object."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ..scoring.captioning import Match, described, has_captions, match_objects, pair_up
from ..scoring.detection import Ranking, rank_classes
from ..scoring.offline import Run
from ..scoring.results import labelled
from ..scoring.scoresheet import IOU_THRESHOLDS, Scoresheet, metric_key
from ..text.scorers import CaptionScorer, References, Score
from ..text.vocabulary import Sentence

LOOSE, TIGHT = IOU_THRESHOLDS


class TrueObject(NamedTuple):
    scan_id: str
    object_id: int
    label: str
    box: np.ndarray  # [6]
    references: Sequence[Sentence]


class Finding(NamedTuple):
    """What a run has for a true object."""

    match: Match
    box: np.ndarray | None  # of the prediction that speaks for it
    label: str
    objectness: float

    @property
    def outcome(self) -> str:
        iou = self.match.iou
        return "found" if iou > TIGHT else "loose" if iou > LOOSE else "missed"


@dataclass(frozen=True)
class Assessment:
    run: Run
    objects: list[TrueObject]
    findings: list[Finding]  # one for each object
    rankings: dict[str, list[Ranking]]  # by class, for each threshold
    references: References  # of the described objects, as they are scored
    scores: dict[str, Score]  # of the described objects, by keys such as `CIDEr_0.50`
    notes: list[str]

    @property
    def described(self) -> np.ndarray:
        return np.array([bool(each.references) for each in self.objects])

    @property
    def ious(self) -> np.ndarray:
        return np.array([finding.match.iou for finding in self.findings])

    def values(self, key: str) -> np.ndarray:
        """Each object's score, or NaN where it has none."""
        values = np.full(len(self.objects), np.nan)
        if key in self.scores:
            values[self.described] = self.scores[key].sentences
        return values


def assess(runs: Sequence[Run], scorer: CaptionScorer) -> list[Assessment]:
    """Of runs on the same split. They are scored together, so that METEOR starts once."""
    sheets = [Scoresheet(notes=list(run.notes)) for run in runs]
    trials: dict[tuple[int, float], list[str]] = {}  # by run and threshold
    for number, (run, sheet) in enumerate(zip(runs, sheets, strict=True)):
        _, own, references = pair_up(described(run.scans, sheet), IOU_THRESHOLDS)
        if has_captions(run.scans, sheet) and references:
            trials |= zip(product([number], IOU_THRESHOLDS), own, strict=True)

    faults: list[str] = []
    by_metric = scorer.score([*trials.values()], references, faults.append) if trials else {}
    scores: list[dict[str, Score]] = [{} for _ in runs]
    for name, by_trial in by_metric.items():
        for (number, k), score in zip(trials, by_trial, strict=True):
            scores[number][metric_key(name, k)] = score
    return [
        Assessment(run, *_look_up(run), _rank(run), references, own, sheet.notes + faults)
        for run, own, sheet in zip(runs, scores, sheets, strict=True)
    ]


def _look_up(run: Run) -> tuple[list[TrueObject], list[Finding]]:
    records = {record["scan_id"]: record for record in run.index["data_list"]}
    objects, findings = [], []
    for scan, truth in labelled(run.scans, Scoresheet()):
        for item, box in zip(records[scan.scan_id]["objects"], truth.boxes, strict=True):
            label, references = run.classes[item["label"]], item["descriptions"]
            objects.append(TrueObject(scan.scan_id, item["object_id"], label, box, references))
        found = scan.objects
        for match in match_objects(found, truth):
            if (row := match.prediction) is None:
                findings.append(Finding(match, None, "", np.nan))
            else:
                label = run.classes[found.class_probs[row].argmax()]
                findings.append(Finding(match, found.boxes[row], label, found.objectness[row]))
    return objects, findings


def _rank(run: Run) -> dict[str, list[Ranking]]:
    scans, truths = zip(*labelled(run.scans, Scoresheet()), strict=True)
    by_label = rank_classes([scan.proposals for scan in scans], truths, IOU_THRESHOLDS)
    return {run.classes[label]: rankings for label, rankings in by_label.items()}
