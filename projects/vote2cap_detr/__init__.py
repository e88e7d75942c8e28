"""Vote2Cap-DETR for MMDetection3D. Importing it mends the toolbox and registers everything."""

from . import compat

# isort: split
from . import datasets, engine, evaluation, models, visualization

__all__ = ["compat", "datasets", "engine", "evaluation", "models", "visualization"]
