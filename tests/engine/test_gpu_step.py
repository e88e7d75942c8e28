"""Capturing and compiling change the speed of a step, and nothing else."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
import torch
from mmengine.dataset import pseudo_collate
from mmengine.optim import MultiStepLR

from tests.engine.trainer import Trainer
from tests.small_runs import small_config
from vote2cap_detr.acceleration.graphs import GraphCache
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


@pytest.mark.parametrize("stage", ["pretrain", "mle"])
def test_our_own_models_step_is_captured_too(rooms, stage):
    config = small_config("vote2cap_next_scanrefer", rooms, "")
    captured, eager = (Trainer(config, stage, "cuda", graphs=graphs) for graphs in (True, False))
    for module in (*captured.model.modules(), *eager.model.modules()):
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    for number in range(4):
        assert_same_step(captured, eager, number)
    assert len(captured.wrapper.graphs) == 1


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


def test_a_new_shape_does_not_run_beside_the_memory_of_a_graph():
    graphs, size = GraphCache(lambda tensor: True), 2**28  # a GiB of float32

    def step(x):
        return x.new_ones(size).sum() + x

    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_reserved()
    for length in (1, 1, 2, 2, 1, 3):
        graphs.run(step, torch.zeros(length, device="cuda"))
    assert torch.cuda.max_memory_reserved() - before < 1.5 * 4 * size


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


def captioner(rooms):
    """A model, and a function that gives a model's objects in one of the scans."""
    run = trainer(rooms, "mle")
    model = run.model.eval()
    model.bbox_head.class_branch[-1].bias.data[-1] = -5  # so that there are objects
    scans = [run.dataset[Draw(scan, 0)] for scan in range(4)]

    def objects(model, scan=0):
        found = model.test_step(pseudo_collate([deepcopy(scans[scan])]))[0].pred_instances_3d
        return found.captions, found.scores_3d.tolist()

    return model, objects


def test_captured_inference_follows_new_weights_and_copies(rooms):
    model, objects = captioner(rooms)
    first = objects(model)[0]
    assert first == objects(model)[0] == objects(model)[0]
    assert len(model.graphs) == 2
    model.caption_head.language_model.words.weight.data.normal_()
    assert first != objects(model)[0] == objects(deepcopy(model))[0]


def test_the_gpu_finds_the_cpus_objects(rooms):
    model, objects = captioner(rooms)
    expected_captions, expected_scores = objects(deepcopy(model).cpu())
    for _ in range(3):
        captions, scores = objects(model)
        assert scores == pytest.approx(expected_scores, abs=1e-4)
        assert sorted(captions) == sorted(expected_captions)


def test_captured_inference_outlives_a_users_autocast(rooms):
    model, objects = captioner(rooms)
    for dtype in (torch.bfloat16, torch.float16):
        with torch.autocast("cuda", dtype):
            expected = objects(deepcopy(model))[1]
            for _ in range(2):
                objects(model)
        # These take the places of the casts that autocast has just freed.
        litter = [torch.full_like(each, torch.nan, dtype=dtype) for each in model.parameters()]
        with torch.autocast("cuda", dtype):
            assert objects(model)[1] == pytest.approx(expected, abs=1e-3)
        del litter


def test_threads_on_their_own_streams_get_their_own_objects(rooms):
    model, objects = captioner(rooms)
    expected = [objects(model, scan % 4) for scan in range(8)][4:]

    def on_own_stream(scan):
        with torch.cuda.stream(torch.cuda.Stream()):
            return objects(model, scan)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(on_own_stream, [*range(4)] * 5)) == expected * 5
