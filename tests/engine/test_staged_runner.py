import filecmp
import math
import shutil
from types import SimpleNamespace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.commands import (
    STAGES,
    assert_same_results,
    checkpoint_bytes,
    logged,
    refusal,
    vote2cap,
    weights,
)
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.datasets import ScanDataset
from vote2cap_detr.engine.runners import open_runner, stage_config
from vote2cap_detr.io.configs import read_config


def test_each_stage_starts_from_the_best_of_the_one_before(config, tmp_path, on):
    starts = {}

    def remember(runner):
        starts[runner.cfg.stage] = {k: v.clone() for k, v in runner.model.state_dict().items()}

    def favour_the_first_validation(runner):
        runner.val_evaluator.evaluate = lambda size: {"mAP_0.01": 1 / runner.iter}

    on("before_train", remember)
    on("before_val", favour_the_first_validation)
    vote2cap("train", config, "--work-dir", tmp_path)

    for stage, following in zip(STAGES, (*STAGES[1:], None), strict=True):
        best, early, last = (
            weights(tmp_path / stage / f"{name}.pth") for name in ("best", "iter_2", "iter_4")
        )
        passed_on = starts[following] if following else weights(tmp_path / "final.pth")
        del best["_extra_state"]
        assert all(value.equal(early[name]) for name, value in best.items())
        assert all(value.equal(passed_on[name]) for name, value in best.items())
        assert not all(value.equal(last[name]) for name, value in best.items())


def papers_rates(stage, scans, rooms, folder, monkeypatch):
    """The number of iterations, and the rate of each of the model's parts in each."""
    monkeypatch.setattr(ScanDataset, "__len__", lambda self: scans)
    monkeypatch.setattr(ScanDataset, "descriptions", lambda self: [[["a", "chair"]]])
    options = {"train_dataloader.dataset.data_root": str(rooms), "work_dir": str(folder)}
    config = stage_config(read_config("vote2cap_scanrefer", options), stage)
    with open_runner(config) as runner:
        length = runner.max_iters
        runner.optim_wrapper = wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
        schedulers = runner.build_param_scheduler(runner.param_schedulers or [])
    groups = wrapper.optimizer.param_groups
    parts = [
        {name.split(".")[0] for name, each in runner.model.named_parameters() if each in members}
        for members in (
            {each for each in group["params"] if each.requires_grad} for group in groups
        )
    ]
    wrapper.optimizer.step()
    rates = []
    for _ in range(length):
        rates.append([group["lr"] for group in groups])
        for scheduler in schedulers:
            scheduler.step()
    by_group = zip(parts, zip(*rates, strict=True), strict=True)
    by_part = {part: values for names, values in by_group for part in names}
    return SimpleNamespace(length=length, rates=by_part, model=runner.model)


def cosine(start, length, iterations):
    return [1e-6 + (start - 1e-6) * (1 + math.cos(math.pi * n / length)) / 2 for n in iterations]


def test_the_papers_pretraining(rooms, tmp_path, monkeypatch):
    stage = papers_rates("pretrain", 1201, rooms, tmp_path, monkeypatch)
    assert stage.length == 1080 * 151
    assert stage.rates.keys() == {"encoder", "bbox_head"}
    rates, warm = stage.rates["encoder"], 9 * 151
    rising = [1e-6 + (5e-4 - 1e-6) * n / warm for n in range(warm)]
    assert rates[:warm] == pytest.approx(rising, rel=5e-3)
    later = range(warm, stage.length, 101)
    assert rates[warm::101] == pytest.approx(cosine(5e-4, stage.length, later), rel=5e-3)


def test_the_papers_mle(rooms, tmp_path, monkeypatch):
    stage = papers_rates("mle", 562, rooms, tmp_path, monkeypatch)
    assert stage.length == 720 * 71
    expected = cosine(1e-4, stage.length, range(0, stage.length, 101))
    assert stage.rates["caption_head"][::101] == pytest.approx(expected, rel=5e-3)
    for rates in (stage.rates["encoder"], stage.rates["bbox_head"]):
        assert (min(rates), max(rates)) == pytest.approx((1e-6, 1e-6))


def test_the_papers_scst(rooms, tmp_path, monkeypatch):
    stage = papers_rates("scst", 562, rooms, tmp_path, monkeypatch)
    assert stage.length == 180 * 281
    assert {part: set(rates) for part, rates in stage.rates.items()} == {"caption_head": {1e-6}}
    model = stage.model.train()
    assert model.caption_head.training
    assert not any(each.training for each in (*model.encoder.modules(), *model.bbox_head.modules()))


def test_scst_changes_only_the_captioner(whole_run):
    before, after = weights(whole_run / "mle/best.pth"), weights(whole_run / "scst/iter_4.pth")
    changed = {name.split(".")[0] for name in before if not before[name].equal(after[name])}
    assert changed == {"caption_head"}


def test_mle_from_a_detector_skips_pretraining(config, whole_run, tmp_path):
    detector = whole_run / "pretrain/best.pth"
    vote2cap("train", config, "--work-dir", tmp_path, "--stage", "mle", "--load-from", detector)
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["mle"]
    assert (tmp_path / "final.pth").read_bytes() == (tmp_path / "mle/best.pth").read_bytes()

    before = checkpoint_bytes(tmp_path)
    earlier = refusal("train", config, "--work-dir", tmp_path, "--stage", "pretrain", "--resume")
    assert "comes after pretrain" in earlier
    assert checkpoint_bytes(tmp_path) == before

    vote2cap("train", config, "--work-dir", tmp_path, "--resume")
    assert_same_results(tmp_path, whole_run, STAGES[1:])


