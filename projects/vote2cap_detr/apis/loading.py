"""A model from a checkpoint, alone or with a config."""

from pathlib import Path

import torch
from mmdet3d.registry import MODELS
from mmengine.config import Config
from mmengine.registry import DefaultScope

from ..acceleration.devices import choose_device
from ..checkpoints.contents import Weights, checkpoint_errors
from ..checkpoints.untrusted import build_described_model
from ..compat.checkpoint_loading import read_checkpoint
from ..io.configs import config_errors
from ..models import CaptioningDetector


def load_model(
    checkpoint: str | Path, device: str | torch.device | None = None, config: Config | None = None
) -> CaptioningDetector:
    """The model that a checkpoint describes, in eval mode. No code from the file runs.

    A `config` describes the model instead, and the weights must fit it.
    """
    weights = read_checkpoint(checkpoint).get("state_dict", {})
    with checkpoint_errors(checkpoint):
        return model_with(weights, device, config)


def model_with(
    weights: Weights, device: str | torch.device | None, config: Config | None
) -> CaptioningDetector:
    if config is None:
        model = build_described_model(weights, CaptioningDetector)
    else:
        with DefaultScope.overwrite_default_scope("mmdet3d"), config_errors(config):
            model = MODELS.build({**config.model, "train_cfg": None})
    model.load_state_dict(weights)
    return model.to(choose_device(device)).eval()
