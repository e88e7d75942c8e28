"""Building a model's parts from config, and what a part declares about its settings.

A constructor's annotations say how each argument bears on the part's weights. A checkpoint whose
settings differ from the config's is judged by that. An argument without a mark gets a warning.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, wraps
from inspect import Parameter, signature
from typing import Annotated, Any, TypeVar

from mmdet3d.registry import MODELS
from mmengine.model import BaseModule, PretrainedInit
from mmengine.registry import WEIGHT_INITIALIZERS, Registry
from pydantic import AfterValidator, ConfigDict, Field, ValidationError, validate_call

from .errors import SettingError

Value = TypeVar("Value")


class Mark(Enum):
    TIED = auto()
    FREE = auto()


@dataclass(frozen=True)
class Defines:
    """Marks an argument whose other values make another part: even training refuses its weights."""

    what: str  # a plural, for the refusal


Tied = Annotated[Value, Mark.TIED]  # the weights depend on it, so only training may change it
Free = Annotated[Value, Mark.FREE]  # the weights mean the same whatever it is

Fraction = Annotated[float, Field(ge=0, le=1)]
DropoutRate = Free[Fraction]
PartConfig = Mapping[str, Any]

DEFAULTS: PartConfig = {}  # for an optional config; `checked` passes a copy


def of_type(name: str) -> AfterValidator:
    """Annotates a part's config with the `type` that it has unless it names another."""
    return AfterValidator(lambda config: None if config is None else {"type": name, **config})


def checked[**Arguments](constructor: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Hold a constructor's arguments to their annotations, whatever a file says."""
    validated = validate_call(config=ConfigDict(validate_default=True))(constructor)

    @wraps(constructor)
    def construct(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            validated(*args, **kwargs)
        except ValidationError as error:
            # A misspelt name is both unknown and missing, and the first says more.
            fault = min(error.errors(), key=lambda each: "missing" in each["type"])
            name = ".".join(map(str, fault["loc"]))
            value = "" if "missing" in fault["type"] else f" = {fault['input']!r:.80}"
            raise SettingError(
                f"{type(args[0]).__name__}'s {name}{value}: {fault['msg'].lower()}."
            ) from error

    return construct


def build_part(config: PartConfig, registry: Registry = MODELS, **offered: Any) -> Any:
    """Build a part. It gets those `offered` arguments that it takes and its config leaves open."""
    kind = registered(config.get("type"), registry)
    taken = accepted_arguments(kind) if kind else {}
    arguments = {name: value for name, value in offered.items() if name in taken} | dict(config)
    arguments.pop("_delete_", None)  # left over where the base config has no such key
    init_cfg = None if "init_cfg" in taken else arguments.pop("init_cfg", None)
    part = registry.build(arguments)
    if init_cfg:
        if not (isinstance(part, BaseModule) or all(map(is_pretrained, as_list(init_cfg)))):
            raise SettingError(f"for that init_cfg, {type(part).__name__} must be a BaseModule.")
        part.init_cfg = init_cfg
    return part


def as_list(configs: PartConfig | Sequence[PartConfig] | None) -> list[PartConfig]:
    """mmengine takes one config, or several, in many places."""
    return [configs] if isinstance(configs, Mapping) else list(configs or ())


def is_pretrained(init_cfg: PartConfig) -> bool:
    return registered(init_cfg.get("type"), WEIGHT_INITIALIZERS) is PretrainedInit


def registered(kind: object, registry: Registry = MODELS) -> type | None:
    """The class that a config's `type` stands for. It may import, so keep files' settings away."""
    found = registry.get(kind) if isinstance(kind, str) else kind
    return found if isinstance(found, type) else None


def accepted_arguments(kind: type) -> dict[str, Parameter]:
    """A constructor's own, and those of the parents to which it passes `**kwargs`."""
    accepted: dict[str, Parameter] = {}
    for parameters in constructors(kind):
        accepted = {**parameters, **accepted}
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            break
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return {name: each for name, each in accepted.items() if each.kind not in variadic}


@cache
def constructors(kind: type) -> list[dict[str, Parameter]]:
    """The parameters of a class's constructor and of each ancestor's, without `self`."""
    found = []
    for function in (vars(each)["__init__"] for each in kind.__mro__ if "__init__" in vars(each)):
        parameters = signature(function).parameters
        with suppress(NameError):  # imported for type checkers alone
            parameters = signature(function, eval_str=True).parameters
        found.append(dict([*parameters.items()][1:]))
    return found
