"""Score a checkpoint's boxes and captions on prepared data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ._config import add_config_arguments, load_config
from ._drawing import add_score_threshold


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("checkpoint")
    parser.add_argument(
        "--stage", metavar="NAME", help="use this stage's model and data; pretrain for a detector"
    )
    parser.add_argument("--show-dir", metavar="DIR", help="save a picture and a page of each scan")
    parser.add_argument("--show", action="store_true", help="open each scan's page")
    parser.add_argument(
        "--show-queries", action="store_true", help="also draw where the vote queries lie"
    )
    add_score_threshold(parser)
    parser.add_argument("--oracle", action="store_true", help="caption the true boxes")
    parser.add_argument("--per-layer", action="store_true", help="add each decoder layer's mAP")
    parser.add_argument(
        "--seeds",
        type=int,
        default=1,
        metavar="N",
        help="report mean and spread over N samplings of the points",
    )
    parser.add_argument(
        "--benchmark", action="store_true", help="add Scan2Cap's precision, recall, F1 and mAP"
    )
    parser.add_argument(
        "--submission",
        metavar="FILE.zip",
        help="caption the test split for the Scan2Cap benchmark, and score nothing",
    )


def run(args: Namespace) -> None:
    from vote2cap_detr.apis.testing import evaluate, write_submission
    from vote2cap_detr.engine.runners import stage_config
    from vote2cap_detr.errors import InputError
    from vote2cap_detr.scoring.provenance import set_results_aside

    if args.submission and (args.seeds != 1 or args.benchmark or args.per_layer or args.oracle):
        raise InputError(
            "--submission scores nothing: drop --seeds, --benchmark, --per-layer and --oracle."
        )
    if args.show_queries and not (args.show or args.show_dir):
        raise InputError("--show-queries needs --show-dir.")
    if args.work_dir and not args.submission:  # the config, too, may fail
        set_results_aside(Path(args.work_dir), with_predictions=True)
    config = stage_config(load_config(args), args.stage)
    if args.oracle:
        config.model.test_cfg.oracle = True
    if args.per_layer:
        config.model.test_cfg.per_layer = True
    if args.show_queries:
        config.model.test_cfg.with_queries = True
    if args.show or args.show_dir:
        config.default_hooks.visualization.update(
            draw=True, show=args.show, test_out_dir=args.show_dir, score_thr=args.score_thr
        )
    if args.submission:
        write_submission(config, args.checkpoint, args.submission)
    else:
        evaluate(config, args.checkpoint, args.seeds, args.benchmark)
