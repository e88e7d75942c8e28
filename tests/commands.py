"""The `vote2cap` command in the test's own process, and what its runs leave behind."""

import json
from textwrap import dedent
from uuid import uuid4

import pytest
import torch
from mmengine.logging import MMLogger

from tests.small_runs import save_config, small_config
from vote2cap_cli import main
from vote2cap_detr.compat.checkpoint_loading import load_from_local

STAGES = ("pretrain", "mle", "scst")


def write_config(folder, rooms, iterations=4):
    """Validates and saves every other iteration. Scores are not 0, and SCST gets rewards."""
    config = small_config("vote2cap_scanrefer", rooms, folder / "run", iterations)
    config.model.encoder.radii = config.model.encoder.radii[:2]
    config.model.bbox_head.decoder.num_layers = (
        config.model.caption_head.language_model.num_layers
    ) = 1
    config.train_cfg.val_interval = config.default_hooks.checkpoint.interval = 2
    config.default_hooks.logger.interval = 1
    for stage in config.stages.values():
        stage.default_hooks.checkpoint.save_best = "mAP_0.01"
        stage.val_evaluator = [dict(type="AxisAlignedDetectionMetric", iou_thresholds=[0.01])]
    return save_config(config, folder / "config.py")


def child_of(base, folder, text):
    """A config file that changes `base`, as users write one."""
    path = folder / "child.py"
    path.write_text(f"_base_ = {str(base)!r}\n{dedent(text)}")
    return path


def vote2cap(*arguments):
    MMLogger.get_instance(uuid4().hex)  # the current one prints to an earlier test's output
    main([*map(str, arguments)])


def refusal(*arguments):
    """What the command prints in place of a traceback."""
    with pytest.raises(SystemExit) as stop:
        vote2cap(*arguments)
    assert stop.value.code.startswith("error: ")
    assert "Traceback" not in stop.value.code
    return stop.value.code


def weights(path):
    return dict(load_from_local(path)["state_dict"])


def learnt(first, second):
    """The entries of the first checkpoint that differ in the second."""
    later = weights(second)
    return {name for name, value in weights(first).items() if not value.equal(later[name])}


def assert_same_results(first, second, stages=STAGES):
    last = [f"{stage}/iter_4.pth" for stage in stages]
    for name in ("final.pth", *last, *(f"{stage}/best.pth" for stage in stages)):
        torch.testing.assert_close(weights(first / name), weights(second / name), rtol=0, atol=0)


def logged(folder):
    logs = sorted(folder.glob("*/vis_data/scalars.json"))
    return [json.loads(line) for log in logs for line in log.read_text().splitlines()]


def checkpoint_bytes(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.pth")}
