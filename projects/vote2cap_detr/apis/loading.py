"""A model from a checkpoint, alone or with a config."""

from pathlib import Path

import torch
from mmdet3d.registry import MODELS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.registry import DefaultScope

from ..checkpoints.contents import Weights, checkpoint_errors
from ..checkpoints.untrusted import build_described_model
from ..compat.checkpoint_loading import read_checkpoint
from ..errors import InputError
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
    return model.to(_usable(device or get_device())).eval()


def _usable(device: str | torch.device) -> torch.device:
    try:
        return torch.zeros(1, device=device).device
    except (AssertionError, ImportError, RuntimeError) as error:  # each backend fails in its way
        raise InputError(
            f"there is no device {str(device)!r} here. Name one such as cpu or cuda:0."
        ) from error
