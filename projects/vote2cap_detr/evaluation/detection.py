"""Average precision and recall of boxes parallel to the axes, as VoteNet and 3DETR score them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet3d.registry import METRICS

from .base import IOU_THRESHOLDS, ScanMetric, log_table, metric_key
from .boxes import pairwise_iou
from .results import GroundTruth, PredictedBoxes, ScanResult

MIN_OBJECTNESS = 0.05


@METRICS.register_module()
class AxisAlignedDetectionMetric(ScanMetric):
    """Gives `mAP_0.25`, `mAR_0.25`, `chair_AP_0.25`, `chair_AR_0.25`, `layer0_mAP_0.25`...

    A class without a true box has no keys, and does not count in the means.
    """

    def __init__(self, iou_thresholds: Sequence[float] = IOU_THRESHOLDS, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.iou_thresholds = tuple(iou_thresholds)

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        labelled = self.labelled(scans)
        if not any(len(truth.boxes) for _, truth in labelled):
            self.warn("there is no true box, so no score")
            return {}
        scans, truths = zip(*labelled, strict=True)
        columns = [metric_key(name, k) for k in self.iou_thresholds for name in ("AP", "AR")]

        per_class = self._score_classes([scan.proposals for scan in scans], truths)
        mean = np.mean(list(per_class.values()), axis=0)
        layers = {
            f"layer{index}": np.mean(list(self._score_classes(layer, truths).values()), axis=0)
            for index, layer in enumerate(zip(*(scan.layers for scan in scans), strict=True))
        }

        log_table("Detection", ["class", *columns], [*per_class.items(), ("mean", mean)])
        if layers:
            log_table("Means by layer", ["layer", *columns], [*layers.items(), ("last", mean)])
        by_prefix = {
            "m": mean,
            **{f"{name}_": values for name, values in per_class.items()},
            **{f"{name}_m": values for name, values in layers.items()},
        }
        return {
            prefix + column: float(value)
            for prefix, values in by_prefix.items()
            for column, value in zip(columns, values, strict=True)
        }

    def _score_classes(
        self, proposals: Sequence[PredictedBoxes], truths: Sequence[GroundTruth]
    ) -> dict[str, np.ndarray]:
        """For each class with a true box: AP and recall at the first threshold, then the next."""
        first_boxes = np.cumsum([0, *(len(truth.boxes) for truth in truths[:-1])])
        per_scan = map(_candidates, proposals, truths, first_boxes)
        scores, overlaps, targets = (np.concatenate(part) for part in zip(*per_scan, strict=True))
        labels = np.concatenate([truth.labels for truth in truths])

        results = {}
        for label, total in zip(*np.unique(labels, return_counts=True), strict=True):
            ranked = np.argsort(-scores[:, label], kind="stable")
            overlap, target = overlaps[ranked, label], targets[ranked, label]
            results[self.classes[label]] = np.ravel(
                [_precision_and_recall(overlap > k, target, total) for k in self.iou_thresholds]
            )
        return results


def _candidates(
    proposals: PredictedBoxes, truth: GroundTruth, first_box: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each proposal competes in every class: its score, best IoU and that true box's number."""
    kept = proposals.objectness > MIN_OBJECTNESS
    scores = proposals.class_probs[kept] * proposals.objectness[kept, None]
    iou = pairwise_iou(proposals.boxes[kept], truth.boxes)
    overlaps, targets = np.zeros(scores.shape), np.zeros(scores.shape, int)
    for label in np.unique(truth.labels):
        members = np.flatnonzero(truth.labels == label)
        overlaps[:, label] = iou[:, members].max(axis=1)
        targets[:, label] = first_box + members[iou[:, members].argmax(axis=1)]
    return scores, overlaps, targets


def _precision_and_recall(
    close: np.ndarray, targets: np.ndarray, total: int
) -> tuple[float, float]:
    """All-point interpolated AP, and recall, of ranked candidates for `total` true boxes."""
    _, first_to_claim = np.unique(targets[close], return_index=True)
    hit_ranks = np.sort(np.flatnonzero(close)[first_to_claim]) + 1
    precision = np.arange(1, len(hit_ranks) + 1) / hit_ranks
    return np.maximum.accumulate(precision[::-1]).sum() / total, len(hit_ranks) / total
