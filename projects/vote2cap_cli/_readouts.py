"""The arguments of the commands that ask a model about each scan of a prepared split."""

from argparse import ArgumentParser

from ._config import add_options_argument


def add_readout_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("config", help="a config file, or the name of a packaged one")
    add("checkpoint")
    add("--data-root", metavar="DIR", help="a folder of prepared data")
    add("--split", choices=["train", "val", "test"], default="val", help="default: %(default)s")
    add("--oracle", action="store_true", help="take the true objects in place of those found")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add_options_argument(parser)
    parser.set_defaults(work_dir=None, launcher="none", local_rank=0)
