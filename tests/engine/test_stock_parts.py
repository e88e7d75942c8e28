"""mmengine's own loops, wrappers, hooks and data sets work with ours, or are refused by name."""

import math
import shutil
from itertools import pairwise
from typing import ClassVar

import pytest
import torch
from mmdet3d.registry import VISBACKENDS
from mmengine.runner import Runner
from mmengine.visualization import BaseVisBackend

from tests.commands import (
    STAGES,
    assert_same_results,
    child_of,
    learnt,
    logged,
    refusal,
    vote2cap,
    weights,
)
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.engine.runners import stage_config
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.io.files import read_json

EPOCH = 3  # iterations: six scans, two a batch
BY_ITER = "train_cfg.type=IterBasedTrainLoop"
BY_EPOCH = "train_cfg.type=EpochBasedTrainLoop train_cfg.max_iters=None train_cfg.max_epochs=2"
STOCK_HOOK = "default_hooks.checkpoint.type=CheckpointHook"
EMA = "custom_hooks = [*_base_.custom_hooks, dict(type='EMAHook', momentum=0.01)]"


def train(config, folder, options="", *flags):
    options = ["--cfg-options", *options.split()] if options else []
    vote2cap("train", config, "--work-dir", folder, *flags, *options)


def steps(folder):
    return [row for row in logged(folder) if "loss" in row]


@pytest.mark.parametrize(
    ("options", "length"),
    [
        (BY_ITER, 4),
        (f"{BY_ITER} train_cfg.max_iters=None train_cfg.max_epochs=1", EPOCH),
        (f"{BY_ITER} optim_wrapper.type=AmpOptimWrapper train_dataloader.num_workers=1", 4),
        (f"{BY_EPOCH} optim_wrapper.type=OptimWrapper", 2 * EPOCH),
        (f"{BY_EPOCH} train_dataloader.sampler.type=DefaultSampler", 2 * EPOCH),
        ("train_cfg.by_epoch=False train_dataloader.collate_fn.type=pseudo_collate", 4),
        ("optim_wrapper.type=OptimWrapper optim_wrapper.accumulative_counts=2", 4),
        ("optim_wrapper.type=OptimWrapper optim_wrapper.amp=True", 4),
        ("optim_wrapper.optimizer.type=RMSprop", 4),
    ],
)
def test_stock_loops_and_wrappers_train_all_stages(config, tmp_path, options, length):
    train(config, tmp_path, options)
    for stage in STAGES:
        rows = steps(tmp_path / stage)
        assert [row["step"] for row in rows] == [*range(1, length + 1)]
        assert all(math.isfinite(row["loss"]) for row in rows)
        assert rows[-1]["grad_norm"] > 0
    changed = learnt(tmp_path / "mle/best.pth", tmp_path / "final.pth")
    assert {name.partition(".")[0] for name in changed} == {"caption_head"}


def test_a_stage_trains_on_mmengines_own_runner(config, whole_run, tmp_path):
    stage = stage_config(read_config(config), "mle")
    stage.update(work_dir=str(tmp_path / "mle"), load_from=str(whole_run / "pretrain/best.pth"))
    stage.train_dataloader.persistent_workers = stage.val_dataloader.persistent_workers = False
    Runner.from_cfg(stage).train()
    found, expected = (steps(run / "mle")[0] for run in (tmp_path, whole_run))
    assert found["loss_giou"] == expected["loss_giou"]
    assert found["loss_caption"] == pytest.approx(expected["loss_caption"], rel=0.05)


def test_train_step_takes_the_step_of_the_fast_path(config, whole_run, tmp_path):
    train(config, tmp_path, "optim_wrapper.type=OptimWrapper", "--stage", "pretrain")
    for ours, stock in zip(
        *(steps(run / "pretrain") for run in (whole_run, tmp_path)), strict=True
    ):
        for key in ("loss", "grad_norm"):
            assert stock[key] == pytest.approx(ours[key], rel=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("train_cfg.type=EpochBasedTrainLoop", "EpochBasedTrainLoop counts epochs"),
        (f"{BY_EPOCH} train_dataloader.sampler.type=InfiniteSampler", "never end its first epoch"),
        ("stages.scst.train_dataloader.sampler.type=DefaultSampler", "Use DefaultSampler with"),
        (f"{BY_ITER} stages.mle.param_scheduler.0.by_epoch=True", "would never step"),
        ("stages.scst.optim_wrapper.optimizer.rate=1", "'rate'"),
        ("stages.mle.load_from=old.pth", "load_from is for the whole run"),
        ("activation_checkpointing=[encoder]", "activation_checkpointing would"),
        ("stages.scst.train_cfg.type=Loop", "'Loop' is not a known loop"),
        ("stages.scst.model.train_cfg.frozen=[caption_head]", "nothing to train"),
        ("stages.mle.model.train_cfg.frozen=[backbone]", "cannot freeze backbone"),
    ],
)
def test_what_cannot_work_is_refused_before_the_first_step(config, tmp_path, on, options, cause):
    on("before_train", lambda runner: pytest.fail("it began to train"))
    assert cause in refusal(
        "train", config, "--work-dir", tmp_path, "--cfg-options", *options.split()
    )


