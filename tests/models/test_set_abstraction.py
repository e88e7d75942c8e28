from copy import deepcopy

import pytest
import torch

from vote2cap_detr.models.set_abstraction import SetAbstraction


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("channels", [0, 5])
@pytest.mark.parametrize("dense", [True, False], ids=["as on a GPU", "as on a CPU"])
def test_the_shortcuts_change_neither_result_nor_gradient_nor_statistics(
    training, channels, dense, monkeypatch
):
    monkeypatch.setattr("vote2cap_detr.ops.cpu.ball_pooling._CHUNK_VALUES", 5000)
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: dense)
    torch.manual_seed(0)
    fast = SetAbstraction(channels, radius=0.25, slots=12, widths=[8, 8, 16]).train(training)
    for weight in fast.norms.parameters():
        weight.data.normal_()
    plain = deepcopy(fast)
    xyz = (torch.rand(2, 300, 3) + 20).requires_grad_()
    features = torch.randn(2, 300, channels, requires_grad=True)
    inputs = xyz, features, xyz[:, :200], fast.find_balls(xyz, xyz[:, :200])

    results = fast(*inputs), plain.forward_plainly(*inputs)
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(fast.state_dict(), plain.state_dict())
    weights = torch.randn_like(results[0])
    gradients = (
        torch.autograd.grad(result, [xyz, features, *module.parameters()], weights)
        for result, module in zip(results, (fast, plain), strict=True)
    )
    for found, expected in zip(*gradients, strict=True):
        assert (found - expected).norm() <= 1e-3 * expected.norm()


@pytest.mark.parametrize("fixed", [[0, 1, 2], [0], [2]])
def test_a_norm_in_eval_mode_keeps_its_statistics_and_uses_them(fixed):
    torch.manual_seed(0)
    module = SetAbstraction(2, radius=0.25, slots=12, widths=[8, 8, 16])
    for index in fixed:
        module.norms[index].eval()
    plain, xyz = deepcopy(module), torch.rand(2, 300, 3)
    inputs = xyz, torch.randn(2, 300, 2), xyz[:, :50], module.find_balls(xyz, xyz[:, :50])
    result = module(*inputs)
    assert [not norm.running_mean.any() for norm in module.norms] == [i in fixed for i in range(3)]
    torch.testing.assert_close(result, plain.forward_plainly(*inputs), atol=1e-4, rtol=1e-4)
