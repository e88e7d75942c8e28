import torch
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.ops.largest import largest


@given(st.integers(0, 1000), st.integers(1, 6), st.integers(0, 700), st.floats(0, 1))
def test_it_finds_what_torch_finds_also_among_ties(seed, count, others, ruled_out):
    torch.manual_seed(seed)
    values = torch.randn(3, count + others).round(decimals=seed % 4)
    values[torch.rand_like(values) < ruled_out] = -torch.inf
    found, indices = largest(values, count)
    assert torch.equal(found, values.topk(count).values)
    assert all(len(row.unique()) == count for row in indices)
