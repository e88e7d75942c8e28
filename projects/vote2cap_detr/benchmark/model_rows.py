"""Training steps, evaluation and single scans."""

import time
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from mmdet3d import apis
from mmengine.config import Config
from mmengine.logging import MessageHub

from ..apis.inferencer import Vote2CapInferencer
from ..engine import StagedRunner
from ..engine.runners import open_runner, stage_config
from ..text.scorers import CAPTION_METRICS
from .timing import Measurement, measure, reset_peak_memory


def training_step(config: Config, stage: str, checkpoint: Path, steps: int) -> Measurement:
    """The times that `tools/train.py` logs, which include loading and hooks."""
    config = deepcopy(config)
    config.update(val_dataloader=None, val_cfg=None, val_evaluator=None, load_from=str(checkpoint))
    for overrides in config.stages.values():
        overrides.train_cfg.max_iters = steps
        overrides.update(val_dataloader=None, val_evaluator=None)
    batch_size = stage_config(config, stage).train_dataloader.batch_size
    reset_peak_memory()
    start = time.perf_counter()
    StagedRunner(config).train([stage])
    total = time.perf_counter() - start
    seconds = MessageHub.get_current_instance().get_scalar("train/time").data[0][steps // 3 :]
    warm_up = total - steps * float(np.median(seconds))
    reserved = torch.cuda.max_memory_reserved() / 1e9 if torch.cuda.is_available() else 0
    note = f"{reserved:.1f} GB reserved" if reserved else ""
    return Measurement.of(f"{stage} step, batch {batch_size}", seconds, warm_up, note)


def evaluation(config: Config, checkpoint: Path, repeats: int) -> Measurement:
    """Whole passes over the split, metrics included, as validation runs them."""
    config = stage_config(config, None)
    config.load_from = str(checkpoint)
    config.test_evaluator[-1].metrics = [name for name in CAPTION_METRICS if name != "METEOR"]
    with open_runner(config) as runner:
        loader = runner.test_loop.dataloader
        work = f"caption evaluation per scan, batch {loader.batch_size}"
        return measure(work, runner.test, repeats, len(loader.dataset), "without METEOR")


def single_scan(
    config: Config, checkpoint: Path, points: np.ndarray, repeats: int
) -> Iterator[Measurement]:
    """From points [N, 9] in memory to results."""
    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    for stage, work in ((None, "boxes and captions"), ("pretrain", "detection only")):
        model = apis.init_model(stage_config(config, stage), str(checkpoint), device)
        count = len(apis.inference_detector(model, points)[0].pred_instances_3d)
        call = partial(apis.inference_detector, model, points)
        yield measure(f"one scan, {work}", call, repeats, note=f"{count} objects")
    inferencer = Vote2CapInferencer(checkpoint)
    for frame, up, align in (("given", "z", "none"), ("found", None, "auto")):
        call = partial(inferencer, points, up=up, align=align)
        note = f"{len(call()['predictions'][0]['objects'])} objects"
        yield measure(f"one scan, Vote2CapInferencer, frame {frame}", call, repeats, note=note)
