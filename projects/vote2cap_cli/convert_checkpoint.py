"""Convert a checkpoint of the authors' program: either version, whole or detector only."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="IN")
    parser.add_argument("destination", metavar="OUT")
    parser.add_argument(
        "--vocabulary", metavar="FILE", help="the authors' vocabulary; a detector needs none"
    )


def run(args: Namespace) -> None:
    from vote2cap_detr.pretrained.conversion import convert_checkpoint

    model = convert_checkpoint(args.source, args.destination, args.vocabulary)
    name = "Vote2Cap-DETR++" if model.bbox_head.queries.bounded else "Vote2Cap-DETR"
    part = f"{len(model.caption_head.vocabulary)} words" if model.caption_head else "detector only"
    inputs = ", ".join(["xyz", *model.data_preprocessor.features])
    print(f"Wrote {args.destination}: {name}, {part}, on {inputs}.")