def test_stages_run_in_the_configs_order(config, whole_run, run):
    for stage in STAGES[1:]:
        shutil.rmtree(run / stage)
    vote2cap("train", config, "--work-dir", run, "--stage", "scst", "mle")
    assert_same_results(run, whole_run)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--stage scst", "mle has not finished"),
        ("--stage pretrain scst", "mle has not finished"),
        ("--stage pretrain scst --resume", "mle has not finished"),
        ("--stage rl", "no stage 'rl'"),
        ("--load-from nowhere.pth", "nowhere.pth: no such checkpoint"),
        ("--resume nowhere.pth", "nowhere.pth: no such checkpoint"),
        ("--data-root nowhere", "python tools/create_data.py scanrefer"),
        ("--cfg-options stages.scst.model.train_cfg.max_object=3", "max_object = 3: unexpected"),
        ("--cfg-options stages.scst.model.train_cfg.max_objects=0", "greater than 0"),
        ("--cfg-options stages.scst.train_cfg.max_iter=3", "stage scst: train_cfg got an unexp"),
        ("--cfg-options stages.scst.model.train_cfg=None", "stage scst needs model.train_cfg"),
        ("--cfg-options val_dataloader.dataset.pipeline.2.num_points=99", "samples 99 points"),
        ("--cfg-options stages.scst.train_dataloader.dataset.split=rest", "rest.json is missing"),
    ],
)
def test_what_cannot_finish_does_not_start(config, tmp_path, on, arguments, cause):
    on("before_train", lambda runner: pytest.fail("it began to train"))
    assert cause in refusal("train", config, "--work-dir", tmp_path, *arguments.split())


def test_a_used_work_directory_is_left_alone(config, run):
    before = checkpoint_bytes(run)
    for arguments in ([], ["--stage", "mle"], ["--stage", "scst"]):
        assert "Pass --resume" in refusal("train", config, "--work-dir", run, *arguments)
    vote2cap("train", config, "--work-dir", run, "--stage", "pretrain", "--resume")
    assert checkpoint_bytes(run) == before

    for stage in STAGES:
        shutil.rmtree(run / stage)
    assert "final.pth would be overwritten" in refusal("train", config, "--work-dir", run)


@pytest.mark.parametrize(
    ("flag", "dtype"), [("--amp", torch.bfloat16), ("--no-amp", torch.float32)]
)
def test_the_precision_flag_outranks_the_config(config, tmp_path, on, flag, dtype):
    seen = set()

    def watch(runner):
        layer = runner.model.encoder.layers[0].feed_forward[0]
        layer.register_forward_hook(lambda layer, _, out: seen.add((layer.training, out.dtype)))

    on("before_train", watch)
    options = ["--cfg-options", f"optim_wrapper.amp={flag != '--amp'}", "train_cfg.max_iters=1"]
    vote2cap("train", config, "--work-dir", tmp_path, "--stage", "pretrain", flag, *options)
    assert seen == {(True, dtype), (False, torch.float32)}


def test_logs_show_each_term_the_rate_and_the_time_left(whole_run):
    detection = {"loss_giou", "loss_centre", "loss_size", "loss_class", "loss_vote"}
    terms = dict(pretrain=detection, mle={*detection, "loss_caption"}, scst={"loss_scst", "reward"})
    for stage, names in terms.items():
        [log] = whole_run.glob(f"{stage}/*/*.log")
        line = next(line for line in log.read_text().splitlines() if "Iter(train)" in line)
        assert all(f" {name}: " in line for name in (*names, "loss", "lr", "eta"))
        assert {*names, "loss", "lr"} <= logged(whole_run / stage)[0].keys()
    assert any(row.get("reward") for row in logged(whole_run / "scst"))


def test_scalars_and_pictures_reach_tensorboard(config, tmp_path):
    options = [
        "visualizer.vis_backends.0.type=TensorboardVisBackend",
        "default_hooks.visualization.draw=True",
        "train_cfg.max_iters=1",
    ]
    arguments = ["--work-dir", tmp_path, "--stage", "pretrain", "--cfg-options", *options]
    vote2cap("train", config, *arguments)
    tags = EventAccumulator(str(tmp_path / "vis_data")).Reload().Tags()
    assert {"loss", "loss_giou", "lr", "mAP_0.01"} <= set(tags["scalars"])
    assert len(tags["images"]) == 1


def test_a_config_in_the_work_directory_stays_as_it_is(config, run):
    own = shutil.copy(config, run)
    vote2cap("test", own, run / "final.pth", "--work-dir", run)
    assert filecmp.cmp(own, config, shallow=False)


def test_a_stage_leaves_its_config_and_its_score(whole_run):
    assert read_config(whole_run / "scst/config.py").model.train_cfg.type == "SCSTObjective"
    scores = [row["mAP_0.01"] for row in logged(whole_run / "mle") if "mAP_0.01" in row]
    assert load_from_local(whole_run / "mle/best.pth")["meta"]["score"] == max(scores) > 0
