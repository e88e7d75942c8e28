"""Measure how often --find picks the object that a description of a prepared split means."""

from argparse import ArgumentParser, Namespace

from ._config import load_config
from ._readouts import add_readout_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_readout_arguments(parser)


def run(args: Namespace) -> None:
    from vote2cap_detr.apis.find_accuracy import find_accuracy

    config = load_config(args)
    subsets = find_accuracy(config, args.checkpoint, args.split, args.oracle, args.device)
    for subset, shares in subsets.items():
        print(f"{subset}: {shares.pop('descriptions'):,} descriptions")
        for name, share in shares.items():
            print(f"{share:8.1%}  {name}")
