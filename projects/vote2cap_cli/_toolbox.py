"""Sparing the commands that only read results the import of torch and mmdet3d.

Importing `vote2cap_detr` registers everything in the toolbox, as configs and users rely on. Python
would run that before any module within it, also one that needs nothing but numpy.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec

# Their `__init__` only gathers their modules. Parents come first.
_GATHERING = ("", ".compat", ".io", ".io.scans", ".datasets", ".visualization")


@contextmanager
def without_toolbox() -> Iterator[None]:
    """Within the block, a module of the package imports only what it names itself."""
    names = [name for end in _GATHERING if (name := f"vote2cap_detr{end}") not in sys.modules]
    for name in names:
        spec = find_spec(name)
        assert spec
        sys.modules[name] = module_from_spec(spec)
    try:
        yield
    finally:
        for name in names:
            del sys.modules[name]
