"""A model from its checkpoint alone, whose settings are trusted no more than its pickle."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.registry import DefaultScope
from torch import Tensor, nn

from ..compat.checkpoint_loading import read_checkpoint
from ..errors import InputError
from ..io.configs import blaming
from ..models import Vote2CapDETR
from ..models.stored_settings import WrongCheckpointError, leaves, naming, read_settings

_TOOLBOX = ("mmcv", "mmdet", "mmdet3d", "mmengine", "torch")
_MAX_POINTS, _MAX_OTHER_COUNT = 2**22, 2**14


def load_model(checkpoint: str | Path, device: str | torch.device | None = None) -> Vote2CapDETR:
    """Build the model that a checkpoint describes, in eval mode. No code from the file runs."""
    state_dict = read_checkpoint(checkpoint).get("state_dict", {})
    with naming(checkpoint):
        model = _build(read_settings(state_dict), state_dict)
        model.load_state_dict(state_dict)
    return model.to(_usable(device or get_device())).eval()


def reconfigure(model: Vote2CapDETR, config: Config) -> Vote2CapDETR:
    """The config's model with the weights of `model`, which must fit it. Use within `naming`."""
    with DefaultScope.overwrite_default_scope("mmdet3d"), blaming(config):
        configured = MODELS.build({**config.model, "train_cfg": None})
    configured.load_state_dict(model.state_dict())
    return configured.to(next(model.parameters()).device).eval()


def _usable(device: str | torch.device) -> torch.device:
    try:
        return torch.zeros(1, device=device).device
    except (AssertionError, ImportError, RuntimeError) as error:  # each backend fails in its way
        raise InputError(
            f"there is no device {str(device)!r} here. Name one such as cpu or cuda:0."
        ) from error


def _build(settings: dict[str, Any], state_dict: Mapping[str, Tensor]) -> Vote2CapDETR:
    for path, value in leaves(settings):
        _check_setting(path, value)
    try:
        with DefaultScope.overwrite_default_scope("mmdet3d"), _no_larger_than(state_dict):
            model = MODELS.build(settings)
        if not isinstance(model, Vote2CapDETR):
            raise TypeError(f"a {type(model).__name__} is not one.")
    except Exception as error:  # whatever a constructor makes of its arguments
        raise WrongCheckpointError(f"its settings describe no model: {error}") from error
    return model


def _check_setting(path: tuple[str, ...], value: object) -> None:
    setting = f"its setting {'.'.join(path)} is {value!r}"
    # mmengine would import any dotted `type`, and some of the toolbox's own modules load files.
    package = getattr(MODELS.module_dict.get(str(value)), "__module__", "").partition(".")[0]
    foreign = "type" in path and (path[-1] != "type" or package in ("", *_TOOLBOX))
    if foreign or "_scope_" in path:
        raise WrongCheckpointError(
            f"{setting}, which is not a part of this model. If it is a part of yours, import the "
            "module that registers it."
        )
    limit = _MAX_POINTS if path[-1] == "num_points" else _MAX_OTHER_COUNT
    if isinstance(value, int | float) and not abs(value) <= limit:
        raise WrongCheckpointError(f"{setting}, past the limit of {limit:,}.")


@contextmanager
def _no_larger_than(state_dict: Mapping[str, Tensor]) -> Iterator[None]:
    """Stop a constructor at the first weight too many, before it touches that weight's memory."""
    storages = [tensor.untyped_storage() for tensor in state_dict.values()]
    spare_bytes = sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())
    spare_tensors = len(state_dict)

    def spend(module: nn.Module, name: str, weight: Tensor | None) -> None:
        nonlocal spare_bytes, spare_tensors
        if weight is not None:
            spare_bytes -= 2 * weight.numel()  # the file may be in half precision
            spare_tensors -= 1
        if min(spare_bytes, spare_tensors) < 0:
            raise ValueError("they ask for more weights than the file holds.")

    with nn.modules.module.register_module_parameter_registration_hook(spend):
        yield
