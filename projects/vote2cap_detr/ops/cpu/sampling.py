"""Farthest point sampling. `ops.sample_keys` explains the keys."""

import numpy as np
import torch
from torch import Tensor

from ..sample_keys import LOW_HALF, UNREACHED, keyed_buckets
from .jit import cpu_kernel

_BUCKET = 128


def farthest_point_sample(xyz: Tensor, count: int) -> Tensor:
    scans = zip(*(part.numpy() for part in (xyz, *keyed_buckets(xyz, _BUCKET))), strict=True)
    return torch.from_numpy(np.stack([_sample(*scan, count) for scan in scans]))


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
            for slot in range(_BUCKET):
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
