"""Mends that let mmdet3d 1.4 run on current torch without a compiler, applied on import."""

from . import display_libraries, python_warnings

# isort: split
from . import compiled_ops

# isort: split
from . import (
    checkpoint_loading,
    config_merging,
    cpu_amp,
    default_device,
    find_loader,
    inference_config,
    numba_cache,
    palette_warning,
)

__all__ = [
    "checkpoint_loading",
    "compiled_ops",
    "config_merging",
    "cpu_amp",
    "default_device",
    "display_libraries",
    "find_loader",
    "inference_config",
    "numba_cache",
    "palette_warning",
    "python_warnings",
]
