"""Time training, evaluation, captioning and their parts on this machine."""

import sys
from argparse import ArgumentParser, Namespace

from ._config import add_options_argument, parse_options

_ROWS = ["pretrain", "mle", "scst", "validation", "evaluation", "scan", "parts", "metrics"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config", default="vote2cap_scanrefer")
    parser.add_argument("--data-root", metavar="DIR", help="default: generated rooms")
    parser.add_argument("--checkpoint", metavar="FILE", help="default: untrained weights")
    parser.add_argument("--rows", nargs="+", choices=[*_ROWS, "precision"], default=_ROWS)
    parser.add_argument("--points", type=int, metavar="N", help="sampled from each scan")
    parser.add_argument("--objects", type=int, metavar="N", help="in each generated room")
    parser.add_argument(
        "--batch-size", type=int, metavar="N", help="default: the config's; 2 on a CPU"
    )
    parser.add_argument("--steps", type=int, metavar="N", help="of each training stage")
    parser.add_argument("--json", metavar="FILE", help="also write the results here")
    parser.add_argument(
        "--turns", metavar="FILE", help="a lock: benchmarks that share it warm up together"
    )
    add_options_argument(parser)


def run(args: Namespace) -> None:
    from vote2cap_detr.benchmark.run import Workload, run_benchmark
    from vote2cap_detr.io.configs import read_config

    workload = Workload(
        args.data_root, args.checkpoint, args.points, args.objects, args.batch_size, args.steps
    )
    config = read_config(args.config, parse_options(args))
    if failed := run_benchmark(config, workload, args.rows, args.json, args.turns):
        sys.exit(f"error: these rows failed: {', '.join(failed)}")
