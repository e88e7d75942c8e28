"""From the files that users have to a prepared data folder (see `datasets/prepared.py`)."""

from .custom import convert_custom
from .frame_features import FrameFeatures
from .nr3d import convert_nr3d
from .scanrefer import convert_scanrefer
from .source import ScanSource
from .splits import Split, convert_splits

__all__ = [
    "FrameFeatures",
    "ScanSource",
    "Split",
    "convert_custom",
    "convert_nr3d",
    "convert_scanrefer",
    "convert_splits",
]
