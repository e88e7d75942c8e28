"""Descriptions of a room's pieces.

Each gives the piece's own colour and kind first, then its nearest neighbour. No relation depends
on left or right, because training flips rooms.
"""

import numpy as np

from .layout import Room

_TEMPLATES = (
    "this is {a} {color} {kind}. it is {relation} the {neighbour}.",
    "the {color} {kind} is {relation} the {neighbour}.",
    "there is {a} {color} {kind} {relation} the {neighbour}.",
    "{a} {color} {kind} stands {relation} the {neighbour}.",
    "it is {a} {color} {kind}. the closest thing to it is the {neighbour}.",
)
_RELATIONS = ((0.8, "next to"), (1.6, "near"), (np.inf, "far from"))  # by the gap in metres


def describe_pieces(room: Room) -> list[list[str]]:
    """Several sentences for each piece. A lone piece is related to the wall."""
    footprints = np.array([piece.footprint for piece in room.pieces])
    sentences = []
    for index, (piece, footprint) in enumerate(zip(room.pieces, footprints, strict=True)):
        if len(room.pieces) == 1:
            neighbour, gap = "wall", (room.size[:2] / 2 - np.abs(footprint)).min()
        else:
            apart = np.maximum(footprints[:, 0] - footprint[1], footprint[0] - footprints[:, 1])
            gaps = np.linalg.norm(apart.clip(min=0), axis=1)
            gaps[index] = np.inf
            neighbour, gap = room.pieces[gaps.argmin()].kind, gaps.min()
        words = dict(
            a="an" if piece.color[0] in "aeiou" else "a",
            color=piece.color,
            kind=piece.kind,
            relation=next(relation for limit, relation in _RELATIONS if gap < limit),
            neighbour=neighbour,
        )
        sentences.append([template.format(**words) for template in _TEMPLATES])
    return sentences
