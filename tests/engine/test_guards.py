import json
import math
import os
import re
import subprocess
import sys
from signal import SIGINT, SIGKILL, SIGTERM, SIGUSR1, getsignal

import pytest
import torch

from tests.commands import assert_same_results, learnt, logged, refusal, vote2cap, weights
from tests.small_runs import ROOT
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.text import meteor

STOPS = [
    (SIGKILL, ["pretrain", "before_train_iter", 1]),  # before any checkpoint
    (SIGTERM, ["pretrain", "before_train_iter", 0]),
    (SIGKILL, ["pretrain", "after_run", 4]),  # before the stage's marker
    (SIGINT, ["mle", "before_run", 0]),  # outside the loop
    (SIGINT, ["mle", "before_train_iter", 0]),
    (SIGUSR1, ["mle", "before_val_iter", 2]),
    (SIGKILL, ["mle", "before_save_checkpoint", 3]),
    (SIGKILL, ["scst", "after_val_epoch", 2]),
]


@pytest.mark.skipif(torch.cuda.is_available(), reason="only the CPU repeats itself exactly")
def test_a_run_that_is_stopped_again_and_again_ends_as_any_other(config, whole_run, tmp_path):
    workers = [f"{name}_dataloader.num_workers=1" for name in ("train", "val")]
    arguments = ["train", config, "--work-dir", str(tmp_path), "--resume", "--cfg-options"]
    job = {"arguments": [*arguments, *workers]}
    jobs = [*(job | {"signal": number, "at": at} for number, at in STOPS), job]
    done = subprocess.run(  # it returns once every worker has let go of the pipes
        [sys.executable, "-m", "tests.engine.stoppable", json.dumps(jobs)],
        cwd=ROOT,
        env=os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "Traceback" not in done.stderr
    codes = [-number if number == SIGKILL else 128 + number for number, _ in STOPS]
    assert json.loads(done.stdout.splitlines()[-1]) == [*codes, 0], done.stderr
    saves = [line.split(" - ")[-1] for line in done.stdout.splitlines() if "Saved" in line]
    assert saves == [f"Saved iteration {n}. Continue with --resume." for n in (1, 1, 2)]
    assert_same_results(tmp_path, whole_run)


def test_a_second_run_in_the_same_folder_is_refused(config, tmp_path):
    claim = "import fcntl, sys; f = open(sys.argv[1], 'w'); fcntl.lockf(f, 2); print(); input()"
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-uc", claim, tmp_path / ".lock"], **pipes) as other:
        other.stdout.readline()
        message = refusal("train", config, "--work-dir", tmp_path, "--resume")
        other.communicate(b"\n")
    assert f"{tmp_path}: another run is using" in message


def spoil_gradient(model):
    layer = model.encoder.tokenizer.linears[0]
    return layer.weight.register_hook(lambda grad: grad * math.inf)


def spoil_batch_norm(model):
    def spoil(layer, inputs):
        return inputs[0] * math.nan if layer.training else inputs

    return model.bbox_head.memory.register_forward_pre_hook(spoil)


@pytest.mark.parametrize("spoil", [spoil_gradient, spoil_batch_norm])
def test_a_non_finite_step_changes_nothing(config, tmp_path, on, spoil):
    handles = []

    def spoil_the_second_step(runner):
        if runner.iter == 1:
            handles.append(spoil(runner.model))
        elif handles:
            handles.pop().remove()

    on("before_train_iter", spoil_the_second_step)
    options = [f"default_hooks.checkpoint.{each}" for each in ("interval=1", "max_keep_ckpts=0")]
    arguments = ["--work-dir", tmp_path, "--stage", "pretrain", "--cfg-options", *options]
    vote2cap("train", config, *arguments)

    def state(iteration):
        saved = load_from_local(tmp_path / f"pretrain/iter_{iteration}.pth")
        values = {k: v for k, v in saved["state_dict"].items() if v.is_floating_point()}
        return values, saved["optimizer"]["state"]

    torch.testing.assert_close(state(2), state(1), rtol=0, atol=0)
    assert not all(value.equal(state(2)[0][name]) for name, value in state(3)[0].items())


def test_training_stops_when_no_step_is_finite(config, tmp_path, on):
    handler = getsignal(SIGINT)
    on("before_train", lambda runner: spoil_batch_norm(runner.model))
    options = ["--cfg-options", "custom_hooks.0.patience=3"]
    assert "3 times in a row" in refusal("train", config, "--work-dir", tmp_path, *options)
    assert all(each.isfinite().all() for each in weights(tmp_path / "pretrain/iter_2.pth").values())
    assert getsignal(SIGINT) is handler


@pytest.mark.skipif(torch.cuda.is_available(), reason="only the CPU repeats itself exactly")
def test_running_out_of_memory_leaves_a_snapshot_and_a_remedy(config, whole_run, tmp_path, on):
    def fail(*_):
        raise torch.OutOfMemoryError(
            "CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 is full"
        )

    def spoil_the_last_step(runner):
        if runner.iter == 3:
            runner.model.bbox_head.register_forward_hook(fail)

    arguments = ["train", config, "--work-dir", tmp_path, "--stage", "pretrain", "--resume"]
    on("before_train_iter", spoil_the_last_step)
    message = refusal(*arguments)
    assert "out of memory (Tried to allocate 2.00 GiB" in message
    assert (tmp_path / "pretrain/iter_3.pth").exists()
    on("before_train_iter", lambda runner: None)
    vote2cap(*arguments, "--cfg-options", *re.findall(r"\S+=\w+", message))
    changed = learnt(*(run / "pretrain/iter_4.pth" for run in (tmp_path, whole_run)))
    assert all(name.endswith("num_batches_tracked") for name in changed)


def test_weights_that_overflowed_are_not_saved(config, tmp_path, on):
    def overflow(runner):
        if runner.iter == 3:
            runner.model.encoder.layers[0].attention_norm.weight.data[0] = math.inf

    on("after_train_iter", overflow)
    assert "training diverged" in refusal("train", config, "--work-dir", tmp_path)
    assert not (tmp_path / "pretrain/iter_4.pth").exists()


@pytest.mark.usefixtures("small_table")
@pytest.mark.parametrize("program", ["raise SystemExit(1)", "import time; time.sleep(60)"])
def test_a_failing_or_hung_meteor_ends_no_run(config, whole_run, tmp_path, monkeypatch, program):
    monkeypatch.setattr(meteor, "_command", lambda table: [sys.executable, "-c", program])
    metric = {"type": "DenseCaptionMetric", "meteor_time_limit": 0.3}
    options = [f"stages.mle.val_evaluator.0.{key}={value}" for key, value in metric.items()]
    options += ["default_hooks.checkpoint.save_best=METEOR_0.01", "train_cfg.max_iters=2"]
    start = ["--stage", "mle", "--load-from", whole_run / "pretrain/best.pth"]
    vote2cap("train", config, "--work-dir", tmp_path, *start, "--cfg-options", *options)
    scores = logged(tmp_path / "mle")[-1]
    assert "CIDEr_0.01" in scores
    assert "METEOR_0.01" not in scores
    assert load_from_local(tmp_path / "final.pth")["meta"]["score"] is None
