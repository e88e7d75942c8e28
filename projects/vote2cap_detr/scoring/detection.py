"""Average precision and recall of boxes parallel to the axes, as VoteNet and 3DETR score them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .boxes import pairwise_iou
from .results import GroundTruth, PredictedBoxes, ScanResult, labelled
from .scoresheet import IOU_THRESHOLDS, Scoresheet, metric_key

MIN_OBJECTNESS = 0.05


class Ranking(NamedTuple):
    """One class's candidates at one IoU threshold, best first."""

    hits: np.ndarray  # [H]: the places of those that are right, from 0
    scans: np.ndarray  # [candidates]: the scan of each
    true_boxes: np.ndarray  # [scans]: how many each scan has

    @property
    def recall(self) -> float:
        return len(self.hits) / self.true_boxes.sum()

    def average_precision(self, copies: np.ndarray | None = None) -> np.ndarray:
        """All-point interpolated AP [...], were there so many `copies` [..., scans] of each scan.

        It is NaN where those scans have no true box.
        """
        count = len(self.true_boxes)
        copies = np.ones(count) if copies is None else copies
        # How many candidates of each scan lie after one hit, up to and with the next.
        between = np.zeros((len(self.hits) + 1, count))
        np.add.at(between, (self.hits.searchsorted(np.arange(len(self.scans))), self.scans), 1)
        ranks = (copies @ between[:-1].T).cumsum(axis=-1)
        gains = copies[..., self.scans[self.hits]]
        precision = gains.cumsum(axis=-1) / ranks.clip(min=1)
        best_later = np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1]
        with np.errstate(invalid="ignore"):
            return (gains * best_later).sum(axis=-1) / (copies @ self.true_boxes)


def score_detection(
    sheet: Scoresheet,
    scans: Sequence[ScanResult],
    classes: Sequence[str],
    iou_thresholds: Sequence[float] = IOU_THRESHOLDS,
) -> None:
    """Add AP and recall of each class that has a true box, their means, and each layer's means."""
    kept = labelled(scans, sheet)
    if not any(len(truth.boxes) for _, truth in kept):
        sheet.note("There is no true box, so no AP.")
        return
    scans, truths = zip(*kept, strict=True)
    columns = [metric_key(name, k) for k in iou_thresholds for name in ("AP", "AR")]

    def score_classes(proposals: Sequence[PredictedBoxes]) -> dict[str, np.ndarray]:
        return {
            classes[label]: np.ravel([(each.average_precision(), each.recall) for each in rankings])
            for label, rankings in rank_classes(proposals, truths, iou_thresholds).items()
        }

    per_class = score_classes([scan.proposals for scan in scans])
    mean = np.mean(list(per_class.values()), axis=0)
    layers = {
        f"layer{index}": np.mean(list(score_classes(layer).values()), axis=0)
        for index, layer in enumerate(zip(*(scan.layers for scan in scans), strict=True))
    }

    sheet.add_table("Detection", ["class", *columns], [*per_class.items(), ("mean", mean)])
    if layers:
        sheet.add_table("Means by layer", ["layer", *columns], [*layers.items(), ("last", mean)])
    by_prefix = {
        "m": mean,
        **{f"{name}_": values for name, values in per_class.items()},
        **{f"{name}_m": values for name, values in layers.items()},
    }
    sheet.values |= {
        prefix + column: float(value)
        for prefix, values in by_prefix.items()
        for column, value in zip(columns, values, strict=True)
    }


def rank_classes(
    proposals: Sequence[PredictedBoxes],
    truths: Sequence[GroundTruth],
    iou_thresholds: Sequence[float],
) -> dict[int, list[Ranking]]:
    """For each label that has a true box, its ranking at each threshold."""
    first_boxes = np.cumsum([0, *(len(truth.boxes) for truth in truths[:-1])])
    per_scan = [*map(_candidates, proposals, truths, first_boxes)]
    scores, overlaps, targets = (np.concatenate(part) for part in zip(*per_scan, strict=True))
    scans = np.repeat(np.arange(len(truths)), [len(scan[0]) for scan in per_scan])

    rankings = {}
    for label in np.unique(np.concatenate([truth.labels for truth in truths])).tolist():
        ranked = np.argsort(-scores[:, label], kind="stable")
        overlap, target = overlaps[ranked, label], targets[ranked, label]
        true_boxes = np.array([np.sum(truth.labels == label) for truth in truths])
        rankings[label] = [
            Ranking(_hits(overlap > k, target), scans[ranked], true_boxes) for k in iou_thresholds
        ]
    return rankings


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


def _hits(close: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Of ranked candidates that are `close` to their true boxes, the first to claim each."""
    _, first_to_claim = np.unique(targets[close], return_index=True)
    return np.sort(np.flatnonzero(close)[first_to_claim])
