"""The arguments that say how a user's scans lie, and how large they are."""

from argparse import ArgumentParser


def add_frame_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--up", help="the axis that points up: x, y or z, or as in --up=-y (default: found)"
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--units", help="m, cm, mm, ft or in (default: m, if the scan's size fits)")
    add("--scale", type=float, metavar="F", help="metres per unit of the file")
    add(
        "--height",
        type=float,
        metavar="METRES",
        help="from the floor to the top of the scan, if it has no scale",
    )
