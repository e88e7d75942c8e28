"""The arguments that training and testing share."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any


def add_config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a packaged one")
    parser.add_argument("--data-root", metavar="DIR", help="a folder of prepared data")
    parser.add_argument("--work-dir", metavar="DIR", help="default: work_dirs/<config name>")
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="override config entries, such as train_cfg.max_iters=100",
    )
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", type=int, default=0, metavar="N")


def load_config(args: Namespace) -> Any:
    from mmengine.config import DictAction

    from vote2cap_detr.engine.runners import LOADERS
    from vote2cap_detr.errors import InputError
    from vote2cap_detr.io.configs import read_config

    if malformed := [option for option in args.cfg_options if "=" not in option]:
        raise InputError(f"--cfg-options takes KEY=VALUE, not {malformed[0]!r}.")
    parsed = Namespace()
    DictAction([], "options")(ArgumentParser(), parsed, args.cfg_options)
    if args.data_root:
        parsed.options |= {f"{loader}.dataset.data_root": args.data_root for loader in LOADERS}
    config = read_config(args.config, parsed.options)
    default_work_dir = config.get("work_dir") or str(Path("work_dirs", Path(config.filename).stem))
    config.work_dir = args.work_dir or default_work_dir
    config.launcher = args.launcher
    os.environ.setdefault("LOCAL_RANK", str(args.local_rank))
    return config
