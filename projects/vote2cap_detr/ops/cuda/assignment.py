"""Linear assignment by shortest augmenting paths: one warp per problem, all in registers.

Matching on the GPU lets a whole training step run without waiting for the host.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor


def assign(costs: Tensor, row_counts: Tensor) -> Tensor:
    problems, rows, columns = costs.shape
    matches = costs.new_full((problems, rows), -1, dtype=torch.long)
    _assign[(problems,)](
        *(costs, row_counts, matches, rows, columns),
        BLOCK=triton.next_power_of_2(max(rows, columns)),
        num_warps=1,
    )
    return matches


@triton.jit
def _at(values: tl.tensor, chosen: tl.tensor) -> tl.tensor:
    return tl.sum(tl.where(chosen, values, 0))


@triton.jit(do_not_specialize=["max_rows", "columns"])
def _assign(
    costs: tl.tensor,
    row_counts: tl.tensor,
    matches: tl.tensor,
    max_rows: int,
    columns: int,
    BLOCK: tl.constexpr,
) -> None:
    problem = tl.program_id(0).to(tl.int64)
    costs += problem * max_rows * columns
    rows = tl.load(row_counts + problem).to(tl.int32)
    # The smaller side are the bidders, and each ends up holding one of the larger side's items.
    rows_bid = rows <= columns
    items = tl.arange(0, BLOCK)
    real = items < tl.maximum(rows, columns)
    bidder_stride, item_stride = tl.where(rows_bid, columns, 1), tl.where(rows_bid, 1, columns)

    price = tl.zeros((BLOCK,), tl.float32)
    holder = tl.full((BLOCK,), -1, tl.int32)
    newcomer = 0
    while newcomer < tl.minimum(rows, columns):
        # Dijkstra's search from the newcomer to the nearest free item.
        distance = tl.full((BLOCK,), float("inf"), tl.float32)
        previous = tl.full((BLOCK,), -1, tl.int32)
        settled = ~real
        reached, item, bidder = 0.0, -1, newcomer
        while bidder >= 0:
            net = tl.load(costs + bidder * bidder_stride + items * item_stride, real) + price
            offer = reached + net - _at(net, items == item)
            shorter = (offer < distance) & ~settled
            distance = tl.where(shorter, offer, distance)
            previous = tl.where(shorter, item, previous)
            reached, item = tl.min(
                tl.where(settled, float("inf"), distance), axis=0, return_indices=True
            )
            settled |= items == item
            bidder = _at(holder, items == item)
        price += tl.where(settled & real, reached - distance, 0.0)
        # Along that path, each item passes to the holder of the one before it.
        while item >= 0:
            before = _at(previous, items == item)
            taker = tl.where(before < 0, newcomer, _at(holder, items == before))
            holder = tl.where(items == item, taker, holder)
            item = before
        newcomer += 1

    row, column = tl.where(rows_bid, holder, items), tl.where(rows_bid, items, holder)
    tl.store(matches + problem * max_rows + row, column.to(tl.int64), holder >= 0)
