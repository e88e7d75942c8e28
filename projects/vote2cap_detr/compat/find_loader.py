"""mmengine and mmcv look for compiled ops with `pkgutil.find_loader`, which Python 3.14 removed."""

import pkgutil
from importlib.util import find_spec

vars(pkgutil).setdefault("find_loader", lambda name: getattr(find_spec(name), "loader", None))
