"""The Scan2Cap benchmark's scores, in which, unlike the paper's, extra boxes cost."""

from collections.abc import Sequence

import numpy as np

from ..text.scorers import CaptionScorer
from .boxes import pairwise_iou
from .captioning import Match, Pairing, as_sentence, collect_references, described, has_captions
from .detection import rank_classes
from .results import GroundTruth, LabelledScan, PredictedBoxes, ScanResult
from .scoresheet import IOU_THRESHOLDS, Scoresheet, metric_key
from .submission import never_empty

_MEASURES = ("precision", "recall", "F1")


def score_benchmark(
    sheet: Scoresheet,
    scans: Sequence[ScanResult],
    num_classes: int,
    scorer: CaptionScorer,
    iou_thresholds: Sequence[float] = IOU_THRESHOLDS,
) -> None:
    """Add precision, recall and F1 of the scorer's metrics, and `benchmark_mAP`."""
    if kept := described(scans, sheet):
        if has_captions(scans, sheet):
            _score_captions(sheet, kept, scorer, iou_thresholds)
        _score_boxes(sheet, kept, num_classes, iou_thresholds)


def pair_as_benchmark(scans: Sequence[LabelledScan]) -> Pairing:
    """With one trial, which serves every threshold."""
    matches = [each for scan, truth in scans for each in _assign(never_empty(scan.objects), truth)]
    candidates = [as_sentence(match.caption.split()) for match in matches]
    return Pairing(matches, [candidates], collect_references(scans, max_tokens=None))


def _score_captions(
    sheet: Scoresheet,
    scans: Sequence[LabelledScan],
    scorer: CaptionScorer,
    iou_thresholds: Sequence[float],
) -> None:
    matches, trials, references = pair_as_benchmark(scans)
    predictions = sum(len(never_empty(scan.objects)) for scan, _ in scans)
    divisors = np.array([predictions, len(matches), (predictions + len(matches)) / 2])
    overlaps = np.array([match.iou for match in matches])

    scores = scorer.score(trials, references, sheet.note)
    rows = {
        (name, k): (score.sentences[overlaps >= k].sum() / divisors).tolist()
        for k in iou_thresholds
        for name, (score,) in scores.items()
    }
    sheet.add_table(
        f"Scan2Cap benchmark, {predictions} predictions for {len(matches)} described objects",
        ["metric", *_MEASURES],
        [(metric_key(name, k), values) for (name, k), values in rows.items()],
    )
    sheet.values |= {
        metric_key(f"{name}_{measure}", k): value
        for (name, k), values in rows.items()
        for measure, value in zip(_MEASURES, values, strict=True)
    }


def _score_boxes(
    sheet: Scoresheet,
    scans: Sequence[LabelledScan],
    num_classes: int,
    iou_thresholds: Sequence[float],
) -> None:
    """Only described objects are true boxes, and a class without one counts as 0."""
    truths = [
        GroundTruth(truth.boxes[truth.described], truth.labels[truth.described], ())
        for _, truth in scans
    ]
    rankings = rank_classes([scan.objects for scan, _ in scans], truths, iou_thresholds)
    precisions = [[each.average_precision() for each in own] for own in rankings.values()]
    means = (np.sum(precisions, axis=0) / num_classes).tolist()
    keys = [metric_key("benchmark_mAP", k) for k in iou_thresholds]
    sheet.add_table("Scan2Cap benchmark, detection", ["", *keys], [("mean", means)])
    sheet.values |= zip(keys, means, strict=True)


def _assign(objects: PredictedBoxes, truth: GroundTruth) -> list[Match]:
    """One prediction for each described object; those left without one get the first."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    boxes = truth.boxes[truth.described]
    rows, columns = linear_sum_assignment(_closeness(objects.boxes, boxes), maximize=True)
    chosen = np.zeros(len(boxes), int)
    chosen[columns] = rows
    iou = pairwise_iou(objects.boxes, boxes)
    captions = objects.captions or ()
    return [Match(captions[row], iou[row, column], row) for column, row in enumerate(chosen)]


def _closeness(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Two boxes' volumes over their hull's: the scorer's GIoU, whose intersection is always 0."""
    first, second = predicted[:, None].astype(float), true.astype(float)
    sizes = first[..., 3:], second[..., 3:]
    span = np.abs(first[..., :3] - second[..., :3]) + (sizes[0] + sizes[1]) / 2
    hull = np.maximum(span, np.maximum(*sizes)).prod(axis=-1)
    return (sizes[0].prod(axis=-1) + sizes[1].prod(axis=-1)) / hull.clip(min=1e-8)
