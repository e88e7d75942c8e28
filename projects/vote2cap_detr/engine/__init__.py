"""Training stages, loops and hooks."""

from .checkpoint_hook import StageCheckpointHook
from .distributed import BroadcastBuffersHook, Replica
from .guards import NonFiniteStepHook, SaveOnSignalHook
from .logs import BriefLogProcessor
from .loop import ObjectiveTrainLoop
from .muon import MuonWithAdamW
from .optimizer import FusedOptimWrapper, MergedGroupsConstructor
from .staged_runner import StagedRunner
from .training_setup import TrainingSetupHook

__all__ = [
    "BriefLogProcessor",
    "BroadcastBuffersHook",
    "FusedOptimWrapper",
    "MergedGroupsConstructor",
    "MuonWithAdamW",
    "NonFiniteStepHook",
    "ObjectiveTrainLoop",
    "Replica",
    "SaveOnSignalHook",
    "StageCheckpointHook",
    "StagedRunner",
    "TrainingSetupHook",
]
