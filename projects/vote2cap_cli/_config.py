"""The arguments of the commands that read a config."""

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_INNER_SPACE = re.compile(r"(?<![ ,\[(=]) +(?![ ,\])])")


def add_config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a packaged one")
    parser.add_argument("--data-root", metavar="DIR", help="a folder of prepared data")
    parser.add_argument("--work-dir", metavar="DIR", help="default: work_dirs/<config name>")
    add_options_argument(parser)
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", type=int, default=0, metavar="N")


def add_options_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="override config entries, such as train_cfg.max_iters=100",
    )


def parse_options(args: Namespace) -> dict[str, Any]:
    from mmengine.config import DictAction

    from vote2cap_detr.errors import InputError

    if malformed := [option for option in args.cfg_options if "=" not in option]:
        raise InputError(f"--cfg-options takes KEY=VALUE, not {malformed[0]!r}.")
    # mmengine drops every space, also from a path or a class's name.
    hidden = [_INNER_SPACE.sub(lambda run: "\0" * len(run[0]), each) for each in args.cfg_options]
    parsed = Namespace()
    DictAction([], "options")(ArgumentParser(), parsed, hidden)
    return {key: _with_spaces(value) for key, value in parsed.options.items()}


def _with_spaces(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_with_spaces, value))
    return value.replace("\0", " ") if isinstance(value, str) else value


def load_config(args: Namespace, flags: Mapping[str, Any] | None = None) -> Any:
    """`flags` are the options that the command's own flags stand for."""
    from vote2cap_detr.engine.runners import LOADERS
    from vote2cap_detr.io.configs import read_config

    options = {**parse_options(args), **(flags or {})}
    config = read_config(args.config, options)
    if args.data_root:
        keys = ["data_root", *(f"{name}.dataset.data_root" for name in LOADERS if config.get(name))]
        config = read_config(args.config, options | dict.fromkeys(keys, args.data_root))
    default_work_dir = config.get("work_dir") or str(Path("work_dirs", Path(config.filename).stem))
    config.work_dir = args.work_dir or default_work_dir
    config.launcher = args.launcher
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    return config
