"""From the files that users have to a prepared data folder (see `datasets/prepared.py`)."""

from .custom import convert_custom
from .nr3d import convert_nr3d
from .scanrefer import convert_scanrefer

__all__ = ["convert_custom", "convert_nr3d", "convert_scanrefer"]
