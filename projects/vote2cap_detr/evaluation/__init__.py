"""Detection and caption metrics, and the files that carry predictions."""

from .benchmark import BenchmarkCaptionMetric
from .captioning import DenseCaptionMetric
from .detection import AxisAlignedDetectionMetric
from .predictions import PredictionWriter
from .submission import SubmissionWriter

__all__ = [
    "AxisAlignedDetectionMetric",
    "BenchmarkCaptionMetric",
    "DenseCaptionMetric",
    "PredictionWriter",
    "SubmissionWriter",
]
