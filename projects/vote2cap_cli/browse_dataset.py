"""Draw training samples as the model gets them: augmented, with boxes and descriptions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ._config import add_options_argument, load_config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a packaged one")
    parser.add_argument("--data-root", metavar="DIR", help="a folder of prepared data")
    parser.add_argument(
        "--out-dir", "--output-dir", metavar="DIR", help="default: browse/ in the work directory"
    )
    parser.add_argument(
        "--stage", metavar="NAME", help="use this stage's data and pipeline: pretrain, mle, scst"
    )
    parser.add_argument("--split", choices=["train", "val", "test"], default="train")
    parser.add_argument("--count", type=int, default=4, metavar="N", help="default: 4 samples")
    parser.add_argument(
        "--seed", type=int, metavar="N", help="of the order and augmentation; default: the config's"
    )
    parser.add_argument("--show", action="store_true", help="open each sample's page")
    add_options_argument(parser)
    parser.set_defaults(work_dir=None, launcher="none", local_rank=0)


def run(args: Namespace) -> None:
    from vote2cap_detr.apis.browsing import browse_dataset

    config = load_config(args)
    out_dir = args.out_dir or Path(config.work_dir, "browse")
    for picture in browse_dataset(
        config, out_dir, args.stage, args.split, args.count, args.seed, args.show
    ):
        print(f"Wrote {picture} and .html", flush=True)
