"""numba refuses to define a cached kernel if neither the package nor the home folder is writable.

That is usual in containers. The kernels are then compiled anew in each run.
"""

import os
from tempfile import TemporaryDirectory

import numba


def _probe() -> None: ...


try:
    numba.njit(cache=True)(_probe)
except RuntimeError:
    _folder = TemporaryDirectory(prefix="vote2cap-numba-")
    os.environ["NUMBA_CACHE_DIR"] = _folder.name
    numba.core.config.reload_config()
