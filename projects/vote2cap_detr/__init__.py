"""Vote2Cap-DETR for MMDetection3D. Importing it mends the toolbox and registers everything."""

from . import compat

# isort: split
from . import apis, datasets, engine, evaluation, models, visualization
from .apis import Vote2CapInferencer

__all__ = [
    "Vote2CapInferencer",
    "apis",
    "compat",
    "datasets",
    "engine",
    "evaluation",
    "models",
    "visualization",
]
