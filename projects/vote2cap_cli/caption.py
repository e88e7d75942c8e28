"""Find and describe the objects in your own scans."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ._drawing import add_score_threshold
from ._frame import add_frame_arguments
from ._video import add_video_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scans", nargs="+", metavar="SCAN", help="a point cloud, a mesh, or a folder of them")
    add(
        "--weights",
        help="a checkpoint or a released model (default: vote2cap-pp-scst, and with --frames "
        "vote2cap-pp-scst-multiview)",
    )
    add("--config", metavar="FILE", help="builds the model; needed if it has parts of your own")
    add("--vocabulary", metavar="FILE", help="for a checkpoint in the authors' format")
    add("--out-dir", default="captions", metavar="DIR", help="default: %(default)s")
    add("--boxes", metavar="FILE", help="caption these boxes, from a CSV table or a JSON file")
    add(
        "--num-captions",
        type=int,
        default=0,
        metavar="N",
        help="also give each object's N best captions, with their probabilities",
    )
    add(
        "--find",
        action="append",
        metavar="SENTENCE",
        help="rank the objects by how well this fits each; may be repeated",
    )
    add("--features", action="store_true", help="write object and scene features to an .npz file")
    add_frame_arguments(parser)
    add(
        "--align",
        choices=("auto", "none"),
        default="auto",
        help="auto levels the floor and turns the walls onto the axes (default: %(default)s)",
    )
    add(
        "--fill-color",
        nargs="*",
        type=float,
        metavar="0..255",
        help="accept a scan without colour, and paint it grey or with this R G B",
    )
    add("--keep-order", action="store_true", help="do not shuffle the points")
    add("--seed", type=int, default=0, help="for the choice and order of points")
    add_score_threshold(parser)
    add("--show", action="store_true", help="open each result in a browser")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add_video_arguments(parser, "the scan's frames, or a folder of them for each scan")


def run(args: Namespace) -> None:
    from dataclasses import asdict, fields

    from vote2cap_detr.apis.caption import caption_scans
    from vote2cap_detr.apis.inferencer import Vote2CapInferencer
    from vote2cap_detr.apis.scan_inputs import list_scans
    from vote2cap_detr.io.scans.colors import NEUTRAL_GRAY
    from vote2cap_detr.multiview import ENet
    from vote2cap_detr.preparation.options import ScanOptions
    from vote2cap_detr.pretrained.releases import DEFAULT_MULTIVIEW_RELEASE, DEFAULT_RELEASE

    if args.fill_color == []:
        args.fill_color = NEUTRAL_GRAY
    options = ScanOptions(
        **{field.name: getattr(args, field.name) for field in fields(ScanOptions)}
    )
    scans = list_scans(args.scans)
    if args.boxes:  # a table in a folder of scans looks like one of them
        table = Path(args.boxes).resolve()
        scans = [scan for scan in scans if Path(str(scan)).resolve() != table] or scans
    if args.frames and not args.weights:  # what it lacks is better said before the download
        ENet().find_weights(args.image_weights and Path(args.image_weights).expanduser())
    weights = args.weights or (DEFAULT_MULTIVIEW_RELEASE if args.frames else DEFAULT_RELEASE)
    caption_scans(
        Vote2CapInferencer(
            args.config, weights, args.device, args.vocabulary, image_weights=args.image_weights
        ),
        scans,
        out_dir=args.out_dir,
        boxes=args.boxes,
        num_captions=args.num_captions,
        find=args.find,
        features=args.features,
        show=args.show,
        pred_score_thr=args.score_thr,
        **asdict(options),
    )
