"""A hook, imported by each rank of a test's run, that saves what that rank saw and ended with."""

import math
from pathlib import Path

import torch
from mmdet3d.registry import HOOKS
from mmengine.hooks import Hook


@HOOKS.register_module()
class RankRecorder(Hook):
    def before_train(self, runner):
        self.steps = []

    def after_train_iter(self, runner, batch_idx, data_batch, outputs):
        objects = data_batch.objects
        self.steps.append(
            {
                "boxes": int(data_batch.targets.counts.sum()),
                "described": int(objects.real.sum()) if objects else 0,
                "finite": math.isfinite(outputs["loss"] + outputs["grad_norm"]),
            }
        )

    def after_train(self, runner):
        record = {"steps": self.steps, "weights": runner.model.module.state_dict()}
        torch.save(record, Path(runner.work_dir, f"rank{runner.rank}.pt"))
