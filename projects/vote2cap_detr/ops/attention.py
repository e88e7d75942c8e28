"""Attention, in general and where a token sees only the tokens near it."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .buckets import spatial_order
from .points import squared_distances

_BLOCK = 128


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, dropout_p: float = 0.0
) -> Tensor:
    """torch's fused attention. On a CPU with dropout it has none, and mostly draws random numbers;
    this cuts four from each draw. The mask is then boolean, and leaves every query a key."""
    if query.is_cuda or not dropout_p:
        return scaled_dot_product_attention(query, key, value, mask, dropout_p)
    scores = query * query.shape[-1] ** -0.5 @ key.mT
    weights = (scores if mask is None else scores.masked_fill_(~mask, -torch.inf)).softmax(-1)
    draws = torch.empty(weights.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    draws = draws.view(torch.int16)[: weights.numel()].view_as(weights)
    kept = draws >= round(dropout_p * 2**16) - 2**15
    return (weights * kept) @ value / (1 - dropout_p)


def radius_attention(
    query: Tensor, key: Tensor, value: Tensor, xyz: Tensor, radius: float, dropout_p: float = 0.0
) -> Tensor:
    """Attend within `radius`. Query, key, value and result are [B, H, T, D]; `xyz` is [B, T, 3]."""
    if xyz.is_cuda or xyz.shape[1] <= 4 * _BLOCK:
        return radius_attention_reference(query, key, value, xyz, radius, dropout_p)
    scans = zip(query, key, value, xyz, strict=True)
    return torch.stack([_attend_by_block(*scan, radius, dropout_p) for scan in scans])


def radius_attention_reference(
    query: Tensor, key: Tensor, value: Tensor, xyz: Tensor, radius: float, dropout_p: float = 0.0
) -> Tensor:
    near = squared_distances(xyz, xyz) < radius**2
    return attention(query, key, value, near[:, None], dropout_p)


def _attend_by_block(
    query: Tensor, key: Tensor, value: Tensor, xyz: Tensor, radius: float, dropout_p: float
) -> Tensor:
    """A compact block of queries sees few keys, so most of the dense product is never formed."""
    order = spatial_order(xyz.mT)
    seen, masks = [], []
    for block in xyz[order].split(_BLOCK):
        gap = xyz.clamp(block.amin(0), block.amax(0)) - xyz
        candidates = (gap.abs().amax(1) <= radius).nonzero()[:, 0]
        near = squared_distances(block, xyz[candidates]) < radius**2
        needed = near.any(0)
        seen.append(candidates[needed])
        masks.append(near[:, needed])

    def blocks(tokens: Tensor, indices: Tensor, sizes: int | list[int]) -> tuple[Tensor, ...]:
        return tokens.transpose(0, 1).index_select(0, indices).transpose(0, 1)[None].split(sizes, 2)

    sizes, indices = [len(keys) for keys in seen], torch.cat(seen)
    inputs = (
        blocks(query, order, _BLOCK),
        blocks(key, indices, sizes),
        blocks(value, indices, sizes),
    )
    results = [
        attention(*block, dropout_p=dropout_p)[0].transpose(0, 1)
        for block in zip(*inputs, masks, strict=True)
    ]
    return torch.cat(results).index_select(0, order.argsort()).transpose(0, 1)
