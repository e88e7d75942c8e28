"""Building a model from a checkpoint's settings, which are trusted no more than its pickle."""

from collections.abc import Iterator
from contextlib import contextmanager

from mmdet3d.registry import MODELS
from mmengine.registry import DefaultScope
from torch import Tensor, nn

from ..io.configs import leaves
from .contents import Weights, WrongCheckpointError, read_settings

_TOOLBOX = ("mmcv", "mmdet", "mmdet3d", "mmengine", "torch")
_NEVER_STORED = frozenset({"_scope_", "init_cfg"})
_MAX_POINTS, _MAX_OTHER_COUNT = 2**22, 2**14


def build_described_model[Model](weights: Weights, base: type[Model]) -> Model:
    """The untrained model that these weights are for, which must be a `base`."""
    settings = read_settings(weights)
    for path, value in leaves(settings):
        _check_setting(path, value)
    try:
        with DefaultScope.overwrite_default_scope("mmdet3d"), _no_larger_than(weights):
            model = MODELS.build(settings)
        if not isinstance(model, base):
            raise TypeError(f"a {type(model).__name__} is not one.")
    except Exception as error:  # whatever a constructor makes of its arguments
        raise WrongCheckpointError(f"its settings describe no model: {error}") from error
    return model


def _check_setting(path: tuple[str, ...], value: object) -> None:
    setting = f"its setting {'.'.join(path)} is {value!r}"
    # mmengine would import any dotted `type`, and some of the toolbox's own modules load files.
    package = getattr(MODELS.module_dict.get(str(value)), "__module__", "").partition(".")[0]
    foreign = "type" in path and (path[-1] != "type" or package in ("", *_TOOLBOX))
    if foreign or path[0] == "train_cfg" or _NEVER_STORED.intersection(path):
        raise WrongCheckpointError(
            f"{setting}, which is not a part of this model. If it is yours or the toolbox's, pass "
            "the config that the weights were trained with (--config FILE)."
        )
    limit = _MAX_POINTS if path[-1] == "num_points" else _MAX_OTHER_COUNT
    if isinstance(value, int | float) and not abs(value) <= limit:
        raise WrongCheckpointError(f"{setting}, past the limit of {limit:,}.")


@contextmanager
def _no_larger_than(state_dict: Weights) -> Iterator[None]:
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
