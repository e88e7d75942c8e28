"""Data sets, their transforms and their converters."""

from .augmentation import RandomRipples, RandomRoughNormals, RandomShading, RandomTurnAndScale
from .batch import stack_scans
from .sampler import DrawSampler
from .scan_dataset import Nr3DDataset, ScanDataset, ScanReferDataset
from .transforms import LoadScanDetails, PackScan, RandomCuboidCrop, SeededPointSample

__all__ = [
    "DrawSampler",
    "LoadScanDetails",
    "Nr3DDataset",
    "PackScan",
    "RandomCuboidCrop",
    "RandomRipples",
    "RandomRoughNormals",
    "RandomShading",
    "RandomTurnAndScale",
    "ScanDataset",
    "ScanReferDataset",
    "SeededPointSample",
    "stack_scans",
]
