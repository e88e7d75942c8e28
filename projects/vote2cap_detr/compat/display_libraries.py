"""A plain `pip install` of the toolbox brings OpenCV and Open3D, which need a desktop's libraries.

Clusters often lack them. This must run before the first import of mmcv.
"""

import shlex
import sys
from importlib import import_module

try:
    import_module("cv2")
except ImportError as error:
    raise ImportError(
        f"OpenCV does not load ({error}). Run: {shlex.quote(sys.executable)} -m pip install "
        "--force-reinstall --no-deps opencv-python-headless",
        name="cv2",
    ) from None

try:
    import_module("open3d")
except (ImportError, OSError):  # mmdet3d does without it, but expects only the first
    sys.modules["open3d"] = None  # type: ignore[assignment]
