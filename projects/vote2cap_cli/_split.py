"""The arguments of the commands that hold a file of predictions against prepared data."""

from argparse import ArgumentParser
from pathlib import Path


def add_split_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data-root", type=Path, required=True, metavar="DIR", help="the prepared data"
    )
    parser.add_argument(
        "--source", help="the data set, such as nr3d (default: the one tested, or else scanrefer)"
    )
    parser.add_argument("--split", help="default: the one tested, or else val")
    parser.add_argument(
        "--metrics", nargs="+", metavar="NAME", help="default: CIDEr BLEU-4 METEOR ROUGE-L"
    )
