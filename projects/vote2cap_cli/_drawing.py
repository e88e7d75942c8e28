"""The arguments of the commands that draw."""

from argparse import ArgumentParser, ArgumentTypeError


def add_score_threshold(parser: ArgumentParser) -> None:
    parser.add_argument("--score-thr", type=score, default=0.0, help="the lowest score drawn")


def score(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"scores lie in 0..1, and {text} does not")
    return float(text)
