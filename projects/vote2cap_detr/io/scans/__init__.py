"""Scans as people have them: point clouds, meshes and Gaussian splats, read as points."""

from .folders import FolderContents, find_scans, scan_files, scan_name
from .in_memory import PointArray, scan_from_array
from .reading import SCAN_SUFFIXES, read_scan
from .scan import Scan

__all__ = [
    "SCAN_SUFFIXES",
    "FolderContents",
    "PointArray",
    "Scan",
    "find_scans",
    "read_scan",
    "scan_files",
    "scan_from_array",
    "scan_name",
]
