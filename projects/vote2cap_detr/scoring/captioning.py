"""The paper's caption metrics, m@kIoU: a caption counts only if its box is good enough."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..text.scorers import CaptionScorer, References
from ..text.vocabulary import Sentence
from .boxes import pairwise_iou
from .results import GroundTruth, LabelledScan, PredictedBoxes, ScanResult, labelled
from .scoresheet import IOU_THRESHOLDS, Scoresheet, metric_key

MAX_REFERENCE_TOKENS = 30


class Match(NamedTuple):
    """The prediction that speaks for a true object."""

    caption: str
    iou: float
    prediction: int | None  # its place among the scan's objects

    def sentence(self, iou_threshold: float) -> str:
        """What is scored. A missed object is not zeroed: it has an empty caption."""
        return as_sentence(self.caption.split() if self.iou > iou_threshold else [])


class Pairing(NamedTuple):
    """The described objects of some scans, and the sentences that are scored for them."""

    matches: list[Match]
    trials: list[list[str]]
    references: References


def pair_up(scans: Sequence[LabelledScan], iou_thresholds: Sequence[float]) -> Pairing:
    """With a trial for each threshold."""
    matches: list[Match] = []
    for scan, truth in scans:
        matches += map(match_objects(scan.objects, truth).__getitem__, truth.described)
    trials = [[match.sentence(k) for match in matches] for k in iou_thresholds]
    return Pairing(matches, trials, collect_references(scans, MAX_REFERENCE_TOKENS))


def score_dense_captions(
    sheet: Scoresheet,
    scans: Sequence[ScanResult],
    scorer: CaptionScorer,
    iou_thresholds: Sequence[float] = IOU_THRESHOLDS,
) -> None:
    """Add the scorer's metrics, and `matched`, at each threshold."""
    if not has_captions(scans, sheet) or not (kept := described(scans, sheet)):
        return
    matches, trials, references = pair_up(kept, iou_thresholds)
    scores = scorer.score(trials, references, sheet.note)

    columns = {name: [score.corpus for score in trial] for name, trial in scores.items()}
    overlaps = np.array([match.iou for match in matches])
    columns["matched"] = [float(np.mean(overlaps > k)) for k in iou_thresholds]
    sheet.add_table(
        f"Captions of {len(matches)} described objects",
        ["IoU", *columns],
        [(f"{k:.2f}", row) for k, *row in zip(iou_thresholds, *columns.values(), strict=True)],
    )
    sheet.values |= {
        metric_key(name, k): value
        for name, values in columns.items()
        for k, value in zip(iou_thresholds, values, strict=True)
    }


def has_captions(scans: Sequence[ScanResult], sheet: Scoresheet) -> bool:
    if not (found := any(scan.objects.captions is not None for scan in scans)):
        sheet.note("There are no captions, so no caption score.")
    return found


def described(scans: Sequence[ScanResult], sheet: Scoresheet) -> list[LabelledScan]:
    """The scans that have a described object."""
    if not (kept := [(scan, truth) for scan, truth in labelled(scans, sheet) if truth.described]):
        sheet.note("There is no described object, so no caption score.")
    return kept


def match_objects(objects: PredictedBoxes, truth: GroundTruth) -> list[Match]:
    """For each true object, the best of the predictions that overlap no other box more."""
    matches = [Match("", 0.0, None)] * len(truth.boxes)
    captions = objects.captions or [""] * len(objects)
    for prediction, row in enumerate(pairwise_iou(objects.boxes, truth.boxes) if matches else ()):
        if row.max() > matches[row.argmax()].iou:
            matches[row.argmax()] = Match(captions[prediction], float(row.max()), prediction)
    return matches


def collect_references(scans: Sequence[LabelledScan], max_tokens: int | None) -> References:
    return [
        as_references(truth.descriptions[index], max_tokens)
        for _, truth in scans
        for index in truth.described
    ]


def as_references(descriptions: Sequence[Sentence], max_tokens: int | None) -> list[str]:
    return [as_sentence(tokens[:max_tokens]) for tokens in descriptions]


def as_sentence(tokens: Sentence) -> str:
    """The form that is scored: in this field the start and end marks count as words."""
    return " ".join(["sos", *tokens, "eos"])
