"""Prepare ScanRefer, Nr3D or your own scans for training, or generate rooms."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from inspect import signature
from typing import Any

from ._frame import add_frame_arguments
from ._video import add_video_arguments


def add_arguments(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="dataset", required=True)

    def add(name: str, summary: str) -> ArgumentParser:
        # Options that are left out take the defaults of the package's functions.
        command = commands.add_parser(
            name, help=summary, description=summary, argument_default=SUPPRESS
        )
        command.add_argument("--out-dir", required=True, metavar="DIR", help="where to write")
        command.add_argument("--seed", type=_count, metavar="S", help="default: 0")
        command.add_argument(
            "--workers", type=_count, metavar="N", help="default: one per core, at most 16"
        )
        return command

    scanrefer = add("scanrefer", "Convert ScanNet with ScanRefer's descriptions.")
    _add_scannet_arguments(scanrefer, "DIR", "holds ScanRefer_filtered_{train,val}.json")
    nr3d = add("nr3d", "Convert ScanNet with Nr3D's descriptions.")
    _add_scannet_arguments(nr3d, "FILE", "nr3d.csv, or its folder")
    custom = add("custom", "Convert your own scans, boxes and descriptions (docs/data.md).")
    custom.add_argument(
        "--data", required=True, metavar="DIR", help="holds scans/, their boxes and the lists"
    )
    add_frame_arguments(custom)
    custom.add_argument(
        "--trust-boxes",
        action="store_true",
        help="take boxes that seem to miss the points, and scans that seem not to suit a flag",
    )
    for command in (scanrefer, nr3d, custom):
        command.add_argument(
            "--vocabulary", metavar="FILE", help="default: built from the training descriptions"
        )

    rooms = add("rooms", "Generate furnished rooms in ScanNet's and ScanRefer's formats.")
    for split, default in (("train", 500), ("val", 50), ("test", 50)):
        rooms.add_argument(f"--{split}", type=_count, metavar="N", help=f"default: {default} rooms")
    rooms.add_argument(
        "--points", type=_count, metavar="N", help="vertices per room, roughly (default: 8000)"
    )


def _add_scannet_arguments(parser: ArgumentParser, metavar: str, annotations: str) -> None:
    parser.add_argument(
        "--scannet", required=True, metavar="DIR", help="holds scans/ or Scan2Cap's scannet_data/"
    )
    parser.add_argument("--annotations", required=True, metavar=metavar, help=annotations)
    parser.add_argument(
        "--meta-dir",
        metavar="DIR",
        help="holds ScanNet's split lists and label table (default: beside scans or annotations)",
    )
    parser.add_argument(
        "--multiview", metavar="FILE", help="the Scan2Cap layout's enet_feats_maxpool.hdf5"
    )
    add = add_video_arguments(parser, "holds each scan's folder of frames").add_argument
    add("--config", metavar="FILE", help="a model whose image network to use (default: ENet)")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)


def run(args: Namespace) -> None:
    from vote2cap_detr.datasets import converters, rooms
    from vote2cap_detr.errors import InputError

    functions: dict[str, Callable[..., None]] = {
        "scanrefer": converters.convert_scanrefer,
        "nr3d": converters.convert_nr3d,
        "custom": converters.convert_custom,
        "rooms": rooms.generate_rooms,
    }
    options = vars(args)
    if from_frames := _taken_by(converters.FrameFeatures, options):
        if "frames" not in options:
            raise InputError("--enet, --config, --frame-step and --device go with --frames DIR.")
        if "multiview" in options:
            raise InputError("features come from --frames or from --multiview. Give only one.")
        options["multiview"] = converters.FrameFeatures(**from_frames)
    function = functions[args.dataset]
    function(**_taken_by(function, options))


def _taken_by(function: Callable[..., object], options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in signature(function).parameters if name in options}
