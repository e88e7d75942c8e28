"""The Scan2Cap benchmark's caption scores, in which, unlike the paper's, extra boxes cost."""

from collections.abc import Sequence

import numpy as np
from mmdet3d.registry import METRICS
from scipy.optimize import linear_sum_assignment

from .base import LabelledScan, log_table, metric_key
from .boxes import pairwise_iou
from .captioning import CaptionMetric, Match, as_sentence, collect_references
from .results import GroundTruth, PredictedBoxes
from .submission import never_empty

_MEASURES = ("precision", "recall", "F1")


@METRICS.register_module()
class BenchmarkCaptionMetric(CaptionMetric):
    """Gives `CIDEr_precision_0.50`, `BLEU-4_recall_0.25`, `METEOR_F1_0.50`..."""

    def compute_described(self, scans: Sequence[LabelledScan]) -> dict[str, float]:
        submitted = [(never_empty(scan.objects), truth) for scan, truth in scans]
        matches = [match for objects, truth in submitted for match in _assign(objects, truth)]
        predictions = sum(len(objects) for objects, _ in submitted)
        divisors = np.array([predictions, len(matches), (predictions + len(matches)) / 2])
        overlaps = np.array([match.iou for match in matches])

        candidates = [as_sentence(match.caption.split()) for match in matches]
        scores = self.score([candidates], collect_references(scans, max_tokens=None))
        rows = {
            (name, k): (score.sentences[overlaps >= k].sum() / divisors).tolist()
            for k in self.iou_thresholds
            for name, (score,) in scores.items()
        }
        log_table(
            f"Scan2Cap benchmark, {predictions} predictions for {len(matches)} described objects",
            ["metric", *_MEASURES],
            [(metric_key(name, k), values) for (name, k), values in rows.items()],
        )
        return {
            metric_key(f"{name}_{measure}", k): value
            for (name, k), values in rows.items()
            for measure, value in zip(_MEASURES, values, strict=True)
        }


def _assign(objects: PredictedBoxes, truth: GroundTruth) -> list[Match]:
    """One prediction for each described object; those left without one get the first."""
    boxes = truth.boxes[truth.described]
    rows, columns = linear_sum_assignment(_closeness(objects.boxes, boxes), maximize=True)
    chosen = np.zeros(len(boxes), int)
    chosen[columns] = rows
    iou = pairwise_iou(objects.boxes, boxes)
    captions = objects.captions or ()
    return [Match(captions[row], iou[row, column]) for column, row in enumerate(chosen)]


def _closeness(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Two boxes' volumes over their hull's: the scorer's GIoU, whose intersection is always 0."""
    first, second = predicted[:, None].astype(float), true.astype(float)
    sizes = first[..., 3:], second[..., 3:]
    span = np.abs(first[..., :3] - second[..., :3]) + (sizes[0] + sizes[1]) / 2
    hull = np.maximum(span, np.maximum(*sizes)).prod(axis=-1)
    return (sizes[0].prod(axis=-1) + sizes[1].prod(axis=-1)) / hull.clip(min=1e-8)
