"""What users call from Python."""

from ..io.configs import read_config
from ..pretrained.conversion import convert_checkpoint
from .features import export_features
from .inferencer import Vote2CapInferencer
from .loading import load_model
from .testing import evaluate, write_submission

__all__ = [
    "Vote2CapInferencer",
    "convert_checkpoint",
    "evaluate",
    "export_features",
    "load_model",
    "read_config",
    "write_submission",
]
