"""Random changes to a training scan that keep its boxes true. `transforms` gives the columns."""

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from torch.nn.functional import normalize

from ..io.scans.normals import faces_away
from ..ops.boxes import from_depth_boxes, to_depth_boxes
from .transforms import Results

_HEIGHT, _COLOR, _NORMAL = 3, slice(4, 7), slice(7, 10)
_CELL_STRIDES = (1, 2**20, 2**40)
_MAX_TINT = 10


@TRANSFORMS.register_module()
class RandomTurnAndScale(BaseTransform):
    """Turn the scan by right angles, since any other would loosen its boxes. Its normals turn too,
    which mmdet3d's transforms leave behind.

    Args:
        mirror: Also mirror half of the scans. Descriptions then confuse left and right.
        scaling: The largest change of size, as a fraction.
    """

    def __init__(self, mirror: bool = False, scaling: float = 0.1) -> None:
        self.mirror, self.scaling = mirror, scaling

    def transform(self, results: Results) -> Results:
        turn = torch.tensor([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]]).matrix_power(np.random.randint(4))
        if self.mirror and np.random.randint(2):
            turn[0] *= -1
        scale = 1 + np.random.uniform(-self.scaling, self.scaling)
        points, move = results["points"].tensor, scale * turn
        points[:, :3] = points[:, :3] @ move
        points[:, _HEIGHT] *= scale
        points[:, _NORMAL] = points[:, _NORMAL] @ turn
        centres, sizes = from_depth_boxes(results["gt_bboxes_3d"]).split(3, dim=1)
        results["gt_bboxes_3d"] = to_depth_boxes(torch.cat([centres @ move, sizes @ move.abs()], 1))
        return results


@TRANSFORMS.register_module()
class RandomShading(BaseTransform):
    """Light the scan unevenly, and tint it a little.

    Args:
        strength: The largest change of brightness, as a fraction.
    """

    def __init__(self, strength: float = 0.4) -> None:
        self.strength = strength

    def transform(self, results: Results) -> Results:
        points = results["points"].tensor
        phases = points[:, :3] @ _waves(4, shortest=1) + _uniform(np.pi, 4)
        light = phases.sin().mean(1, keepdim=True)
        shaded = points[:, _COLOR] * (1 + self.strength * light)
        points[:, _COLOR] = (shaded + _uniform(self.strength * _MAX_TINT, 3)).clamp(0, 255)
        return results


@TRANSFORMS.register_module()
class RandomRoughNormals(BaseTransform):
    """Make normals like those that are estimated for a scan that has none: they face the room's
    middle, and blur across edges.

    Args:
        prob: The share of scans.
        max_cell: They are averaged within cubes of a random side up to this.
    """

    def __init__(self, prob: float = 0.5, max_cell: float = 0.15) -> None:
        self.prob, self.max_cell = prob, max_cell

    def transform(self, results: Results) -> Results:
        if np.random.rand() >= self.prob:
            return results
        points = results["points"].tensor
        xyz, normals = points[:, :3], points[:, _NORMAL]
        floor = float(xyz[0, 2] - points[0, _HEIGHT])
        away = torch.from_numpy(faces_away(normals.numpy(), xyz.numpy(), xyz.numpy(), floor))
        inwards = torch.where(away[:, None], -normals, normals)
        cells = (xyz / np.random.uniform(self.max_cell / 3, self.max_cell)).floor().long()
        rows = (cells * torch.tensor(_CELL_STRIDES)).sum(1).unique(return_inverse=True)[1]
        sums = torch.zeros_like(inwards).index_add_(0, rows, inwards)
        points[:, _NORMAL] = normalize(sums[rows], dim=1)
        return results


@TRANSFORMS.register_module()
class RandomRipples(BaseTransform):
    """Bend the surfaces a little, and their normals with them, as a reconstruction's errors do.

    Args:
        height: The most that a point moves along an axis.
    """

    def __init__(self, height: float = 0.02) -> None:
        self.height = height

    def transform(self, results: Results) -> Results:
        points = results["points"].tensor
        height, waves = np.random.uniform(0, self.height), _waves(3, shortest=0.3)
        phases = points[:, :3] @ waves + _uniform(np.pi, 3)
        shifts, normals = height * phases.sin(), points[:, _NORMAL]
        points[:, :3] += shifts
        points[:, _HEIGHT] += shifts[:, 2]
        points[:, _NORMAL] = normalize(normals - height * (normals * phases.cos()) @ waves.T, dim=1)
        return results


def _waves(count: int, shortest: float) -> torch.Tensor:
    """[3, count]: random wave vectors. Along an axis, a wave is at least `shortest` metres long."""
    return _uniform(2 * np.pi / shortest, 3, count)


def _uniform(limit: float, *shape: int) -> torch.Tensor:
    return torch.from_numpy(np.random.uniform(-limit, limit, shape)).float()
