"""Write the object and scene features of every scan in a split of prepared data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ._config import load_config
from ._readouts import add_readout_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_readout_arguments(parser)
    add = parser.add_argument
    add("--stage", metavar="NAME", help="use this stage's model and data; pretrain for a detector")
    add("--out-dir", metavar="DIR", help="default: features/ in the work directory")


def run(args: Namespace) -> None:
    from tqdm import tqdm

    from vote2cap_detr.apis.features import export_features
    from vote2cap_detr.engine.runners import stage_config

    config = stage_config(load_config(args), args.stage)
    out_dir = args.out_dir or Path(config.work_dir, "features")
    paths = export_features(config, args.checkpoint, out_dir, args.split, args.oracle, args.device)
    print(f"Wrote the features of {sum(1 for _ in tqdm(paths, unit='scan'))} scans to {out_dir}")
