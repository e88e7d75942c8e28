"""Farthest point sampling."""

import torch
from torch import Tensor

from .cpu import sampling as cpu
from .cuda import uses_triton
from .points import checked_points, squared_distances


def farthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    """Indices [B, count] into points [B, N, 3]: point 0, then always the farthest from those taken.

    Once every distinct point is taken, point 0 repeats.
    """
    xyz = checked_points(xyz)
    if uses_triton(xyz):
        from .cuda import sampling as cuda

        return cuda.farthest_point_sample(xyz, count)
    return cpu.farthest_point_sample(xyz.cpu(), count).to(xyz.device)


def farthest_point_sample_reference(xyz: Tensor, count: int) -> Tensor:
    samples = xyz.new_zeros(len(xyz), count, dtype=torch.long)
    for points, taken in zip(xyz, samples, strict=True):
        nearest = torch.full_like(points[:, 0], torch.inf)
        for step in range(1, count):
            nearest = nearest.minimum(squared_distances(points[taken[step - 1 : step]], points)[0])
            taken[step] = nearest.argmax()
    return samples
