"""Print test results in the paper's columns, with mean and spread over training seeds."""

from argparse import ArgumentParser, Namespace

NEEDS_TOOLBOX = False


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="RUN",
        help="DIR or NAME=DIR, where DIR holds metrics.json; runs share a row if they have the "
        "same NAME, or if their paths differ only in a part such as seed0",
    )
    parser.add_argument("--format", choices=("markdown", "latex"), default="markdown")
    parser.add_argument(
        "--columns",
        nargs="+",
        metavar="KEY",
        help="keys of metrics.json, or patterns such as '*_AP_0.50' (default: the paper's)",
    )


def run(args: Namespace) -> None:
    from vote2cap_detr.scoring.paper_table import make_table

    print(make_table(args.runs, args.format, args.columns))
