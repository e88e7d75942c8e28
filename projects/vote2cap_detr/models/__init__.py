"""The network, its losses and its decoding. Importing it registers every part."""

from .dcc_head import DCCHead
from .decoder import DecoderLayer, QueryDecoder
from .detector import CaptioningDetector, Vote2CapDETR
from .encoder import MaskedEncoder3DETR
from .language_model import LanguageModel
from .loss_terms import LossTerm, Matched
from .matcher import HungarianMatcher
from .objectives import DetectionObjective, MLEObjective
from .preprocessor import ScanPreprocessor
from .rewards import CaptionReward
from .scst import SCSTObjective
from .set_abstraction import SetAbstraction
from .set_loss import SetLoss
from .structures import Bounds, Cloud, Clues, Detections, Tokens
from .targets import DetectionTargets
from .vote_queries import Queries, VoteQueries
from .vote_query_head import VoteQueryHead
from .votenet import PointNet2Encoder, VoteNetHead, VoteNetLoss

__all__ = [
    "Bounds",
    "CaptionReward",
    "CaptioningDetector",
    "Cloud",
    "Clues",
    "DCCHead",
    "DecoderLayer",
    "DetectionObjective",
    "DetectionTargets",
    "Detections",
    "HungarianMatcher",
    "LanguageModel",
    "LossTerm",
    "MLEObjective",
    "MaskedEncoder3DETR",
    "Matched",
    "PointNet2Encoder",
    "Queries",
    "QueryDecoder",
    "SCSTObjective",
    "ScanPreprocessor",
    "SetAbstraction",
    "SetLoss",
    "Tokens",
    "Vote2CapDETR",
    "VoteNetHead",
    "VoteNetLoss",
    "VoteQueries",
    "VoteQueryHead",
]
