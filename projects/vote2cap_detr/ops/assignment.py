"""Many linear assignment problems at once."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from .cuda import uses_triton


def assign(costs: Tensor, row_counts: Tensor) -> Tensor:
    """Each row's column [P, R] in the cheapest one-to-one matching of costs [P, R, C], or -1.

    Only the first `row_counts[p]` rows of problem p take part. With more rows than columns, some
    stay unmatched. Non-finite costs count as 0: their loss is what reports them.
    """
    costs = costs.detach().float().nan_to_num(0, 0, 0).contiguous()
    if uses_triton(costs):
        from .cuda import assignment

        return assignment.assign(costs, row_counts.contiguous())
    return assign_reference(costs.cpu(), row_counts).to(costs.device)


def assign_reference(costs: Tensor, row_counts: Tensor) -> Tensor:
    matches = torch.full(costs.shape[:2], -1)
    for cost, count, match in zip(costs.numpy(), row_counts.tolist(), matches.numpy(), strict=True):
        rows, columns = linear_sum_assignment(cost[:count])
        match[rows] = columns
    return matches
