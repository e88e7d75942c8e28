"""Scans as people have them: point clouds, meshes and Gaussian splats, read as points."""

from .columns import scan_from_array
from .reading import SCAN_SUFFIXES, read_scan
from .scan import Scan

__all__ = ["SCAN_SUFFIXES", "Scan", "read_scan", "scan_from_array"]
