"""The network, its losses and its decoding. Importing it registers every part."""

from .box_vote_head import BoxVoteHead
from .box_vote_terms import BoxQueryTerm, BoxVoteTerm
from .box_votes import BoxVoteQueries
from .dcc_head import DCCHead
from .decoder import DecoderLayer, QueryDecoder
from .detector import CaptioningDetector, Vote2CapDETR
from .encoder import MaskedEncoder3DETR
from .face_layer import FaceVotingLayer
from .language_model import LanguageModel
from .loss_terms import LossTerm, Matched
from .matcher import HungarianMatcher
from .neighbour_head import NeighbourHead
from .objectives import DetectionObjective, MLEObjective
from .preprocessor import ScanPreprocessor
from .pyramid_encoder import PyramidEncoder
from .rewards import CaptionReward
from .scst import SCSTObjective
from .set_abstraction import SetAbstraction
from .set_loss import MatchedLoss, SetLoss
from .structures import Bounds, Cloud, Clues, Detections, Tokens
from .targets import DetectionTargets
from .vote_queries import Queries, VoteQueries
from .vote_query_head import VoteQueryHead
from .votenet import PointNet2Encoder, VoteNetHead, VoteNetLoss

__all__ = [
    "Bounds",
    "BoxQueryTerm",
    "BoxVoteHead",
    "BoxVoteQueries",
    "BoxVoteTerm",
    "CaptionReward",
    "CaptioningDetector",
    "Cloud",
    "Clues",
    "DCCHead",
    "DecoderLayer",
    "DetectionObjective",
    "DetectionTargets",
    "Detections",
    "FaceVotingLayer",
    "HungarianMatcher",
    "LanguageModel",
    "LossTerm",
    "MLEObjective",
    "MaskedEncoder3DETR",
    "Matched",
    "MatchedLoss",
    "NeighbourHead",
    "PointNet2Encoder",
    "PyramidEncoder",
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
