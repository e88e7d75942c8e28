"""Count a model's parameters and FLOPs. It needs no data, weights or GPU."""

from argparse import ArgumentParser, Namespace

from ._config import add_options_argument, parse_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a packaged one")
    parser.add_argument(
        "--words", type=int, metavar="N", help="in the vocabulary (default: ScanRefer's 3433)"
    )
    add_options_argument(parser)


def run(args: Namespace) -> None:
    from vote2cap_detr.apis.flops import SCANREFER_WORDS, cost_table, count_costs
    from vote2cap_detr.io.configs import read_config

    config = read_config(args.config, parse_options(args))
    print(cost_table(count_costs(config, SCANREFER_WORDS if args.words is None else args.words)))
