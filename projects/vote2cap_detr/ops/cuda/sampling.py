"""Farthest point sampling: one program per scan. `ops.sample_keys` explains the keys."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..sample_keys import LOW_HALF, keyed_buckets

_LOW_HALF = tl.constexpr(LOW_HALF)
_MIN_BUCKET, _MOST_BUCKETS = 256, 512


def farthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    bucket = max(_MIN_BUCKET, triton.next_power_of_2(xyz.shape[1]) // _MOST_BUCKETS)
    buckets, low, high, keys = keyed_buckets(xyz, bucket)
    samples = xyz.new_empty(len(xyz), count, dtype=torch.long)
    _sample[(len(xyz),)](
        *(xyz, buckets, low, high, keys, keys.amax(-1), samples),
        *(xyz.shape[1], keys.shape[1], count),
        BUCKET=bucket,
        MAX_BUCKETS=triton.next_power_of_2(keys.shape[1]),
        GROUP=8,
        num_warps=16,
        enable_fp_fusion=False,  # round as the CPU does, so that both pick the same points
    )
    return samples


@triton.jit
def _distance_key(dx: tl.tensor, dy: tl.tensor, dz: tl.tensor) -> tl.tensor:
    return (dx * dx + dy * dy + dz * dz).to(tl.int32, bitcast=True).to(tl.int64) << 32


@triton.jit
def _load_axes(pointers: tl.tensor, stride: int) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    return tl.load(pointers), tl.load(pointers + stride), tl.load(pointers + 2 * stride)


@triton.jit(do_not_specialize=["num_points", "num_buckets", "count"])
def _sample(
    xyz: tl.tensor,
    buckets: tl.tensor,
    low: tl.tensor,
    high: tl.tensor,
    keys: tl.tensor,
    largest_keys: tl.tensor,
    samples: tl.tensor,
    num_points: int,
    num_buckets: int,
    count: int,
    BUCKET: tl.constexpr,
    MAX_BUCKETS: tl.constexpr,
    GROUP: tl.constexpr,
) -> None:
    scan = tl.program_id(0).to(tl.int64)
    xyz += scan * num_points * 3
    buckets += scan * 3 * num_buckets * BUCKET
    keys += scan * num_buckets * BUCKET
    largest_keys += scan * num_buckets
    numbers = tl.arange(0, MAX_BUCKETS)
    corners = scan * 3 * num_buckets + tl.minimum(numbers, num_buckets - 1)
    low_x, low_y, low_z = _load_axes(low + corners, num_buckets)
    high_x, high_y, high_z = _load_axes(high + corners, num_buckets)

    for step in range(count):
        farthest = tl.load(largest_keys + numbers, numbers < num_buckets, other=-1)
        sample = _LOW_HALF - (tl.max(farthest) & _LOW_HALF)
        sample = tl.minimum(sample, num_points - 1)  # stays in bounds if a point is NaN
        tl.store(samples + scan * count + step, sample)
        x, y, z = _load_axes(xyz + sample * 3, 1)
        reach = _distance_key(
            tl.minimum(tl.maximum(x, low_x), high_x) - x,
            tl.minimum(tl.maximum(y, low_y), high_y) - y,
            tl.minimum(tl.maximum(z, low_z), high_z) - z,
        )
        reached = tl.cumsum(((reach <= farthest) & (numbers < num_buckets)).to(tl.int32))
        tl.debug_barrier()  # every warp has read these keys
        # Waiting for memory is the cost, so a group of the reached buckets is updated at once.
        done, total = 0, tl.max(reached)
        while done < total:
            ranks = done + tl.arange(0, GROUP)
            bucket = tl.sum((reached[None, :] <= ranks[:, None]).to(tl.int32), axis=1)
            real = ranks < total
            slots = tl.where(real, bucket, 0)[:, None] * BUCKET + tl.arange(0, BUCKET)[None, :]
            point_x, point_y, point_z = _load_axes(buckets + slots, num_buckets * BUCKET)
            key = tl.load(keys + slots, real[:, None])
            distance = _distance_key(point_x - x, point_y - y, point_z - z)
            key = tl.minimum(key, distance | key & _LOW_HALF)
            tl.store(keys + slots, key, real[:, None])
            tl.store(largest_keys + bucket, tl.max(key, axis=1), real)
            done += GROUP
        tl.debug_barrier()  # other warps read these keys next
