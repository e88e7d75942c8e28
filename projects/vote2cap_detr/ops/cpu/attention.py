"""Attention with dropout, which torch does not fuse on a CPU, and attention within a radius."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ..buckets import spatial_order
from .dropout import dropout
from .jit import cpu_kernel

BLOCK = 128
_CACHED_SCORES = 2**19


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, dropout_p: float = 0.0
) -> Tensor:
    if not dropout_p:
        return scaled_dot_product_attention(query, key, value, mask)
    heads_at_once = max(_CACHED_SCORES // (len(query) * query.shape[2] * key.shape[2]), 1)
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, -torch.inf)
    parts = (each.split(heads_at_once, 1) for each in (query * query.shape[3] ** -0.5, key, value))
    results = []
    for queries, keys, values in zip(*parts, strict=True):
        scores = queries @ keys.mT
        weights = (scores if mask is None else scores.add_(mask)).softmax(-1)
        results.append(dropout(weights, dropout_p) @ values)
    return torch.cat(results, 1)


def radius_attention(
    query: Tensor, key: Tensor, value: Tensor, xyz: Tensor, radius: float, dropout_p: float
) -> Tensor:
    scans = zip(query, key, value, xyz, strict=True)
    return torch.stack([_attend_by_block(*scan, radius, dropout_p) for scan in scans])


def _attend_by_block(
    query: Tensor, key: Tensor, value: Tensor, xyz: Tensor, radius: float, dropout_p: float
) -> Tensor:
    """A compact block of queries sees few keys, so most of the dense product is never formed."""
    order = spatial_order(xyz.mT)
    by_axis = xyz.detach().T.contiguous().numpy()
    found = (_keys_in_reach(by_axis, block.numpy(), radius) for block in order.split(BLOCK))
    seen, masks = zip(*(map(torch.from_numpy, pair) for pair in found), strict=True)

    def blocks(tokens: Tensor, indices: Tensor, sizes: int | list[int]) -> tuple[Tensor, ...]:
        return tokens.transpose(0, 1).index_select(0, indices).transpose(0, 1)[None].split(sizes, 2)

    sizes, indices = [len(keys) for keys in seen], torch.cat(seen)
    inputs = (
        blocks(query, order, BLOCK),
        blocks(key, indices, sizes),
        blocks(value, indices, sizes),
    )
    results = [
        attention(*block, dropout_p=dropout_p)[0].transpose(0, 1)
        for block in zip(*inputs, masks, strict=True)
    ]
    return torch.cat(results).index_select(0, order.argsort()).transpose(0, 1)


@cpu_kernel
def _keys_in_reach(
    by_axis: np.ndarray, block: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Those of tokens [3, T] that any in `block` sees, and what to add to its scores of them."""
    xs, ys, zs, limit = by_axis[0], by_axis[1], by_axis[2], np.float32(radius * radius)
    near, needed = np.empty((len(block), len(xs)), np.bool_), np.zeros(len(xs), np.bool_)
    for row, token in enumerate(block):
        x, y, z = by_axis[:, token]
        for key in range(len(xs)):
            dx, dy, dz = x - xs[key], y - ys[key], z - zs[key]
            near[row, key] = dx * dx + dy * dy + dz * dz < limit
            needed[key] |= near[row, key]
    seen = np.flatnonzero(needed)
    mask = np.empty((len(block), len(seen)), np.float32)
    levels = np.array([-np.inf, 0], np.float32)  # a branch would be mispredicted
    for row in range(len(block)):
        for column in range(len(seen)):
            mask[row, column] = levels[np.uint8(near[row, seen[column]])]
    return seen, mask
