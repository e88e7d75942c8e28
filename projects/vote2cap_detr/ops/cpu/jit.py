"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

from ...compat import numba_cache  # noqa: F401 (also for commands that skip the other mends)


def cpu_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk.

    Kernels are serial: numba's threads would compete with torch's, and do not survive a fork.
    """
    return numba.njit(cache=True, nogil=True)(function)
