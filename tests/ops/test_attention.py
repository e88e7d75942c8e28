import pytest
import torch

from vote2cap_detr.ops.attention import attention, radius_attention, radius_attention_reference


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


def test_dropout_zeroes_its_share_of_the_weights_and_scales_the_rest():
    torch.manual_seed(0)
    query, key = torch.randn(2, 1, 3, 201, 8)
    identity, mask = torch.eye(201).expand(1, 3, -1, -1), torch.ones(201, 201).tril().bool()
    plain, dropped = (attention(query, key, identity, mask, rate) for rate in (0.0, 0.1))
    torch.testing.assert_close(dropped, (dropped > 0) * plain / 0.9)
    assert (dropped[..., mask] == 0).float().mean().item() == pytest.approx(0.1, abs=0.005)
