"""A hook, imported by each rank of a test's run, that saves what that rank saw and ended with."""

from pathlib import Path

import torch
from mmdet3d.registry import HOOKS
from mmengine.hooks import Hook


@HOOKS.register_module()
class RankRecorder(Hook):
    def before_train(self, runner):
        self.steps = []

    def after_train_iter(self, runner, batch_idx, data_batch, outputs):
        if isinstance(data_batch, dict):  # as `train_step` takes it
            annotations = data_batch["data_samples"]
            targets, described = annotations.targets, len(annotations.described)
        else:
            targets, objects = data_batch.targets, data_batch.objects
            described = int(objects.real.sum()) if objects else 0
        finite = torch.as_tensor(outputs["loss"] + outputs.get("grad_norm", 0)).isfinite().item()
        self.steps.append(dict(boxes=int(targets.counts.sum()), described=described, finite=finite))

    def after_train(self, runner):
        record = {"steps": self.steps, "weights": runner.model.module.state_dict()}
        record["wrapper"] = type(runner.model).__name__
        torch.save(record, Path(runner.work_dir, f"rank{runner.rank}.pt"))
