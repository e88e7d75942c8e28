"""Draw the losses, reward and metrics of training runs across their stages."""

from argparse import ArgumentParser, Namespace

NEEDS_TOOLBOX = False


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="WORK_DIR", help="of a run, or of one stage")
    parser.add_argument(
        "--out", default="curves.png", metavar="FILE", help="PNG, PDF or SVG (default: curves.png)"
    )
    parser.add_argument(
        "--keys",
        nargs="+",
        metavar="PATTERN",
        help="logged keys, such as 'loss_*' (default: the losses, reward, lr, mAP and CIDEr)",
    )


def run(args: Namespace) -> None:
    from vote2cap_detr.visualization.curves import DEFAULT_KEYS, plot_logs

    plot_logs(args.runs, args.out, args.keys or DEFAULT_KEYS)
    print(f"Wrote {args.out}")
