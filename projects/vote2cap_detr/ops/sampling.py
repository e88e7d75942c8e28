"""Farthest point sampling.

Both kernels keep, per point, a key whose high half is the squared distance to the nearest
sample and whose low half is the inverted index: the largest key is the farthest point, the
first among equals. A new sample updates only the buckets that it can reach.
"""

import numpy as np
import torch
from torch import Tensor

from .buckets import split_into_buckets
from .cpu.jit import cpu_kernel
from .cuda import uses_triton
from .points import checked_points, squared_distances

LOW_HALF = 2**32 - 1
UNREACHED = 0x7F800000 << 32  # the bits of float32 infinity
_CPU_BUCKET = 128


def farthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    """Indices [B, count] into points [B, N, 3]: point 0, then always the farthest from those taken.

    Once every distinct point is taken, point 0 repeats.
    """
    xyz = checked_points(xyz)
    if uses_triton(xyz):
        from .cuda import sampling

        return sampling.farthest_point_sample(xyz, count)
    points = xyz.cpu()
    scans = zip(*(part.numpy() for part in (points, *prepare(points, _CPU_BUCKET))), strict=True)
    return torch.from_numpy(np.stack([_sample(*scan, count) for scan in scans])).to(xyz.device)


def farthest_point_sample_reference(xyz: Tensor, count: int) -> Tensor:
    samples = xyz.new_zeros(len(xyz), count, dtype=torch.long)
    for points, taken in zip(xyz, samples, strict=True):
        nearest = torch.full_like(points[:, 0], torch.inf)
        for step in range(1, count):
            nearest = nearest.minimum(squared_distances(points[taken[step - 1 : step]], points)[0])
            taken[step] = nearest.argmax()
    return samples


def prepare(xyz: Tensor, bucket_size: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The kernels' inputs: bucketed points, each bucket's low and high corner, and the keys."""
    buckets, indices = split_into_buckets(xyz, bucket_size)
    return buckets, buckets.amin(-1), buckets.amax(-1), (UNREACHED + LOW_HALF) - indices


@cpu_kernel
def _distance_key(dx: np.float32, dy: np.float32, dz: np.float32) -> np.int64:
    return np.int64(np.float32(dx * dx + dy * dy + dz * dz).view(np.int32)) << 32


@cpu_kernel
def _sample(
    xyz: np.ndarray,
    buckets: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    keys: np.ndarray,
    count: int,
) -> np.ndarray:
    samples = np.zeros(count, np.int64)
    farthest = np.full(len(keys), UNREACHED + LOW_HALF)
    reach = np.empty_like(farthest)
    for step in range(1, count):
        x, y, z = xyz[samples[step - 1]]
        for bucket in range(len(keys)):
            reach[bucket] = _distance_key(
                min(max(x, low[0, bucket]), high[0, bucket]) - x,
                min(max(y, low[1, bucket]), high[1, bucket]) - y,
                min(max(z, low[2, bucket]), high[2, bucket]) - z,
            )
        for bucket in range(len(keys)):
            if reach[bucket] > farthest[bucket]:
                continue
            largest = LOW_HALF - len(xyz) + 1
            for slot in range(_CPU_BUCKET):
                distance = _distance_key(
                    buckets[0, bucket, slot] - x,
                    buckets[1, bucket, slot] - y,
                    buckets[2, bucket, slot] - z,
                )
                key = min(keys[bucket, slot], distance | keys[bucket, slot] & LOW_HALF)
                keys[bucket, slot] = key
                largest = max(largest, key)
            farthest[bucket] = largest
        largest = 0
        for bucket in range(len(keys)):  # vectorises, unlike `farthest.max()`
            largest = max(largest, farthest[bucket])
        samples[step] = LOW_HALF - (largest & LOW_HALF)
    return samples
