"""A short run from scratch must learn: here, a few generated rooms by heart."""

import pytest

from tests.commands import vote2cap
from tests.small_runs import save_config
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.io.files import read_json

BY_HEART = {"test_dataloader.dataset.split": "train", "test_evaluator.1.metrics": ["CIDEr"]}
BY_HEART |= dict.fromkeys(["val_dataloader", "val_cfg", "val_evaluator"])
SCHEDULES = {
    "vote2cap": {"stages.pretrain.train_cfg.max_iters": 100, "stages.mle.train_cfg.max_iters": 200},
    "votenet": {  # it learns more slowly, and all in pretraining
        "stages.pretrain.train_cfg.max_iters": 450,
        "stages.pretrain.optim_wrapper.optimizer.lr": 4e-3,
        "stages.pretrain.param_scheduler.0.milestones": [300],
        "stages.mle.train_cfg.max_iters": 150,
    },
}


@pytest.mark.parametrize("detector", SCHEDULES)
def test_a_short_run_finds_and_describes_its_objects(rooms, tmp_path, detector):
    options = BY_HEART | SCHEDULES[detector]
    options |= {"data_root": str(rooms), "train_dataloader.batch_size": 3}
    config = read_config(f"{detector}_quickstart", options)
    config.train_dataloader.dataset.pipeline[3:-1] = []  # no augmentation
    assert_learns(config, tmp_path)


def test_our_own_model_learns_them_in_fewer_steps(rooms, tmp_path):
    options = BY_HEART | {
        "data_root": str(rooms),
        "model.data_preprocessor.num_points": 1024,
        "model.encoder.num_tokens": [128, 32, 8],
        "model.encoder.widths": [32, 32, 32],
        "model.bbox_head.queries.num_queries": 24,
        "model.bbox_head.query_width": 32,
        "model.bbox_head.num_layers": 1,
        "model.caption_head.context_size": 4,
    }
    for stage in ("pretrain", "mle"):
        options[f"stages.{stage}.train_cfg.max_iters"] = 100
        options[f"stages.{stage}.param_scheduler.0.end"] = 10
    config = read_config("small/next", options)
    for part in (config, config.stages.pretrain):
        part.train_dataloader.dataset.pipeline[2:-1] = [dict(type="PointSample", num_points=1024)]
    config.test_dataloader.dataset.pipeline[2].num_points = 1024
    assert_learns(config, tmp_path)


def assert_learns(config, tmp_path):
    path = save_config(config, tmp_path / "config.py")
    vote2cap("train", path, "--work-dir", tmp_path, "--stage", "pretrain", "mle")
    vote2cap("test", path, tmp_path / "final.pth", "--work-dir", tmp_path)
    scores = read_json(tmp_path / "metrics.json")
    assert scores["mAP_0.25"] > 0.35
    assert scores["CIDEr_0.25"] > 1.5
