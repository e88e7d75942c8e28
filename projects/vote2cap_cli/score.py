"""Score any method's predictions.json, or a benchmark pred.json or zip, without a model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the predictions")
    parser.add_argument("--data-root", required=True, metavar="DIR", help="the prepared data")
    parser.add_argument(
        "--source", default="scanrefer", help="the data set, such as nr3d (default: scanrefer)"
    )
    parser.add_argument("--split", default="val", help="default: val")
    parser.add_argument(
        "--metrics", nargs="+", metavar="NAME", help="default: CIDEr BLEU-4 METEOR ROUGE-L"
    )
    parser.add_argument(
        "--benchmark", action="store_true", help="add Scan2Cap's precision, recall and F1"
    )
    parser.add_argument("--work-dir", metavar="DIR", help="where to write metrics.json")


def run(args: Namespace) -> None:
    from vote2cap_detr.datasets.prepared import PreparedFolder
    from vote2cap_detr.evaluation.offline import score_file
    from vote2cap_detr.io.files import write_json
    from vote2cap_detr.text.scorers import CAPTION_METRICS

    index = PreparedFolder(Path(args.data_root)).index(args.source, args.split)
    metrics = score_file(args.file, index, args.metrics or CAPTION_METRICS, args.benchmark)
    if args.work_dir:
        write_json(Path(args.work_dir) / "metrics.json", metrics, indent=2)