def test_a_stock_wrapper_skips_a_step_that_is_not_finite(config, tmp_path, on):
    def spoil(runner):
        layer = runner.model.encoder.tokenizer.linears[0]
        layer.weight.register_hook(lambda grad: grad * (math.inf if runner.iter >= 2 else 1))

    on("before_train", spoil)
    train(config, tmp_path, "optim_wrapper.type=OptimWrapper", "--stage", "pretrain")
    changed = learnt(tmp_path / "pretrain/iter_2.pth", tmp_path / "pretrain/iter_4.pth")
    assert all(name.endswith("num_batches_tracked") for name in changed)


def test_a_scheduler_by_epoch_steps_at_each_epoch_also_across_a_resumption(config, tmp_path):
    text = "stages = dict(pretrain=dict(param_scheduler=[dict(type='ExponentialLR', gamma=0.5)]))"
    child, whole = child_of(config, tmp_path, text), tmp_path / "whole"
    options = "train_cfg.max_iters=8 default_hooks.checkpoint.interval=1"
    options += " default_hooks.checkpoint.max_keep_ckpts=0"
    train(child, whole, options, "--stage", "pretrain")
    rates = [5e-4 * 0.5 ** (step // EPOCH) for step in range(8)]
    assert [row["lr"] for row in steps(whole / "pretrain")] == pytest.approx(rates)
    for stop in (EPOCH, EPOCH + 1):
        run, snapshot = tmp_path / str(stop), whole / f"pretrain/iter_{stop}.pth"
        train(child, run, options, "--stage", "pretrain", "--resume", snapshot)
        assert [row["lr"] for row in steps(run / "pretrain")] == pytest.approx(rates[stop:])
        assert not learnt(run / "pretrain/iter_8.pth", whole / "pretrain/iter_8.pth")


def test_epoch_hooks_fire_at_real_epochs(config, tmp_path, on):
    seen = []
    on("before_train_epoch", lambda runner: seen.append(("begin", runner.epoch, runner.iter)))
    on("after_train_epoch", lambda runner: seen.append(("end", runner.epoch, runner.iter)))
    train(config, tmp_path, "", "--stage", "pretrain")
    assert seen == [("begin", 0, 0), ("end", 0, 3), ("begin", 1, 3), ("end", 1, 4)]


@pytest.mark.parametrize("options", ["", f"{STOCK_HOOK} default_hooks.checkpoint.by_epoch=False"])
def test_with_an_average_the_saved_weights_are_those_that_were_scored(
    config, tmp_path, on, options
):
    scored = {}

    def remember(runner):
        scored[runner.iter] = {k: v.clone() for k, v in runner.model.state_dict().items()}

    on("after_val_iter", remember)
    child = child_of(config, tmp_path, EMA)
    train(child, tmp_path, options, "--stage", "pretrain")
    best = load_from_local(tmp_path / "final.pth")
    torch.testing.assert_close(
        dict(best["state_dict"]), scored[best["meta"]["iter"]], rtol=0, atol=0
    )

    metric = "stages.pretrain.test_evaluator.0.iou_thresholds=[0.01]"
    arguments = ["--work-dir", tmp_path, "--stage", "pretrain", "--cfg-options", metric]
    vote2cap("test", child, tmp_path / "final.pth", *arguments)
    assert read_json(tmp_path / "metrics.json")["mAP_0.01"] == best["meta"]["score"]


@pytest.mark.parametrize("buffers", [False, True])
def test_an_average_starts_from_a_checkpoint_of_other_words_and_resumes(
    config, whole_run, other_words, tmp_path, buffers
):
    text = EMA.replace("momentum", f"update_buffers={buffers}, momentum")
    child, run = child_of(config, tmp_path, text), tmp_path / "run"
    flags = ["--data-root", other_words, "--stage", "mle", "scst"]
    train(child, run, "", *flags, "--load-from", whole_run / "final.pth")
    train(child, tmp_path / "again", "", *flags, "--resume", run / "mle/iter_2.pth")
    assert_same_results(tmp_path / "again", run, STAGES[1:])
    vote2cap("test", child, run / "final.pth", "--data-root", other_words, "--work-dir", run)


@pytest.mark.parametrize(
    ("options", "first", "lost"),
    [
        (f"{STOCK_HOOK} default_hooks.checkpoint.by_epoch=False", 3, ["iter_4.pth"]),
        (f"{STOCK_HOOK} default_hooks.checkpoint.interval=1", 4, ["iter_4.pth", "epoch_2.pth"]),
        (
            f"{BY_EPOCH} {STOCK_HOOK} default_hooks.checkpoint.interval=1",
            4,
            ["iter_6.pth", "epoch_2.pth"],
        ),
        (BY_EPOCH, 4, ["iter_6.pth"]),
    ],
)
def test_stock_hooks_and_loops_pass_on_their_best_and_resume(
    config, tmp_path, options, first, lost
):
    options += " stages.mle.val_evaluator.0.type=DenseCaptionMetric"
    options += " stages.mle.val_evaluator.0.metrics=[CIDEr]"
    options += " stages.mle.default_hooks.checkpoint.save_best=CIDEr_0.01"
    train(config, tmp_path, options)
    scores = [row["CIDEr_0.01"] for row in logged(tmp_path / "mle") if "CIDEr_0.01" in row]
    assert load_from_local(tmp_path / "mle/best.pth")["meta"]["score"] == max(scores)

    for name in ("finished.json", *lost):
        (tmp_path / "scst" / name).unlink()
    for logs in tmp_path.glob("scst/2*"):
        shutil.rmtree(logs)
    train(config, tmp_path, options, "--resume")
    assert steps(tmp_path / "scst")[0]["step"] == first


@pytest.mark.parametrize(
    "wrapped",
    [
        "type='RepeatDataset', times=2, dataset=inner",
        "type='ConcatDataset', datasets=[inner, inner]",
    ],
)
def test_wrapped_data_sets_train_and_resume_exactly(config, rooms, tmp_path, on, wrapped):
    text = f"""
        inner = dict(_base_.train_dataloader.dataset, data_root="replaced by the flag")
        train_dataloader = dict(dataset=dict(_delete_=True, {wrapped}))
    """
    child, lengths = child_of(config, tmp_path, text), []
    on("before_train", lambda runner: lengths.append(len(runner.train_dataloader)))
    train(child, tmp_path / "run", "", "--data-root", rooms)
    assert lengths == [2 * EPOCH] * 3
    snapshot = tmp_path / "run/pretrain/iter_2.pth"
    train(child, tmp_path / "again", "", "--data-root", rooms, "--resume", snapshot)
    assert_same_results(tmp_path / "again", tmp_path / "run")


def test_a_wrapper_that_inherits_a_data_sets_keys_is_refused(config, tmp_path):
    wrapped = "type='RepeatDataset', times=2, dataset=_base_.val_dataloader.dataset"
    child = child_of(config, tmp_path, f"train_dataloader = dict(dataset=dict({wrapped}))")
    assert "Give it _delete_=True" in refusal("train", child)


@pytest.mark.parametrize(
    "option",
    [
        "optim_wrapper.paramwise_cfg.custom_keys.encoder.lr_mult=0",
        "model.train_cfg.frozen=[encoder]",
    ],
)
def test_a_frozen_part_keeps_its_weights_and_statistics(config, whole_run, tmp_path, option):
    start = whole_run / "pretrain/best.pth"
    train(config, tmp_path, option, "--stage", "mle", "--load-from", start)
    changed = learnt(start, tmp_path / "mle/iter_4.pth")
    assert {name.partition(".")[0] for name in changed} == {"bbox_head", "_extra_state"}


def test_a_hook_may_freeze_and_thaw_weights(config, tmp_path, on):
    on(
        "before_train_iter",
        lambda runner: runner.model.encoder.requires_grad_(runner.iter in (0, 3)),
    )
    options = "default_hooks.checkpoint.interval=1 default_hooks.checkpoint.max_keep_ckpts=0"
    train(config, tmp_path, options, "--stage", "pretrain")
    snapshots = [tmp_path / f"pretrain/iter_{number}.pth" for number in range(1, 5)]
    name = "encoder.layers.0.attention.key.weight"
    assert [name in learnt(*pair) for pair in pairwise(snapshots)] == [False, False, True]


def test_a_hook_cannot_thaw_what_the_stage_freezes(config, tmp_path, on):
    on("before_train_iter", lambda runner: runner.model.encoder.requires_grad_(True))
    options = ["--cfg-options", "model.train_cfg.frozen=[encoder]"]
    assert "frozen for the whole stage" in refusal(
        "train", config, "--work-dir", tmp_path, *options
    )


def test_a_hooks_eval_mode_outlasts_validation(config, tmp_path, on):
    on("before_train_epoch", lambda runner: runner.model.encoder.eval())
    train(config, tmp_path, "", "--stage", "pretrain")
    assert not weights(tmp_path / "pretrain/iter_4.pth")[
        "encoder.tokenizer.norms.0.running_mean"
    ].any()


def test_a_hook_gets_tensors(config, tmp_path):
    text = "custom_hooks = [dict(type='mmdet.CheckInvalidLossHook', interval=1)]"
    train(child_of(config, tmp_path, text), tmp_path, "", "--stage", "pretrain")
    assert len(steps(tmp_path / "pretrain")) == 4


def test_a_snapshot_waits_for_accumulated_gradients(config, tmp_path):
    options = "optim_wrapper.accumulative_counts=3 train_cfg.val_interval=4"
    train(config, tmp_path / "run", options, "--stage", "pretrain")
    snapshot = tmp_path / "run/pretrain/iter_3.pth"
    train(config, tmp_path / "again", options, "--stage", "pretrain", "--resume", snapshot)
    assert_same_results(tmp_path / "again", tmp_path / "run", STAGES[:1])


def test_an_average_that_would_be_saved_or_resumed_wrongly_is_refused(config, tmp_path):
    late = child_of(config, tmp_path, EMA.replace("momentum", "priority='LOWEST', momentum"))
    assert "higher priority" in refusal("train", late, "--work-dir", tmp_path)
    train(child_of(config, tmp_path, EMA), tmp_path, "", "--stage", "pretrain")
    start = ["--work-dir", tmp_path / "again", "--resume", tmp_path / "pretrain/iter_2.pth"]
    assert "trained with EMAHook" in refusal("train", config, *start)


def test_a_stock_hook_deletes_no_file_that_a_snapshot_names_elsewhere(config, tmp_path):
    options = f"{STOCK_HOOK} default_hooks.checkpoint.by_epoch=False"
    train(config, tmp_path / "run", options, "--stage", "pretrain")
    snapshot, notes = (
        load_from_local(tmp_path / "run/pretrain/iter_2.pth"),
        tmp_path / "best_of.pth",
    )
    notes.write_text("mine")
    snapshot["message_hub"]["runtime_info"].update(best_ckpt=str(notes), best_score=-1.0)
    torch.save(snapshot, tmp_path / "theirs.pth")
    train(
        config,
        tmp_path / "again",
        options,
        "--stage",
        "pretrain",
        "--resume",
        tmp_path / "theirs.pth",
    )
    assert notes.read_text() == "mine"

    moved = (tmp_path / "run").rename(tmp_path / "moved")
    best = weights(moved / "final.pth")
    for name in ("final.pth", "pretrain/finished.json", "pretrain/best.pth"):
        (moved / name).unlink()
    train(config, moved, options, "--stage", "pretrain", "--resume")
    torch.testing.assert_close(weights(moved / "final.pth"), best, rtol=0, atol=0)


@VISBACKENDS.register_module(force=True)
class Diary(BaseVisBackend):
    events: ClassVar[list] = []
    experiment = None

    def _init_env(self):
        pass

    def add_config(self, config, **_):
        self.events.append("config")

    def add_scalars(self, scalars, step=0, file_path=None):
        self.events.append(step)

    def close(self):
        self.events.append("close")


def test_a_vis_backend_sees_one_run_with_rising_steps(config, tmp_path):
    text = "visualizer = dict(vis_backends=[dict(type='LocalVisBackend'), dict(type='Diary')])"
    child = child_of(config, tmp_path, text)
    Diary.events.clear()
    train(child, tmp_path, "", "--stage", "pretrain", "mle")
    train(child, tmp_path, "", "--resume")
    with_validation = [step for step in range(1, 13) for _ in range(2 - step % 2)]
    first, resumed = with_validation[:12], with_validation[12:]
    assert Diary.events == ["config", *first, "close", "config", *resumed, "close"]
    assert steps(tmp_path / "scst")[0]["step"] == 1


@pytest.mark.parametrize("stage", STAGES)
def test_resuming_prints_no_warning(config, whole_run, tmp_path, capsys, stage):
    train(config, tmp_path, "", "--stage", stage, "--resume", whole_run / stage / "iter_2.pth")
    output = capsys.readouterr().out
    assert "resumed" in output
    assert "WARNING" not in output
