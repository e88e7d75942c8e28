from collections.abc import Callable
from typing import Any

import numba


def cpu_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk.

    Kernels are serial: numba's threads would compete with torch's, and do not survive a fork.
    """
    return numba.njit(cache=True, nogil=True)(function)
