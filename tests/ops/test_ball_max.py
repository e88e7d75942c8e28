import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.ops.ball_max import ball_max, ball_max_reference
from vote2cap_detr.ops.ball_query import ball_query
from vote2cap_detr.ops.points import take_members


@pytest.mark.parametrize("form", [ball_max, ball_max_reference])
@given(seed=st.integers(0, 2**31), slots=st.integers(1, 9), radius=st.floats(0.05, 1))
def test_each_form_gives_the_maximum_and_its_gradient(form, seed, slots, radius):
    torch.manual_seed(seed)
    xyz, values = torch.rand(2, 40, 3), torch.randn(2, 40, 5, requires_grad=True)
    balls, upstream = ball_query(xyz, xyz[:, :7], radius, slots), torch.randn(2, 7, 5)
    found, expected = form(values, balls), take_members(values, balls).amax(2)
    assert torch.equal(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, values, upstream) for each in (found, expected))
    )
