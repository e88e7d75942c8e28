"""Training steps, evaluation and single scans."""

import math
import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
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

_PRECISION_TOLERANCE = 0.05


def training_step(config: Config, stage: str, checkpoint: Path | None, steps: int) -> Measurement:
    """The times that `tools/train.py` logs, which include loading and hooks."""
    config = deepcopy(config)
    config.update(val_dataloader=None, val_cfg=None, val_evaluator=None)
    config.load_from = checkpoint and str(checkpoint)
    for overrides in config.stages.values():
        overrides.train_cfg.max_iters = steps
        overrides.update(val_dataloader=None, val_evaluator=None)
    batch_size = stage_config(config, stage).train_dataloader.batch_size
    reset_peak_memory()
    start = time.perf_counter()
    StagedRunner(config).train([stage])
    total = time.perf_counter() - start
    seconds = _logged("time")[steps // 3 :]
    warm_up = total - steps * float(np.median(seconds))
    note = ""
    if torch.cuda.is_available():
        reserved = torch.cuda.max_memory_reserved() / 1e9
        note = f"mean {seconds.mean() * 1000:.1f} ms, {reserved:.1f} GB reserved"
    return Measurement.of(f"{stage} step, batch {batch_size}", seconds.tolist(), warm_up, note)


def _logged(name: str) -> np.ndarray:
    return MessageHub.get_current_instance().get_scalar(f"train/{name}").data[0]


def both_precisions(config: Config, steps: int) -> Iterator[Measurement]:
    """The first stage from scratch, on the same batches in bf16 and in float32."""
    stage, losses = next(iter(config.stages)), []
    for name, amp in (("bf16", True), ("float32, uncompiled", False)):
        short = deepcopy(config)
        short.work_dir = str(Path(config.work_dir, name))
        short.optim_wrapper.update(
            amp=amp, compile=amp and config.optim_wrapper.get("compile", True)
        )
        warm_up = dict(type="LinearLR", start_factor=0.01, end=steps // 4 + 2, by_epoch=False)
        short.stages[stage].param_scheduler = [warm_up]
        step = training_step(short, stage, None, steps)
        curve, window = _logged("loss"), max(steps // 6, 1)
        first, last = curve[:window].mean(), curve[-window:].mean()
        losses.append(last)
        yield replace(step, work=f"{step.work}, {name}", note=f"loss {first:.1f} to {last:.1f}")
    if not math.isclose(*losses, rel_tol=_PRECISION_TOLERANCE):
        raise ArithmeticError(f"bf16 and float32 end over {_PRECISION_TOLERANCE:.0%} apart.")


def validation(config: Config, checkpoint: Path, repeats: int) -> Iterator[Measurement]:
    """Whole passes, as the first and the last stage run them."""
    stages = [*config.stages]
    for stage in dict.fromkeys([stages[0], stages[-1]]):
        settings = stage_config(config, stage)
        settings.update(
            test_dataloader=settings.val_dataloader, test_evaluator=settings.val_evaluator
        )
        yield _passes(f"{stage} validation", settings, checkpoint, repeats)


def evaluation(config: Config, checkpoint: Path, repeats: int) -> Measurement:
    """Whole passes, as `tools/test.py` runs them."""
    config = stage_config(config, None)
    config.test_evaluator[-1].metrics = [name for name in CAPTION_METRICS if name != "METEOR"]
    return _passes("caption evaluation without METEOR", config, checkpoint, repeats)


def _passes(work: str, config: Config, checkpoint: Path, repeats: int) -> Measurement:
    config.load_from, config.model.train_cfg = str(checkpoint), None
    with open_runner(config) as runner:
        loader = runner.test_loop.dataloader
        work, scans = f"{work} per scan, batch {loader.batch_size}", len(loader.dataset)
        return measure(work, runner.test, repeats, scans, f"{scans} scans")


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
