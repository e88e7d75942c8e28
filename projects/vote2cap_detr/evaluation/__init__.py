"""Detection and caption metrics."""

from .captioning import DenseCaptionMetric
from .detection import AxisAlignedDetectionMetric
from .predictions import PredictionWriter

__all__ = ["AxisAlignedDetectionMetric", "DenseCaptionMetric", "PredictionWriter"]
