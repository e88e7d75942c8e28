"""Points that a Python caller holds: arrays, tensors and mmdet3d's point structures."""

from typing import TypeAlias

import numpy as np
import torch
from mmdet3d.structures import BasePoints

from .arrays import scan_from_numpy
from .columns import make_scan, scan_from_table
from .limits import check_point_count
from .scan import Scan

PointArray: TypeAlias = np.ndarray | torch.Tensor | BasePoints  # noqa: UP040 (for `isinstance`)


def scan_from_array(points: PointArray) -> Scan:
    """From anything laid out as an NPY file may be, or whose `attribute_dims` name its columns."""
    if not isinstance(points, BasePoints):
        return scan_from_numpy(_to_numpy(points))
    array, named = _to_numpy(points.tensor), points.attribute_dims or {}
    unnamed = np.delete(array, np.hstack(list(named.values())), axis=1) if named else array
    if not named.keys() & {"color", "normal"}:
        return scan_from_table(unnamed)
    check_point_count(len(array))
    colors, normals = (
        array[:, named[key]] if key in named else None for key in ("color", "normal")
    )
    if unnamed.shape[1] == 6:  # what was left without a name is what is still missing
        rest = scan_from_table(unnamed)
        colors = rest.colors if colors is None else colors
        normals = rest.normals if normals is None else normals
    return make_scan(array[:, :3], colors, normals)


def _to_numpy(points: np.ndarray | torch.Tensor) -> np.ndarray:
    if isinstance(points, np.ndarray):
        return points
    if points.is_floating_point() and points.element_size() < 4:  # numpy lacks bfloat16
        points = points.float()
    return points.numpy(force=True)
