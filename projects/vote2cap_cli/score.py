"""Score any method's predictions.json, or a benchmark pred.json or zip, without a model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ._split import add_split_arguments

NEEDS_TOOLBOX = False


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the predictions, or their folder")
    add_split_arguments(parser)
    parser.add_argument(
        "--benchmark", action="store_true", help="add Scan2Cap's precision, recall, F1 and mAP"
    )
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="where to write metrics.json")


def run(args: Namespace) -> None:
    from vote2cap_detr.scoring.offline import read_run, score_run
    from vote2cap_detr.scoring.provenance import set_results_aside, write_results
    from vote2cap_detr.text.scorers import CAPTION_METRICS, CaptionScorer

    if args.work_dir:
        set_results_aside(args.work_dir, with_predictions=False)
    scorer = CaptionScorer(args.metrics or CAPTION_METRICS)
    predicted = read_run(args.file, args.data_root, args.source, args.split)
    sheet = score_run(predicted, scorer, args.benchmark)
    if args.work_dir:
        write_results(args.work_dir, sheet.values, predicted.provenance)
    print(*sheet.tables, *sheet.notes, sep="\n")
