"""The arguments that compute multi-view features from video frames."""

from argparse import ArgumentParser, _ArgumentGroup


def add_video_arguments(parser: ArgumentParser, frames: str) -> _ArgumentGroup:
    group = parser.add_argument_group("multi-view features from video frames (docs/multiview.md)")
    group.add_argument("--frames", metavar="DIR", help=frames)
    group.add_argument(
        "--enet",
        "--image-weights",
        dest="image_weights",
        metavar="FILE",
        help="the image network's weights: for ENet, scannetv2_enet.pth; DINOv2 downloads its own",
    )
    group.add_argument(
        "--frame-step",
        type=int,
        metavar="N",
        help="use every Nth frame (default: all, or every 20th of a whole video)",
    )
    return group
