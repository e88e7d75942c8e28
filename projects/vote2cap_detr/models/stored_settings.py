"""Settings that travel inside a state dict, and the check that weights fit a model.

mmengine only warns about weights that do not fit, and would go on to test random ones.
"""

import json
import logging
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.logging import print_log
from torch import Tensor

from ..errors import InputError
from ..text.vocabulary import Vocabulary
from .preprocessor import COLOR_UNIT

FORMAT_VERSION = 1
SETTINGS_KEY = "_extra_state"  # torch's name for what `get_extra_state` returns

_FREE_TO_DIFFER = re.compile("dropout|loss|init_std|features")
_TIED_TO_WEIGHTS = frozenset({"heads", "radius", "radii", "context_size"})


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
    if not isinstance(state_dict, Mapping) or SETTINGS_KEY not in state_dict:
        raise WrongCheckpointError(
            "not a checkpoint of this package. Convert the authors' files with "
            "tools/convert_checkpoint.py."
        )
    check_tensors(state_dict)
    try:
        stored = from_tensor(state_dict[SETTINGS_KEY])
        if (version := stored["format_version"]) == FORMAT_VERSION:
            _essentials(stored["model"])
            if (words := state_dict.get(f"caption_head.{SETTINGS_KEY}")) is not None:
                Vocabulary([*map(str.__str__, from_tensor(words))])
            return stored["model"]
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise WrongCheckpointError(f"its settings or words are damaged ({error!r}).") from error
    raise WrongCheckpointError(
        f"has format version {version}, but this release reads {FORMAT_VERSION}. Upgrade it."
    )


def leaves(settings: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value in nested dicts and lists, with the keys that lead to it."""
    if isinstance(settings, Mapping | list | tuple) and settings:
        for key, value in (
            settings.items() if isinstance(settings, Mapping) else enumerate(settings)
        ):
            yield from leaves(value, (*path, str(key)))
    else:
        yield path, settings


def check_settings(
    saved: Mapping[str, Any], own: Mapping[str, Any], learning: Container[str]
) -> None:
    """Refuse or point out differences that the weights' names and shapes would not show.

    The parts named in `learning` are about to be trained, and so can adapt to any.
    """
    for name, value in _essentials(saved).items():
        if value != (wanted := _essentials(own)[name]):
            raise WrongCheckpointError(f"its {name} are {value}, but the config's are {wanted}.")

    parts = ("data_preprocessor", "encoder", "bbox_head", "caption_head")
    shared = [name for name in parts if saved.get(name) and own[name]]
    theirs, ours = (dict(leaves({name: each[name] for name in shared})) for each in (saved, own))
    for path in sorted(theirs.keys() | ours.keys()):
        name, was, now = ".".join(path), theirs.get(path, "unset"), ours.get(path, "unset")
        if was == now or _FREE_TO_DIFFER.search(name):
            continue
        message = f"model.{name} is {now}, but these weights were trained with {was}."
        if path[0] not in learning and _changes_meaning(path, was, now):
            raise WrongCheckpointError(f"{message} Use the config that they were trained with.")
        print_log(message, "current", logging.WARNING)


def _changes_meaning(path: tuple[str, ...], was: object, now: object) -> bool:
    if path[-1] == "type":  # a subclass may decode the same weights in its own way
        theirs, ours = (MODELS.module_dict.get(str(name)) for name in (was, now))
        return not (theirs and ours and issubclass(ours, theirs))
    return not _TIED_TO_WEIGHTS.isdisjoint(path)


def _essentials(settings: Mapping[str, Any]) -> dict[str, object]:
    return {
        "input features": sorted(settings["data_preprocessor"]["features"]),
        "units of colour (color_unit)": settings["data_preprocessor"].get("color_unit", COLOR_UNIT),
        "classes": list(settings["classes"]),
        "bounded votes (++)": settings["bbox_head"]["queries"].get("bounded", False),
        "queries at votes": settings["bbox_head"]["queries"].get("at_votes", True),
    }


def check_tensors(weights: Mapping[Any, Any]) -> None:
    for name, value in weights.items():
        dense = isinstance(value, Tensor) and value.layout == torch.strided and not value.is_meta
        if not (
            isinstance(name, str) and dense and value.nbytes <= value.untyped_storage().nbytes()
        ):
            raise WrongCheckpointError(f"its entry {name!r} is not a whole tensor.")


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
    for name in shared:
        if not saved[name].isfinite().all():
            raise WrongCheckpointError(f"its weight {name} is not finite.")
