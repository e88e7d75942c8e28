"""Convert a checkpoint of the authors' program, whole or detector only, or Scan2Cap's VoteNet."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="IN")
    parser.add_argument("destination", metavar="OUT")
    parser.add_argument(
        "--vocabulary", metavar="FILE", help="the authors' vocabulary; a detector needs none"
    )
    parser.add_argument(
        "--mean-sizes", metavar="FILE", help="for VoteNet: Scan2Cap's scannet_reference_means.npz"
    )
    parser.add_argument(
        "--features",
        nargs="*",
        choices=("color", "normal", "multiview", "height"),
        help="the model's inputs beyond xyz (default: as the file says, or by their number)",
    )


def run(args: Namespace) -> None:
    from vote2cap_detr.pretrained.conversion import convert_checkpoint

    model = convert_checkpoint(
        args.source, args.destination, args.vocabulary, args.mean_sizes, args.features
    )
    queries = getattr(model.bbox_head, "queries", None)
    name = "VoteNet" if queries is None else "Vote2Cap-DETR" + "++" * queries.bounded
    part = f"{len(model.caption_head.vocabulary)} words" if model.caption_head else "detector only"
    inputs = ", ".join(["xyz", *model.data_preprocessor.features])
    print(f"Wrote {args.destination}: {name}, {part}, on {inputs}.")
