"""Training stages, loops and hooks."""

from .distributed import BroadcastBuffersHook, Replica
from .guards import NonFiniteStepHook, SaveOnSignalHook
from .logs import BriefLogProcessor
from .loop import ObjectiveTrainLoop
from .optimizer import FusedOptimWrapper, MergedGroupsConstructor
from .snapshots import StageCheckpointHook
from .staged_runner import StagedRunner

__all__ = [
    "BriefLogProcessor",
    "BroadcastBuffersHook",
    "FusedOptimWrapper",
    "MergedGroupsConstructor",
    "NonFiniteStepHook",
    "ObjectiveTrainLoop",
    "Replica",
    "SaveOnSignalHook",
    "StageCheckpointHook",
    "StagedRunner",
]
