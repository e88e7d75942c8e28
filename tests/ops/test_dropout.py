import pytest
import torch

from vote2cap_detr.ops.cpu.dropout import dropout


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_masks_keep_their_share_and_are_independent(rate):
    torch.manual_seed(0)
    first, second = (dropout(torch.ones(2**20), rate) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (first == 0).float().mean().item() == pytest.approx(rate, abs=0.002)
    others = [second, *(first.roll(step) for step in (1, 2, 3, 256, 1024, 2**16))]
    assert torch.stack([first, *others]).corrcoef()[0, 1:].abs().max() < 0.004


def test_the_seed_decides_the_mask_and_the_gradient_has_it_too():
    x = torch.rand(30, 7, requires_grad=True)
    results = []
    for _ in range(2):
        torch.manual_seed(0)
        results.append(dropout(x.T, 0.3))
    assert torch.equal(*results)
    results[0].sum().backward()
    torch.testing.assert_close(x.grad * x, results[0].T)
