import numpy as np
import pytest
import torch
from mmdet3d.structures import DepthPoints

from vote2cap_detr.io.scans import PointArray, scan_from_array

POINTS = np.random.default_rng(0).integers(256, size=(200, 6)).astype(np.float32)
XYZ, RGB = POINTS[:, :3], POINTS[:, 3:]
HEIGHT, NORMALS = POINTS[:, 2:3], np.tile(np.float32([0, 0, 1]), (200, 1))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_tensors_are_read_as_arrays(dtype):
    tensor = torch.tensor(POINTS, dtype=dtype, requires_grad=True)
    assert isinstance(tensor, PointArray)
    scan = scan_from_array(tensor)
    np.testing.assert_array_equal(np.c_[scan.positions, scan.colors], POINTS)


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ([RGB], None),
        ([HEIGHT, RGB], dict(height=3)),
        ([HEIGHT, RGB], dict(height=3, color=[4, 5, 6])),
        ([RGB[:, ::-1], NORMALS], dict(color=[5, 4, 3])),
        ([NORMALS, RGB], dict(normal=[3, 4, 5])),
    ],
)
def test_depth_points_name_their_columns(columns, names):
    table = np.hstack([XYZ, *columns])
    points = DepthPoints(table, points_dim=table.shape[1], attribute_dims=names)
    assert isinstance(points, PointArray)
    scan = scan_from_array(points)
    np.testing.assert_array_equal(np.c_[scan.positions, scan.colors], POINTS)
    assert (scan.normals is not None) == (table.shape[1] == 9)
