"""Several ranks, on GPUs or on CPUs."""

import atexit
from typing import Any

import torch
from mmdet3d.registry import HOOKS, MODEL_WRAPPERS
from mmengine.config import Config
from mmengine.dist import broadcast, get_world_size, init_dist, is_distributed
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from torch import nn

from ..parts import as_list


def join_ranks(config: Config) -> None:
    """Start the process group. mmengine would insist on a GPU."""
    launcher = config.get("launcher", "none")
    if launcher == "none" or is_distributed():
        return
    if launcher == "pytorch" and not torch.cuda.is_available():
        torch.distributed.init_process_group("gloo")
        atexit.register(torch.distributed.destroy_process_group)  # or its threads may abort
    else:
        init_dist(launcher, **config.env_cfg.dist_cfg)


def bare_model(runner: Runner) -> Any:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


def scale_rate_floors(config: Config) -> None:
    """Complete `auto_scale_lr`, with which mmengine scales the rates but not a cosine's floor.

    The detector's rate in the MLE stage is fixed only while it equals that floor.
    """
    scaling = config.get("auto_scale_lr") or {}
    if not scaling.get("enable"):
        return
    ratio = get_world_size() * config.train_dataloader.batch_size / scaling["base_batch_size"]
    scheduler: Any
    for scheduler in as_list(config.get("param_scheduler")):
        if scheduler.get("eta_min"):
            scheduler["eta_min"] *= ratio


@HOOKS.register_module()
class BroadcastBuffersHook(Hook):
    """Gives every rank the first one's batch-norm statistics, as DDP does, before they are used.

    Checkpoints hold only those, so the average that `SyncBuffersHook` takes would not resume.
    """

    def before_val_epoch(self, runner: Runner) -> None:
        for buffer in runner.model.buffers():
            broadcast(buffer)


@MODEL_WRAPPERS.register_module()
class Replica(nn.Module):
    """One rank's copy of the model, for a `FusedOptimWrapper`, which averages the gradients.

    DDP's hooks would break a captured step, and hang when ranks use different weights.
    """

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module: Any = module

    def train_step(self, data: Any, optim_wrapper: Any) -> Any:
        return self.module.train_step(data, optim_wrapper)

    def val_step(self, data: Any) -> Any:
        return self.module.val_step(data)

    def test_step(self, data: Any) -> Any:
        return self.module.test_step(data)
