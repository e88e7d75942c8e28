import pytest
import torch

from vote2cap_detr.ops.attention import radius_attention, radius_attention_reference


@pytest.mark.parametrize("radius", [0.05, 0.6, 20.0])
def test_blocks_give_the_dense_result_and_gradients(radius):
    torch.manual_seed(0)
    xyz = (torch.rand(2, 700, 3) * 40).round() / 10
    tokens = torch.randn(3, 2, 2, 700, 8, requires_grad=True)
    weights = torch.randn(2, 2, 700, 8)
    results = [op(*tokens, xyz, radius) for op in (radius_attention, radius_attention_reference)]
    gradients = [torch.autograd.grad(result, tokens, weights)[0] for result in results]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*gradients)
