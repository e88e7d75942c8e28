"""Sparing a CPU the page faults that can take a sixth of the time to caption a scan."""

from functools import cache

import numpy as np

_LARGEST_HEEDED = 31 << 20  # bytes; glibc ignores a block of 32 MiB


@cache
def keep_freed_memory() -> None:
    """glibc keeps freed memory for reuse up to twice the largest block that it has seen freed."""
    np.empty(_LARGEST_HEEDED, np.uint8)
