"""Telling an error in a user's own code, whose traceback they need, from a fault in their input."""

import sysconfig
from pathlib import Path
from traceback import walk_tb

_OURS = ("vote2cap_cli", "vote2cap_detr")


def is_from_users_code(error: BaseException) -> bool:
    """Whether, libraries aside, the first of a chain of errors arose in code that is not ours."""
    while error.__cause__:
        error = error.__cause__
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    for frame, _ in reversed(list(walk_tb(error.__traceback__))):
        module = frame.f_globals.get("__spec__")  # a config file has none
        if not (module and module.has_location):
            continue
        if module.name.partition(".")[0] in _OURS:
            return False
        path = Path(module.origin)
        if "site-packages" not in path.parts and not any(map(path.is_relative_to, libraries)):
            return True
    return False
