"""Finding and reading config files."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import Runner

from ..errors import InputError, SettingError

# What Python, mmengine's registries and its configs say to a misspelt or missing key.
_MISTAKE = re.compile(
    r"__init__\(\) (got an unexpected|missing \d)|is not in the \S+ registry"
    r"|'Config(Dict)?' object has no attribute"
)
_KEYS_IN_USE = {*signature(Runner).parameters, "custom_imports", "runner_type", "stages"}


def packaged_configs() -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / ".mim" / "configs"
    return in_wheel if in_wheel.is_dir() else package.parents[1] / "configs"


def read_config(name: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """A config file, or a packaged one by name, with dotted `options` merged in.

    An option holds in every stage, even one that sets the same key, unless it starts with
    `stages.<name>.`.
    """
    packaged = packaged_configs() / f"{str(name).removeprefix('configs/').removesuffix('.py')}.py"
    path = Path(name) if Path(name).is_file() else packaged
    if not path.is_file():
        names = ", ".join(sorted(found.stem for found in packaged_configs().glob("*.py")))
        raise InputError(f"{name}: no such config file. The packaged ones are {names}.")
    try:
        config = Config.fromfile(path)
    except Exception as error:  # a config is a program, and can fail as any can
        raise InputError(f"{path}: {type(error).__name__}: {error}") from error
    for key, value in sorted((options or {}).items(), key=lambda item: item[0][:7] == "stages."):
        _set_option(config, key, value)
    return config


def _set_option(config: Config, key: str, value: Any) -> None:
    parts, stages = key.split("."), config.get("stages", {})
    if parts[0] == "stages" and len(parts) > 2:
        if parts[1] not in stages:
            raise InputError(f"{key}: {config.filename} has only the stages {', '.join(stages)}.")
        keys, parts = [key], parts[2:]
    else:
        overriding = [name for name, stage in stages.items() if _has(stage, parts)]
        keys = [key, *(f"stages.{name}.{key}" for name in overriding)]
    if parts[0] not in _KEYS_IN_USE:
        fault = f"has no key {parts[0]!r}"
        if parts[0] in config:
            hint = "Pass --data-root" if parts[0] == "data_root" else "Name the key that holds it"
            fault = f"has already copied {parts[0]} to where it is used. {hint}"
        raise InputError(f"{key}: {config.filename} {fault}.")
    try:
        config.merge_from_dict(dict.fromkeys(keys, value))
    except (KeyError, TypeError) as error:
        raise InputError(f"{key}: does not fit {config.filename} ({error}).") from error


def _has(settings: object, parts: list[str]) -> bool:
    for part in parts:
        if not isinstance(settings, Mapping) or part not in settings:
            return False
        settings = settings[part]
    return True


@contextmanager
def blaming(config: Config) -> Iterator[None]:
    """Turn the errors that a config's wrong keys cause in what it builds into an `InputError`."""
    try:
        yield
    except SettingError as error:
        raise InputError(f"{config.filename}: {error}") from error
    except (AttributeError, KeyError, TypeError) as error:
        message = str(error.args[0]) if error.args else ""
        if not _MISTAKE.search(message):
            raise
        cause = message.partition(". Please")[0].replace(".__init__()", "")
        raise InputError(f"{config.filename}: {cause}.") from error
