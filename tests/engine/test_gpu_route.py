"""The code that a GPU takes, run on a CPU: padded, dense, and with Triton's interpreter.

A CUDA graph replays fixed kernels. So what it captures may neither read a tensor on the host, nor
send one from there, nor take another course for another batch.
"""

from collections import defaultdict
from contextlib import contextmanager

import pytest
import torch
from mmengine.dataset import pseudo_collate
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from tests.engine.trainer import Trainer
from tests.small_runs import small_config
from vote2cap_detr.acceleration import graphs
from vote2cap_detr.acceleration.python_state import PythonState
from vote2cap_detr.datasets.sampler import Draw
from vote2cap_detr.models import decoding, detector, scst, targets
from vote2cap_detr.ops import cuda

interpreter = pytest.importorskip("triton.runtime.interpreter")
pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU tests cover this")

aten = torch.ops.aten
INDEXING = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default)
WAITS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class NotCapturableError(AssertionError):
    pass


class NoHostCopies(TorchFunctionMode):
    """On a CPU these reach no kernel."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func in (torch.Tensor.cpu, torch.Tensor.numpy, torch.Tensor.tolist, torch.tensor):
            raise NotCapturableError(func)
        return func(*args, **kwargs or {})


class Launches(TorchDispatchMode):
    """Lists the kernels, each with its arguments' shapes and constants."""

    def __init__(self):
        super().__init__()
        self.kernels = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func in INDEXING:
            needs_host = any(torch.is_tensor(i) and i.dtype == torch.bool for i in args[1])
        elif func is aten.lift_fresh.default:
            needs_host = args[0].ndim > 0
        else:
            needs_host = WAITS.intersection(func.tags)
        if needs_host:
            raise NotCapturableError(func)
        leaves = tree_leaves((args, kwargs))
        self.kernels.append((func, [x.shape if torch.is_tensor(x) else x for x in leaves]))
        return func(*args, **kwargs or {})


@contextmanager
def gpu_route():
    """Gives, for each function that a GPU would capture, the kernels of each of its calls."""
    calls = defaultdict(list)
    launch = interpreter.GridExecutor.__call__

    def capture(cache, function, *args, reads=None):
        with NoHostCopies(), Launches() as launches:
            result = function(*args)
        calls[function.__name__].append(launches.kernels)
        return result

    def interpret(*args, **kwargs):
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            return launch(*args, **kwargs)

    def padded_size(size, step, device):
        return graphs.padded_size(size, step, torch.device("cuda"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.Tensor, "is_cuda", True)
        patch.setattr(cuda, "_triton_runs", lambda: True)
        patch.setattr(decoding, "is_capturing", lambda: True)
        patch.setattr(graphs.GraphCache, "run", capture)
        patch.setattr(interpreter.GridExecutor, "__call__", interpret)
        for module in (targets, detector, scst):
            patch.setattr(module, "padded_size", padded_size)
        yield calls


def small_trainer(name, rooms, tmp_path, stage, dropout=True):
    config = small_config(name, rooms, tmp_path)
    if "decoder" in config.model.bbox_head:
        config.model.bbox_head.decoder.num_layers = 4  # the interpreter is slow to match
    if "num_adapters" in config.model.caption_head:
        config.model.caption_head.num_adapters = 4
    trainer = Trainer(config, stage, "cpu")
    if not dropout:
        for module in trainer.model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
    return trainer


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x.sum().item(),
        lambda x: x.tolist(),
        lambda x: x[x > 0],
        lambda x: x.nonzero(),
        lambda x: x[[0, 1]],
        lambda x: x + x.new_tensor([1, 2]),
        lambda x: (x.register_hook(lambda grad: grad / grad[0].item()), x.sum().backward()),
    ],
)
def test_the_check_finds_what_a_graph_cannot_hold(fault):
    x = torch.ones(2, requires_grad=True)
    with gpu_route(), pytest.raises(NotCapturableError):
        graphs.GraphCache(None).run(fault, x)


@pytest.mark.parametrize("stage", ["pretrain", "mle", "scst"])
@pytest.mark.parametrize(
    "name", ["vote2cap_pp_scanrefer", "vote2cap_next_scanrefer", "votenet_scanrefer"]
)
def test_a_step_launches_the_same_kernels_for_any_batch(rooms, tmp_path, name, stage):
    trainer = small_trainer(name, rooms, tmp_path, stage)
    with gpu_route() as calls:
        for number in (0, 2):
            trainer.step(number)
    assert set(calls) == {"_differentiate", *["_search"] * (stage == "scst")}
    for first, second in calls.values():
        assert first == second


@pytest.mark.parametrize("stage", ["pretrain", "mle", "scst"])
def test_the_gpu_route_takes_the_cpus_step(rooms, tmp_path, stage):
    cpu, gpu = (small_trainer("vote2cap_scanrefer", rooms, tmp_path, stage, False) for _ in "ab")
    expected_terms, expected = cpu.step(0)
    with gpu_route():
        terms, update = gpu.step(0)
    torch.testing.assert_close(terms, expected_terms, rtol=1e-3, atol=1e-6)
    assert (update - expected).norm() < 1e-2 * expected.norm()


@pytest.mark.parametrize("stage", ["mle", "scst"])
def test_only_a_hooks_change_outdates_what_a_step_captured(rooms, tmp_path, stage, monkeypatch):
    trainer, watched = small_trainer("vote2cap_pp_scanrefer", rooms, tmp_path, stage), []

    def run(cache, function, *args, reads=None):
        watched.append(PythonState(reads))
        return function(*args)

    monkeypatch.setattr(graphs.GraphCache, "run", run)
    for number in range(2):
        trainer.step(number)
    assert not any(state.has_changed() for state in watched)
    trainer.model.bbox_head.loss.terms["giou"].loss_weight = 0
    assert all(state.has_changed() for state in watched)


def test_the_gpu_route_gives_the_cpus_captions(rooms, tmp_path):
    trainer = small_trainer("vote2cap_scanrefer", rooms, tmp_path, "mle")
    model = trainer.model.eval()
    model.bbox_head.class_branch[-1].bias.data[-1] = -5  # so that there are objects

    def predict():
        batches = (pseudo_collate([trainer.dataset[Draw(scan, 0)]]) for scan in range(2))
        return [model.test_step(batch)[0].pred_instances_3d for batch in batches]

    expected = predict()
    with gpu_route() as calls:
        found = predict()
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.captions == theirs.captions != []
        torch.testing.assert_close(ours.bboxes_3d.tensor, theirs.bboxes_3d.tensor)
    assert set(calls) == {"_find_boxes", "_search"}
    for first, second in calls.values():
        assert first == second
