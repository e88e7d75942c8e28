"""The first points, in input order, within a radius of each centre."""

import torch
from torch import Tensor

from .cpu import ball_query as cpu
from .cuda import uses_triton
from .points import checked_points, squared_distances


def ball_query(xyz: Tensor, centres: Tensor, radius: float, slots: int) -> Tensor:
    """Indices [B, M, slots] of points [B, N, 3] closer than `radius` to centres [B, M, 3].

    Unused slots repeat the first point found, or point 0 if there is none.
    """
    xyz, centres = checked_points(xyz), checked_points(centres)
    if len(xyz) != len(centres):
        raise ValueError(f"points of {len(xyz)} scans, but centres of {len(centres)}")
    if uses_triton(xyz):
        from .cuda import ball_query as cuda

        return cuda.ball_query(xyz, centres, radius, slots)
    return cpu.ball_query(xyz.cpu(), centres.cpu(), radius, slots).to(xyz.device)


def ball_query_reference(xyz: Tensor, centres: Tensor, radius: float, slots: int) -> Tensor:
    inside = squared_distances(centres, xyz) < radius**2
    found = xyz.new_zeros(*centres.shape[:2], slots, dtype=torch.int32)
    for ball, members in zip(found.flatten(0, 1), inside.flatten(0, 1), strict=True):
        first = members.nonzero()[:slots, 0]
        if len(first):
            ball[:] = first[0]
            ball[: len(first)] = first
    return found
