"""Detection and caption metrics, and the files that carry predictions."""

from .captioning import DenseCaptionMetric
from .detection import AxisAlignedDetectionMetric
from .predictions import PredictionWriter
from .scan2cap import BenchmarkCaptionMetric
from .submission import SubmissionWriter

__all__ = [
    "AxisAlignedDetectionMetric",
    "BenchmarkCaptionMetric",
    "DenseCaptionMetric",
    "PredictionWriter",
    "SubmissionWriter",
]
