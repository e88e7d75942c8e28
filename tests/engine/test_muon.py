from copy import deepcopy

import torch

from vote2cap_detr.engine import MuonWithAdamW

MATRICES, OTHERS = [(48, 32), (48, 32), (32, 96)], [(48,), (32, 3), (400, 32)]


def make_weights():
    torch.manual_seed(0)
    return [torch.nn.Parameter(torch.randn(shape)) for shape in MATRICES + OTHERS]


def step(weights, optimizers, seed):
    torch.manual_seed(seed)
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    for optimizer in optimizers:
        optimizer.step()


def test_it_moves_weights_as_torchs_muon_and_adamw_do():
    start, ours, theirs = make_weights(), make_weights(), make_weights()
    optimizer = MuonWithAdamW(ours, lr=0.1, weight_decay=0.05)
    pair = [
        torch.optim.Muon(theirs[:3], lr=0.1, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(theirs[3:], lr=0.1, betas=(0.9, 0.99), weight_decay=0),
    ]
    for seed in range(1, 4):
        step(ours, [optimizer], seed)
        step(theirs, pair, seed)
    for before, found, expected in zip(start, ours, theirs, strict=True):
        assert (found - expected).norm() < 0.03 * (expected - before).norm()  # torch's is in bf16


def test_a_skipped_step_and_a_reload_leave_no_trace():
    plain, interrupted = make_weights(), make_weights()
    first, second = MuonWithAdamW(plain, lr=0.1), MuonWithAdamW(interrupted, lr=0.1)
    step(plain, [first], 1)
    step(interrupted, [second], 1)
    for weight in interrupted:
        weight.grad.fill_(torch.nan)
    second.found_inf = torch.tensor(1.0)
    second.step()
    reloaded = MuonWithAdamW(interrupted, lr=0.1)
    reloaded.load_state_dict(deepcopy(second.state_dict()))
    step(plain, [first], 2)
    step(interrupted, [reloaded], 2)
    torch.testing.assert_close(interrupted, plain, rtol=0, atol=0)
