"""Whether weights fit a model. mmengine would only warn, and go on to test random ones."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from mmdet3d.registry import MODELS
from mmengine.logging import print_log
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ..parts import Defines, Mark, accepted_arguments, constructors
from .contents import SETTINGS_KEY, Settings, Weights, WrongCheckpointError, as_stored

_UNSET = "unset"


class Difference(NamedTuple):
    """A setting that weights were trained with, and that the model does not have."""

    name: str  # dotted, below `model`
    was: object
    now: object
    mark: Mark | Defines | None


def differences(saved: Settings, own: Settings) -> Iterator[Difference]:
    """All that the parts have not marked as free, but for the classes and a missing captioner."""
    both_caption = saved.get("caption_head") and own.get("caption_head")
    apart = {"classes"} if both_caption else {"classes", "caption_head"}
    saved, own = ({k: v for k, v in each.items() if k not in apart} for each in (saved, own))
    return _compare(saved, own)


def check_settings(found: Iterable[Difference], is_trained: Callable[[str], bool]) -> None:
    """Refuse or point out each difference. A part that `is_trained` can adapt to most."""
    for name, was, now, mark in sorted(found, key=lambda each: not isinstance(each.mark, Defines)):
        if isinstance(mark, Defines):
            raise WrongCheckpointError(f"its {mark.what} are {was}, but the config's are {now}.")
        message = f"model.{name} is {now}, but these weights were trained with {was}."
        if mark is Mark.TIED and not is_trained(name):
            raise WrongCheckpointError(f"{message} Use the config that they were trained with.")
        print_log(message, "current", logging.WARNING)


def _compare(saved: Settings, own: Settings, prefix: str = "") -> Iterator[Difference]:
    theirs, ours = (MODELS.module_dict.get(str(each.get("type"))) for each in (saved, own))
    if saved.get("type") != own.get("type"):
        # A subclass may read the same weights in its own way.
        mark = None if theirs and ours and issubclass(ours, theirs) else Mark.TIED
        yield Difference(f"{prefix}type", saved.get("type"), own.get("type"), mark)
    for key in sorted((saved.keys() | own.keys()) - {"type"}):
        if saved.get(key, _UNSET) == own.get(key, _UNSET):
            continue
        was, now = _argument(theirs or ours, saved, key), _argument(ours, own, key)
        marks = [*_marks(ours, key), *_marks(theirs, key)]
        if was == now or Mark.FREE in marks:
            continue
        if isinstance(was, Mapping) and isinstance(now, Mapping) and not marks:
            yield from _compare(was, now, f"{prefix}{key}.")
        else:
            shared = marks and _UNSET not in (was, now)
            yield Difference(prefix + key, was, now, marks[0] if shared else None)


def _argument(kind: type | None, settings: Settings, key: str) -> Any:
    """As the constructor sees it: with its default, and as its annotation completes it."""
    parameter = accepted_arguments(kind).get(key) if kind else None
    if parameter is None or (key not in settings and parameter.default is parameter.empty):
        return settings.get(key, _UNSET)
    value = settings.get(key, parameter.default)
    with suppress(PydanticUserError, ValidationError):
        value = TypeAdapter(parameter.annotation).validate_python(value)
    return as_stored(value) if isinstance(value, Mapping | list | tuple) else value


def _marks(kind: type | None, key: str) -> Iterator[Mark | Defines]:
    for parameters in constructors(kind) if kind else ():
        annotation = parameters[key].annotation if key in parameters else None
        metadata = getattr(annotation, "__metadata__", ())
        yield from (each for each in metadata if isinstance(each, Mark | Defines))


def check_classes(saved: Settings, own: Settings) -> None:
    if (was := saved["classes"]) != (now := own["classes"]):
        raise WrongCheckpointError(f"its classes are {was}, but the config's are {now}.")


def check_weights(saved: Weights, own: Weights) -> None:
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
