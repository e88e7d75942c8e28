"""Train the detector, then the captioner by likelihood (MLE), then by reward (SCST)."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from ._config import add_config_arguments, load_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "--stage", nargs="+", default=[], metavar="NAME", help="run only these: pretrain, mle, scst"
    )
    parser.add_argument("--load-from", metavar="FILE", help="the weights that the run starts from")
    parser.add_argument(
        "--resume",
        nargs="?",
        const="auto",
        metavar="FILE",
        help="continue from the work directory's newest checkpoint, or from this one",
    )
    parser.add_argument(
        "--amp",
        action=BooleanOptionalAction,
        help="bf16, or with --no-amp float32; default: bf16 on GPUs that have it",
    )
    parser.add_argument(
        "--auto-scale-lr", action="store_true", help="scale the rates with the total batch size"
    )


def run(args: Namespace) -> None:
    from vote2cap_detr.engine import StagedRunner

    flags = {
        "load_from": args.load_from,
        "resume": bool(args.resume) or None,
        "optim_wrapper.amp": args.amp,
        "auto_scale_lr.enable": args.auto_scale_lr or None,
    }
    config = load_config(args, {key: value for key, value in flags.items() if value is not None})
    StagedRunner(config).train(args.stage, None if args.resume == "auto" else args.resume)
