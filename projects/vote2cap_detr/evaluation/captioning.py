"""The paper's caption metrics, m@kIoU: a caption counts only if its box is good enough."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from mmdet3d.registry import METRICS

from ..errors import InputError
from ..text.scorers import CAPTION_METRICS, Candidates, References, Score, score_captions
from ..text.vocabulary import Sentence
from .base import IOU_THRESHOLDS, LabelledScan, ScanMetric, log_table, metric_key
from .boxes import pairwise_iou
from .results import GroundTruth, PredictedBoxes, ScanResult

MAX_REFERENCE_TOKENS = 30


class Match(NamedTuple):
    """The prediction that speaks for a described object."""

    caption: str
    iou: float


class CaptionMetric(ScanMetric):
    """Base of the metrics that score captions. `meteor_time_limit` is in seconds."""

    def __init__(
        self,
        iou_thresholds: Sequence[float] = IOU_THRESHOLDS,
        metrics: Sequence[str] = CAPTION_METRICS,
        meteor_time_limit: float = 300.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_thresholds = tuple(iou_thresholds)
        self.metrics = (metrics,) if isinstance(metrics, str) else tuple(metrics)
        self.meteor_time_limit = meteor_time_limit
        if unknown := sorted(set(self.metrics) - set(CAPTION_METRICS)):
            raise InputError(f"Unknown caption metrics {unknown}: choose from {CAPTION_METRICS}.")

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        if all(scan.objects.captions is None for scan in scans):
            self.warn("there are no captions, so no score")
            return {}
        described = [(scan, truth) for scan, truth in self.labelled(scans) if truth.described]
        if not described:
            self.warn("there is no described object, so no score")
            return {}
        return self.compute_described(described)

    @abstractmethod
    def compute_described(self, scans: Sequence[LabelledScan]) -> dict[str, float]:
        """Score scans that each have a described object."""

    def score(self, trials: Sequence[Candidates], references: References) -> dict[str, list[Score]]:
        return score_captions(trials, references, self.metrics, self.meteor_time_limit)


@METRICS.register_module()
class DenseCaptionMetric(CaptionMetric):
    """Gives `CIDEr_0.50`, `BLEU-4_0.25`..., and `matched_0.50`, the fraction of objects found."""

    def compute_described(self, scans: Sequence[LabelledScan]) -> dict[str, float]:
        matches = [match for scan, truth in scans for match in match_objects(scan.objects, truth)]
        # A missed object is not zeroed: its empty caption is scored.
        trials = [
            [as_sentence(caption.split() if iou > k else []) for caption, iou in matches]
            for k in self.iou_thresholds
        ]
        scores = self.score(trials, collect_references(scans, MAX_REFERENCE_TOKENS))

        columns = {name: [score.corpus for score in trial] for name, trial in scores.items()}
        overlaps = np.array([match.iou for match in matches])
        columns["matched"] = [float(np.mean(overlaps > k)) for k in self.iou_thresholds]
        log_table(
            f"Captions of {len(matches)} described objects",
            ["IoU", *columns],
            [
                (f"{k:.2f}", row)
                for k, *row in zip(self.iou_thresholds, *columns.values(), strict=True)
            ],
        )
        return {
            metric_key(name, k): value
            for name, values in columns.items()
            for k, value in zip(self.iou_thresholds, values, strict=True)
        }


def match_objects(objects: PredictedBoxes, truth: GroundTruth) -> list[Match]:
    """For each described object, the best of the predictions that overlap no other box more."""
    if not objects.captions:
        return [Match("", 0.0)] * len(truth.described)
    iou = pairwise_iou(objects.boxes, truth.boxes)
    claims = np.where(iou.argmax(axis=1)[:, None] == truth.described, iou[:, truth.described], 0)
    return [Match(objects.captions[column.argmax()], float(column.max())) for column in claims.T]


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
