"""Settings that travel inside a state dict, and the check that weights fit a model.

mmengine only warns about weights that do not fit, and would go on to test random ones.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ..errors import InputError

FORMAT_VERSION = 1
SETTINGS_KEY = "_extra_state"  # torch's name for what `get_extra_state` returns


class WrongCheckpointError(InputError):
    """Whoever opened the checkpoint adds its name, with `naming`."""


@contextmanager
def naming(checkpoint: object) -> Iterator[None]:
    try:
        yield
    except WrongCheckpointError as error:
        raise InputError(f"{checkpoint}: {error}") from error


def to_tensor(value: object) -> Tensor:
    """As JSON bytes, since mmengine expects every entry of a state dict to be a tensor."""
    return torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)


def from_tensor(tensor: Tensor) -> Any:
    return json.loads(tensor.cpu().numpy().tobytes())


def read_settings(state_dict: Mapping[str, Tensor]) -> dict[str, Any]:
    """The arguments of the `Vote2CapDETR` that these weights are for."""
    if SETTINGS_KEY not in state_dict:
        raise WrongCheckpointError(
            "not a checkpoint of this package. Convert the authors' files with "
            "tools/convert_checkpoint.py."
        )
    stored = from_tensor(state_dict[SETTINGS_KEY])
    if stored["format_version"] != FORMAT_VERSION:
        raise WrongCheckpointError(
            f"has format version {stored['format_version']}; this release reads {FORMAT_VERSION}."
        )
    return stored["model"]


def check_settings(saved: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    """Refuse differences that the weights' names and shapes would not show."""

    def essentials(settings: Mapping[str, Any]) -> dict[str, object]:
        return {
            "input features": sorted(settings["data_preprocessor"]["features"]),
            "classes": list(settings["classes"]),
            "bounded votes (++)": settings["bbox_head"]["queries"].get("bounded", False),
        }

    for name, value in essentials(saved).items():
        if value != (wanted := essentials(own)[name]):
            raise WrongCheckpointError(f"its {name} are {value}, but the config's are {wanted}.")


def check_weights(saved: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> None:
    shared = [name for name in own if name in saved and not name.endswith(SETTINGS_KEY)]
    faults = {
        "lacks": [name for name in own if name not in saved],
        "has unknown": [name for name in saved if name not in own],
        "has other shapes for": [name for name in shared if saved[name].shape != own[name].shape],
    }
    for fault, names in faults.items():
        if names:
            raise WrongCheckpointError(
                f"does not fit the config: it {fault} {len(names)} weights, such as {names[0]}."
            )
