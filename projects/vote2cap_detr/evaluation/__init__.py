"""The scores and files of `scoring`, as mmengine's metrics."""

from .metrics import AxisAlignedDetectionMetric, BenchmarkCaptionMetric, DenseCaptionMetric
from .writers import PredictionWriter, SubmissionWriter

__all__ = [
    "AxisAlignedDetectionMetric",
    "BenchmarkCaptionMetric",
    "DenseCaptionMetric",
    "PredictionWriter",
    "SubmissionWriter",
]
