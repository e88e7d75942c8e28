"""Vote2Cap-DETR for MMDetection3D. Importing it mends the toolbox and registers everything."""

from . import compat

# isort: split
from . import datasets, engine, evaluation, models, visualization
from .apis.inferencer import Vote2CapInferencer

__all__ = [
    "Vote2CapInferencer",
    "compat",
    "datasets",
    "engine",
    "evaluation",
    "models",
    "visualization",
]
