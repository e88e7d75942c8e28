"""The arguments of the commands that read a config."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any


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
    parsed = Namespace()
    DictAction([], "options")(ArgumentParser(), parsed, args.cfg_options)
    return parsed.options


def load_config(args: Namespace) -> Any:
    from vote2cap_detr.engine.runners import LOADERS
    from vote2cap_detr.io.configs import read_config

    options = parse_options(args)
    if args.data_root:
        options |= {f"{loader}.dataset.data_root": args.data_root for loader in LOADERS}
    config = read_config(args.config, options)
    default_work_dir = config.get("work_dir") or str(Path("work_dirs", Path(config.filename).stem))
    config.work_dir = args.work_dir or default_work_dir
    config.launcher = args.launcher
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    return config
