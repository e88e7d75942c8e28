"""Capturing and compiling change the speed of a step, and nothing else."""

from copy import deepcopy

import pytest
import torch
from mmengine.dataset import pseudo_collate
from mmengine.optim import MultiStepLR

from tests.engine.trainer import Trainer
from vote2cap_detr.datasets.sampler import Draw
from vote2cap_detr.io.configs import read_config

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def trainer(rooms, stage, options=(), **settings):
    options = {
        "train_dataloader.dataset.data_root": str(rooms),
        "model.caption_head.language_model.init_std": 0.02,  # or no caption would earn a reward
        **dict(options),
    }
    return Trainer(read_config("vote2cap_quickstart", options), stage, "cuda", **settings)


def assert_same_step(fast, eager, *args, tolerance=1e-2):
    weights = dict(fast.model.named_parameters()) | dict(fast.model.named_buffers())
    for name, value in eager.model.state_dict().items():
        if name in weights:
            weights[name].data.copy_(value)
    (terms, update), (expected_terms, expected) = fast.step(*args), eager.step(*args)
    torch.testing.assert_close(terms, expected_terms, rtol=tolerance, atol=1e-5)
    assert (update - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("stage", ["pretrain", "mle", "scst"])
def test_captured_and_eager_steps_give_the_same_update(rooms, stage):
    captured, eager = trainer(rooms, stage), trainer(rooms, stage, graphs=False)
    for number in range(4):
        assert_same_step(captured, eager, number)
    assert (len(captured.wrapper.graphs), len(eager.wrapper.graphs)) == (1, 0)


def test_compiled_and_eager_steps_give_the_same_update(rooms):
    compiled, eager = trainer(rooms, "mle", compile=True), trainer(rooms, "mle", graphs=False)
    for number in range(3):
        assert_same_step(compiled, eager, number, tolerance=3e-2)


def test_a_batch_beyond_the_padded_sizes_gets_its_own_graph(rooms):
    def crowd(scans):
        sample = scans[0]["data_samples"]
        truth = sample.gt_instances_3d
        sample.gt_instances_3d = truth = truth[torch.arange(150) % len(truth)]
        truth.bboxes_3d.tensor[:, :3] += torch.randn(150, 3)
        return scans

    captured, eager = trainer(rooms, "mle"), trainer(rooms, "mle", graphs=False)
    for arguments in [(0,), (1,), (2, crowd), (3, crowd), (4,), (5, crowd)]:
        assert_same_step(captured, eager, *arguments)
    assert len(captured.wrapper.graphs) == 2


def test_a_loss_weight_that_a_hook_changes_reaches_a_captured_step(rooms):
    run = trainer(rooms, "pretrain", lr=0)
    before = [run.step(0)[0]["loss_giou"].item() for _ in range(3)][-1]
    run.model.bbox_head.loss.terms["giou"].loss_weight *= 2
    after = [run.step(0)[0]["loss_giou"].item() for _ in range(3)]
    assert after == pytest.approx([2 * before] * 3, rel=1e-3)
    assert len(run.wrapper.graphs) == 1


def test_the_schedule_reaches_a_captured_step(rooms):
    run = trainer(rooms, "pretrain")
    schedule = MultiStepLR(run.wrapper, milestones=[3], gamma=0.5, by_epoch=False)
    lengths = []
    for number in range(5):
        lengths.append(run.step(number)[1].norm().item())
        schedule.step()
    assert lengths == pytest.approx([0.005] * 3 + [0.0025] * 2, rel=1e-2)  # clipped to norm 0.1


@pytest.mark.parametrize("dropout", [0.0, 0.3])
def test_each_replay_draws_new_dropout_masks(rooms, dropout):
    options = {"model.bbox_head.dropout": dropout, "model.encoder.dropout": dropout}
    run = trainer(rooms, "pretrain", options, lr=0, amp=True)
    replays = [run.step(0)[0]["loss"].item() for _ in range(5)][1:]
    assert len(run.wrapper.graphs) == 1
    assert len(set(replays)) == (4 if dropout else 1)


def test_captured_inference_follows_new_weights_and_copies(rooms):
    run = trainer(rooms, "mle")
    model = run.model.eval()
    model.bbox_head.class_branch[-1].bias.data[-1] = -5  # so that there are objects

    def captions(model):
        result = model.test_step(pseudo_collate([run.dataset[Draw(0, 0)]]))[0]
        return result.pred_instances_3d.captions

    first = captions(model)
    assert first == captions(model) == captions(model)
    assert len(model.graphs) == 2
    model.caption_head.language_model.words.weight.data.normal_()
    assert first != captions(model) == captions(deepcopy(model))
