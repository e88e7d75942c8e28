"""A short run from scratch must learn: here, a few generated rooms by heart."""

import pytest

from tests.commands import vote2cap
from tests.small_runs import save_config
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.io.files import read_json

SMALL_VOTENET = {
    "model.encoder.num_centres": [256, 128, 32, 16],
    **{f"model.encoder.levels.{n}.widths": [32, 64] for n in range(4)},
    **{f"model.encoder.levels.{n}.radius": 0.4 * (n + 1) for n in range(4)},
    "model.encoder.levels.0.slots": 16,
    "model.encoder.propagation_widths": [[64], [64]],
    "model.bbox_head.num_queries": 48,
    "model.bbox_head.pooling.widths": [64],
    "model.bbox_head.widths": [64],
}


@pytest.mark.parametrize("detector", ["vote2cap", "votenet"])
def test_a_short_run_finds_and_describes_its_objects(rooms, tmp_path, detector):
    options = {"data_root": str(rooms), "train_dataloader.batch_size": 3}
    options |= {"test_dataloader.dataset.split": "train", "test_evaluator.1.metrics": ["CIDEr"]}
    options |= dict.fromkeys(["val_dataloader", "val_cfg", "val_evaluator"])
    options |= {"train_cfg.max_iters": 300}
    config = read_config("vote2cap_quickstart", options)
    if detector == "votenet":
        votenet = read_config("votenet_scanrefer", SMALL_VOTENET).model
        for key in ("type", "encoder", "bbox_head", "test_cfg"):
            config.model[key] = votenet[key]
        config.model.caption_head.loss_weight = 10
        config.stages.pretrain.optim_wrapper.optimizer.lr = 8e-3
    config.train_dataloader.dataset.pipeline[3:-1] = []  # no augmentation
    path = save_config(config, tmp_path / "config.py")
    vote2cap("train", path, "--work-dir", tmp_path, "--stage", "pretrain", "mle")
    vote2cap("test", path, tmp_path / "final.pth", "--work-dir", tmp_path)
    scores = read_json(tmp_path / "metrics.json")
    assert scores["mAP_0.25"] > 0.35
    assert scores["CIDEr_0.25"] > 1.5
