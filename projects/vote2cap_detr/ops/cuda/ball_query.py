"""Ball query: each program takes a few centres, and reads points until their balls are full."""

import torch
import triton
import triton.language as tl
from torch import Tensor


def ball_query(
    xyz: Tensor,
    centres: Tensor,
    radius: float,
    slots: int,
    balls: int = 1,
    points: int = 1024,
    warps: int = 1,
) -> Tensor:
    scans, num_centres, _ = centres.shape
    found = xyz.new_full((scans, num_centres, slots), -1, dtype=torch.int32)
    _query[(triton.cdiv(num_centres, balls), scans)](
        *(xyz.mT.contiguous(), centres, found, xyz.shape[1], num_centres, radius**2, slots),
        BALLS=balls,
        POINTS=points,
        num_warps=warps,
        enable_fp_fusion=False,  # round as the CPU does, so that both find the same points
    )
    return torch.where(found < 0, found[..., :1].clamp(min=0), found)


@triton.jit(do_not_specialize=["num_centres", "slots"])
def _query(
    by_axis: tl.tensor,
    centres: tl.tensor,
    found: tl.tensor,
    num_points: int,
    num_centres: int,
    limit: float,
    slots: int,
    BALLS: tl.constexpr,
    POINTS: tl.constexpr,
) -> None:
    scan = tl.program_id(1).to(tl.int64)
    by_axis += scan * 3 * num_points
    # Spare rows repeat the last ball, and write the same indices again.
    balls = tl.minimum(tl.program_id(0) * BALLS + tl.arange(0, BALLS), num_centres - 1)
    balls = (scan * num_centres + balls)[:, None]
    x = tl.load(centres + balls * 3)
    y = tl.load(centres + balls * 3 + 1)
    z = tl.load(centres + balls * 3 + 2)

    counts = tl.zeros((BALLS, 1), tl.int32)
    start = 0
    while (start < num_points) & (tl.min(counts) < slots):
        points = start + tl.arange(0, POINTS)[None, :]
        real = points < num_points
        dx = x - tl.load(by_axis + points, real)
        dy = y - tl.load(by_axis + num_points + points, real)
        dz = z - tl.load(by_axis + 2 * num_points + points, real)
        inside = real & (dx * dx + dy * dy + dz * dz < limit)
        slot = counts + tl.cumsum(inside.to(tl.int32), axis=1) - 1
        tl.store(found + balls * slots + slot, points, inside & (slot < slots))
        counts += tl.sum(inside.to(tl.int32), axis=1, keep_dims=True)
        start += POINTS
