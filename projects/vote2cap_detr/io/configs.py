"""Finding and reading config files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from ..errors import InputError


def packaged_configs() -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / ".mim" / "configs"
    return in_wheel if in_wheel.is_dir() else package.parents[1] / "configs"


def read_config(name: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """A config file, or a packaged one by name, with dotted `options` merged in."""
    packaged = packaged_configs() / f"{str(name).removeprefix('configs/').removesuffix('.py')}.py"
    path = Path(name) if Path(name).is_file() else packaged
    if not path.is_file():
        names = ", ".join(sorted(found.stem for found in packaged_configs().glob("*.py")))
        raise InputError(f"{name}: no such config file. The packaged ones are {names}.")
    config = Config.fromfile(path)
    config.merge_from_dict(dict(options or {}))
    return config
