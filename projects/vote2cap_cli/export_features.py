"""Write the object and scene features of every scan in a split of prepared data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ._config import add_options_argument, load_config


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("config", help="a config file, or the name of a packaged one")
    add("checkpoint")
    add("--data-root", metavar="DIR", help="a folder of prepared data")
    add("--split", choices=["train", "val", "test"], default="val", help="default: %(default)s")
    add("--oracle", action="store_true", help="of the true objects, in place of those found")
    add("--stage", metavar="NAME", help="use this stage's model and data; pretrain for a detector")
    add("--out-dir", metavar="DIR", help="default: features/ in the work directory")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add_options_argument(parser)
    parser.set_defaults(work_dir=None, launcher="none", local_rank=0)


def run(args: Namespace) -> None:
    from tqdm import tqdm

    from vote2cap_detr.apis.features import export_features
    from vote2cap_detr.engine.runners import stage_config

    config = stage_config(load_config(args), args.stage)
    out_dir = args.out_dir or Path(config.work_dir, "features")
    paths = export_features(config, args.checkpoint, out_dir, args.split, args.oracle, args.device)
    print(f"Wrote the features of {sum(1 for _ in tqdm(paths, unit='scan'))} scans to {out_dir}")
