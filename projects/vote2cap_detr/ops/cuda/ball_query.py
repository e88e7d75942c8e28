"""Ball query: one warp per centre, which reads points until its ball is full."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_POINTS = tl.constexpr(1024)  # read at a time


def ball_query(xyz: Tensor, centres: Tensor, radius: float, slots: int) -> Tensor:
    scans, num_centres, _ = centres.shape
    found = xyz.new_full((scans, num_centres, slots), -1, dtype=torch.int32)
    _query[(num_centres, scans)](
        *(xyz.mT.contiguous(), centres, found, xyz.shape[1], radius**2, slots),
        num_warps=1,
        enable_fp_fusion=False,  # round as the CPU does, so that both find the same points
    )
    return torch.where(found < 0, found[..., :1].clamp(min=0), found)


@triton.jit(do_not_specialize=["slots"])
def _query(
    by_axis: tl.tensor,
    centres: tl.tensor,
    found: tl.tensor,
    num_points: int,
    limit: float,
    slots: int,
) -> None:
    scan = tl.program_id(1).to(tl.int64)
    by_axis += scan * 3 * num_points
    ball = scan * tl.num_programs(0) + tl.program_id(0)
    x = tl.load(centres + ball * 3)
    y = tl.load(centres + ball * 3 + 1)
    z = tl.load(centres + ball * 3 + 2)

    start, count = 0, 0
    while (start < num_points) & (count < slots):
        points = start + tl.arange(0, _POINTS)
        real = points < num_points
        dx = x - tl.load(by_axis + points, real)
        dy = y - tl.load(by_axis + num_points + points, real)
        dz = z - tl.load(by_axis + 2 * num_points + points, real)
        inside = real & (dx * dx + dy * dy + dz * dz < limit)
        slot = count + tl.cumsum(inside.to(tl.int32)) - 1
        tl.store(found + ball * slots + slot, points, inside & (slot < slots))
        count += tl.sum(inside.to(tl.int32))
        start += _POINTS
