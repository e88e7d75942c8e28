"""The paper's metrics and the Scan2Cap benchmark's."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mmdet3d.registry import METRICS

from ..scoring.captioning import Pairing, described, pair_up, score_dense_captions
from ..scoring.detection import score_detection
from ..scoring.results import LabelledScan, ScanResult
from ..scoring.scan2cap import pair_as_benchmark, score_benchmark
from ..scoring.scoresheet import IOU_THRESHOLDS, Scoresheet
from ..text.meteor import TIME_LIMIT
from ..text.scorers import CAPTION_METRICS, CaptionScorer
from .base import ScanMetric


@METRICS.register_module()
class AxisAlignedDetectionMetric(ScanMetric):
    """Gives `mAP_0.25`, `mAR_0.25`, `chair_AP_0.25`, `chair_AR_0.25`, `layer0_mAP_0.25`...

    A class without a true box has no keys, and does not count in the means.
    """

    def __init__(self, iou_thresholds: Sequence[float] = IOU_THRESHOLDS, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.iou_thresholds = tuple(iou_thresholds)

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        score_detection(sheet := Scoresheet(), scans, self.classes, self.iou_thresholds)
        return self.report(sheet)


class CaptionMetric(ScanMetric):
    """Base of the metrics that score captions. `meteor_time_limit` is in seconds."""

    def __init__(
        self,
        iou_thresholds: Sequence[float] = IOU_THRESHOLDS,
        metrics: Sequence[str] = CAPTION_METRICS,
        meteor_time_limit: float = TIME_LIMIT,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_thresholds = tuple(iou_thresholds)
        self.scorer = CaptionScorer(metrics, meteor_time_limit)
        self._works_ahead = False

    def work_ahead(self, words: Iterable[str]) -> None:
        """Let METEOR align each batch while the model runs. It needs all `words` for that."""
        if "METEOR" in self.scorer.metrics:
            self.scorer.expect(words)
            self._works_ahead = True

    def process(self, data_batch: object, data_samples: Sequence[Mapping[str, Any]]) -> None:
        super().process(data_batch, data_samples)
        batch = self.results[-len(data_samples) :]
        if self._works_ahead and (scans := described(batch, Scoresheet())):
            _, trials, references = self.pair(scans)
            self.scorer.begin(trials, references)

    def pair(self, scans: Sequence[LabelledScan]) -> Pairing:
        raise NotImplementedError


@METRICS.register_module()
class DenseCaptionMetric(CaptionMetric):
    """Gives `CIDEr_0.50`, `BLEU-4_0.25`..., and `matched_0.50`, the fraction of objects found."""

    def pair(self, scans: Sequence[LabelledScan]) -> Pairing:
        return pair_up(scans, self.iou_thresholds)

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        score_dense_captions(sheet := Scoresheet(), scans, self.scorer, self.iou_thresholds)
        return self.report(sheet)


@METRICS.register_module()
class BenchmarkCaptionMetric(CaptionMetric):
    """Gives `CIDEr_precision_0.50`, `METEOR_F1_0.50`, `benchmark_mAP_0.50`..."""

    def pair(self, scans: Sequence[LabelledScan]) -> Pairing:
        return pair_as_benchmark(scans)

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        sheet = Scoresheet()
        score_benchmark(sheet, scans, len(self.classes), self.scorer, self.iou_thresholds)
        return self.report(sheet)
