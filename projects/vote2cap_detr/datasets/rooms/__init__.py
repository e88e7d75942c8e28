"""Generated furnished rooms, in ScanNet's and ScanRefer's own file formats."""

from .furniture import COLOR_WORDS, KIND_WORDS
from .generate import generate_rooms

__all__ = ["COLOR_WORDS", "KIND_WORDS", "generate_rooms"]
