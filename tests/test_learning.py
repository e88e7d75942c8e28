"""A short run from scratch must learn: here, a few generated rooms by heart."""

import pytest

from tests.commands import vote2cap
from tests.small_runs import save_config
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.io.files import read_json


@pytest.mark.parametrize("detector", ["vote2cap", "votenet"])
def test_a_short_run_finds_and_describes_its_objects(rooms, tmp_path, detector):
    options = {"data_root": str(rooms), "train_dataloader.batch_size": 3}
    options |= {"test_dataloader.dataset.split": "train", "test_evaluator.1.metrics": ["CIDEr"]}
    options |= dict.fromkeys(["val_dataloader", "val_cfg", "val_evaluator"])
    options |= {"train_cfg.max_iters": 300}
    if detector == "votenet":  # it learns more slowly, and all in pretraining
        options["stages.pretrain.train_cfg.max_iters"] = 700
        options["stages.pretrain.param_scheduler.0.milestones"] = [300]
    config = read_config(f"{detector}_quickstart", options)
    config.train_dataloader.dataset.pipeline[3:-1] = []  # no augmentation
    path = save_config(config, tmp_path / "config.py")
    vote2cap("train", path, "--work-dir", tmp_path, "--stage", "pretrain", "mle")
    vote2cap("test", path, tmp_path / "final.pth", "--work-dir", tmp_path)
    scores = read_json(tmp_path / "metrics.json")
    assert scores["mAP_0.25"] > 0.35
    assert scores["CIDEr_0.25"] > 1.5
