"""Show where a run's score is lost, and whether it beats another run, without a model."""

from argparse import ArgumentParser, Namespace

from ._split import add_split_arguments

NEEDS_TOOLBOX = False


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run", metavar="RUN", help="a predictions.json, a pred.json or its zip, or their folder"
    )
    parser.add_argument("other_run", nargs="?", metavar="OTHER_RUN", help="to compare it with")
    add_split_arguments(parser)
    parser.add_argument(
        "--out-dir", required=True, metavar="DIR", help="for report.html and objects.csv"
    )


def run(args: Namespace) -> None:
    from vote2cap_detr.analysis import analyze
    from vote2cap_detr.text.scorers import CAPTION_METRICS

    analyze(
        args.run,
        args.other_run,
        data_root=args.data_root,
        out_dir=args.out_dir,
        source=args.source,
        split=args.split,
        metrics=args.metrics or CAPTION_METRICS,
    )
