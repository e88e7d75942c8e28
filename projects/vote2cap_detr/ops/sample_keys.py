"""What the two kernels of farthest point sampling share.

Both keep, per point, a key whose high half is the squared distance to the nearest sample and
whose low half is the inverted index: the largest key is the farthest point, the first among
equals. A new sample updates only the buckets that it can reach.
"""

from torch import Tensor

from .buckets import split_into_buckets

LOW_HALF = 2**32 - 1
UNREACHED = 0x7F800000 << 32  # the bits of float32 infinity


def keyed_buckets(xyz: Tensor, bucket_size: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The kernels' inputs: bucketed points, each bucket's low and high corner, and the keys."""
    buckets, indices = split_into_buckets(xyz, bucket_size)
    return buckets, buckets.amin(-1), buckets.amax(-1), (UNREACHED + LOW_HALF) - indices
