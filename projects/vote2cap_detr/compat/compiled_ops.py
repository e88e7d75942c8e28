"""mmdet3d imports mmcv's compiled ops almost everywhere, even if none is ever called.

Under mmcv-lite they become stand-ins. This must run before the first import of mmdet3d.
"""

from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace
from typing import NoReturn

from mmcv.utils import ext_loader


def _refuse(op: str, *args: object, **kwargs: object) -> NoReturn:
    raise RuntimeError(f"mmcv's compiled op {op!r} needs the full mmcv 2.1.0, not mmcv-lite.")


def _load_stand_ins(name: str, funcs: list[str]) -> SimpleNamespace:
    return SimpleNamespace(**{op: partial(_refuse, op) for op in funcs})


if find_spec("mmcv._ext") is None:
    ext_loader.load_ext = _load_stand_ins
