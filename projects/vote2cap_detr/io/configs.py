"""Finding and reading config files."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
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
_KEYS_IN_USE = {
    *signature(Runner).parameters,
    *("custom_imports", "runner_type", "stages", "data_root"),
    *("model_wrapper_cfg", "find_unused_parameters", "sync_bn", "compile"),
    *("activation_checkpointing", "efficient_conv_bn_eval"),
}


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
        config = Config.fromfile(path, import_custom_modules=False)
    except Exception as error:  # a config is a program, and can fail as any can
        raise InputError(f"{path}: {type(error).__name__}: {error}") from error
    _refuse_idle_variables(path)
    _import_own_modules(config)
    for key, value in sorted((options or {}).items(), key=lambda item: item[0][:7] == "stages."):
        _set_option(config, key, value)
    return config


def _refuse_idle_variables(path: Path) -> None:
    """A child that only sets a helper variable, such as `train_pipeline`, changes nothing."""
    idle = _names(path, ast.Store) - _names(path, ast.Load) - _KEYS_IN_USE
    idle |= _set_on_base(path) - (_KEYS_IN_USE - {"data_root"})
    for base in _bases(path) if idle else ():
        if copied := sorted(idle & _names(base, ast.Load)):
            advice = "Leave out `_base_.`" if "data_root" in copied else "Set the key that holds it"
            raise InputError(
                f"{path}: sets {copied[0]}, but {base.name} has already copied it to where it is "
                f"used. {advice}."
            )


def _nodes(path: Path) -> Iterator[ast.AST]:
    return ast.walk(ast.parse(path.read_bytes() if path.suffix == ".py" else ""))


def _names(path: Path, use: type) -> set[str]:
    names = (node for node in _nodes(path) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, use)} - {"_base_"}


def _set_on_base(path: Path) -> set[str]:
    attributes = (node for node in _nodes(path) if isinstance(node, ast.Attribute))
    stored = (node for node in attributes if isinstance(node.ctx, ast.Store))
    return {node.attr for node in stored if ast.unparse(node.value) == "_base_"}


def _bases(path: Path) -> Iterator[Path]:
    for name in Config._get_base_files(str(path)):
        if (base := path.parent / name).is_file():
            yield from (base, *_bases(base))


def _import_own_modules(config: Config) -> None:
    """mmengine would answer any failed import, also within a module, with advice on the path."""
    options = config.get("custom_imports") or {}
    names = options.get("imports") or []
    for name in [names] if isinstance(names, str) else names:
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            if options.get("allow_failed_imports"):
                continue
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            raise InputError(
                f"{config.filename}: Python finds no module {name}. Put its folder on PYTHONPATH."
            ) from error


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
            fault = f"has already copied {parts[0]} to where it is used. Name the key that holds it"
        raise InputError(f"{key}: {config.filename} {fault}.")
    try:
        config.merge_from_dict(dict.fromkeys(keys, value))
    except (KeyError, TypeError) as error:
        raise InputError(f"{key}: does not fit {config.filename} ({error}).") from error


def _has(settings: object, parts: list[str]) -> bool:
    """Whether a stage sets this key, or replaces a dict on the way to it."""
    for part in parts:
        if isinstance(settings, Mapping) and settings.get("_delete_"):
            return True
        if not isinstance(settings, Mapping) or part not in settings:
            return False
        settings = settings[part]
    return True


def leaves(settings: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value in nested dicts and lists, with the keys that lead to it."""
    if isinstance(settings, Mapping | list | tuple) and settings:
        items = settings.items() if isinstance(settings, Mapping) else enumerate(settings)
        for key, value in items:
            yield from leaves(value, (*path, str(key)))
    else:
        yield path, settings


@contextmanager
def config_errors(config: Config) -> Iterator[None]:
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
