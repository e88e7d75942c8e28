"""The network, its losses and its decoding."""

from .dcc_head import DCCHead
from .detector import Vote2CapDETR
from .encoder import MaskedEncoder3DETR
from .objectives import DetectionObjective, MLEObjective, SCSTObjective
from .preprocessor import ScanPreprocessor
from .set_loss import SetLoss
from .vote_query_head import VoteQueryHead

__all__ = [
    "DCCHead",
    "DetectionObjective",
    "MLEObjective",
    "MaskedEncoder3DETR",
    "SCSTObjective",
    "ScanPreprocessor",
    "SetLoss",
    "Vote2CapDETR",
    "VoteQueryHead",
]
