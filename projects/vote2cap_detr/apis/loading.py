"""A model from its checkpoint alone."""

from collections.abc import Mapping
from pathlib import Path

import torch
from mmdet3d.registry import MODELS
from mmengine.device import get_device
from mmengine.registry import DefaultScope

from ..compat.checkpoint_loading import load_from_local
from ..models import Vote2CapDETR
from ..models.stored_settings import WrongCheckpointError, naming, read_settings


def load_model(checkpoint: str | Path, device: str | torch.device | None = None) -> Vote2CapDETR:
    """Build the model that a checkpoint describes, in eval mode. No code from the file runs."""
    state_dict = load_from_local(checkpoint).get("state_dict", {})
    with naming(checkpoint), DefaultScope.overwrite_default_scope("mmdet3d"):
        settings = read_settings(state_dict)
        _check_types(settings)
        model = MODELS.build(settings)
        model.load_state_dict(state_dict)
    return model.to(device or get_device()).eval()


def _check_types(settings: object) -> None:
    """mmengine would import any dotted `type`, and some of the toolbox's own modules load files."""
    if isinstance(settings, Mapping):
        kind = settings.get("type")
        module = getattr(MODELS.module_dict.get(str(kind)), "__module__", "mmdet3d")
        if "_scope_" in settings or ("type" in settings and module.startswith("mmdet3d")):
            raise WrongCheckpointError(
                f"its settings name {kind!r}, which is not a part of this model. If it is a part "
                "of yours, import the module that registers it."
            )
        settings = list(settings.values())
    if isinstance(settings, list):
        for value in settings:
            _check_types(value)
