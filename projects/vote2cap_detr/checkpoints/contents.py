"""The settings and words that travel inside a state dict."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import MODELS
from torch import Tensor

from ..errors import InputError, SettingError
from ..io.files import atomic_path
from ..text.vocabulary import Vocabulary

FORMAT_VERSION = 1
SETTINGS_KEY = "_extra_state"  # torch's name for what `get_extra_state` returns
WORDS_KEY = f"caption_head.{SETTINGS_KEY}"

Weights = Mapping[str, Tensor]
Settings = Mapping[str, Any]


class WrongCheckpointError(InputError):
    """Whoever opened the checkpoint adds its name, with `checkpoint_errors`."""


class NoCaptionerError(WrongCheckpointError):
    def __str__(self) -> str:
        return (
            "holds a detector without a captioner. Test it with --stage pretrain, or train its "
            "captioner with --stage mle."
        )


@contextmanager
def checkpoint_errors(checkpoint: object) -> Iterator[None]:
    try:
        yield
    except WrongCheckpointError as error:
        raise InputError(f"{checkpoint}: {error}") from error


def to_tensor(value: object) -> Tensor:
    """As JSON bytes, since mmengine expects every entry of a state dict to be a tensor."""
    return torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)


def from_tensor(tensor: Tensor) -> Any:
    return json.loads(tensor.cpu().numpy().tobytes())


def as_stored(setting: Any, name: str = "model") -> Any:
    """A config in JSON's types. An `init_cfg` has done its work by then, and is left out."""
    if isinstance(setting, Mapping):
        kept = (key for key in setting if key not in ("init_cfg", "_delete_"))
        return {str(key): as_stored(setting[key], f"{name}.{key}") for key in kept}
    if isinstance(setting, list | tuple):
        return [as_stored(item, name) for item in setting]
    if isinstance(setting, type):
        names = (key for key, kind in MODELS.module_dict.items() if kind is setting)
        return next(names, setting.__name__)
    if hasattr(setting, "tolist"):
        return setting.tolist()
    if setting is None or isinstance(setting, str | int | float):
        return setting
    raise SettingError(
        f"{name} is a {type(setting).__name__}, which a checkpoint cannot record. Use numbers, "
        "text, lists and dicts."
    )


def read_settings(weights: Weights) -> dict[str, Any]:
    """The config of the model that these weights are for."""
    if not isinstance(weights, Mapping) or SETTINGS_KEY not in weights:
        raise WrongCheckpointError(
            "not a checkpoint of this package. Convert the authors' files with "
            "tools/convert_checkpoint.py."
        )
    check_tensors(weights)
    with _damage_errors():
        stored = from_tensor(weights[SETTINGS_KEY])
        if (version := stored["format_version"]) == FORMAT_VERSION:
            _texts(stored["model"]["classes"])
            return stored["model"]
    raise WrongCheckpointError(
        f"has format version {version}, but this release reads {FORMAT_VERSION}. Upgrade it."
    )


def read_words(weights: Weights) -> Vocabulary | None:
    """The captioner's vocabulary. A detector has none."""
    with _damage_errors():
        return Vocabulary(_texts(from_tensor(weights[WORDS_KEY]))) if WORDS_KEY in weights else None


def _texts(values: Any) -> list[str]:
    return [*map(str.__str__, values)]


@contextmanager
def _damage_errors() -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise WrongCheckpointError(f"its settings or words are damaged ({error!r}).") from error


def check_tensors(weights: Mapping[Any, Any]) -> None:
    for name, value in weights.items():
        dense = isinstance(value, Tensor) and value.layout == torch.strided and not value.is_meta
        if not (
            isinstance(name, str) and dense and value.nbytes <= value.untyped_storage().nbytes()
        ):
            raise WrongCheckpointError(f"its entry {name!r} is not a whole tensor.")


def save_weights(model: Any, path: str | Path) -> None:
    content = {"meta": {"dataset_meta": model.dataset_meta}, "state_dict": model.state_dict()}
    torch.save(content, buffer := BytesIO())  # torch's own writer would not name a full disk
    with atomic_path(path) as partial:
        partial.write_bytes(buffer.getbuffer())


def under(prefix: str, weights: Weights) -> dict[str, Tensor]:
    """The entries whose names start with `prefix`, without it."""
    return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
