"""Several ranks, on GPUs or on CPUs."""

from typing import Any

import torch
from mmdet3d.registry import MODEL_WRAPPERS
from mmengine.config import Config
from mmengine.dist import init_dist, is_distributed
from torch import nn


def join_ranks(config: Config) -> None:
    """Start the process group. mmengine would insist on a GPU."""
    launcher = config.get("launcher", "none")
    if launcher == "none" or is_distributed():
        return
    if launcher == "pytorch" and not torch.cuda.is_available():
        torch.distributed.init_process_group("gloo")
    else:
        init_dist(launcher, **config.env_cfg.dist_cfg)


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
