"""Choosing furniture and placing it. The floor is at z = 0 and centred on the origin."""

from dataclasses import dataclass

import numpy as np

from .furniture import COLOR_WORDS, KIND_WORDS, KINDS

_CLEARANCE = 0.3  # metres between pieces
_WALL_CLEARANCE = 0.15
_MAX_FILL = 0.55  # of the floor, beyond which random placing seldom succeeds
_TRIES = 64


@dataclass(frozen=True)
class Piece:
    kind: str
    color: str
    blocks: np.ndarray  # [B, 2, 3]: the lowest and highest corner of each, in metres

    @property
    def footprint(self) -> np.ndarray:
        """[2, 2]: the lowest and the highest x and y."""
        return np.stack([self.blocks[:, 0, :2].min(axis=0), self.blocks[:, 1, :2].max(axis=0)])


@dataclass(frozen=True)
class Room:
    size: np.ndarray  # [3], in metres
    pieces: list[Piece]


def furnish_room(rng: np.random.Generator, num_pieces: int) -> Room:
    """A room of 4 to 6 m a side, or larger if the pieces need it."""
    kinds = rng.choice(KIND_WORDS, num_pieces).tolist()
    ranges = np.array([KINDS[kind].size for kind in kinds]).reshape(-1, 3, 2)
    sizes = rng.uniform(ranges[..., 0], ranges[..., 1])
    turned = rng.random(num_pieces) < 0.5
    sizes[turned] = sizes[turned][:, [1, 0, 2]]

    floor = rng.uniform(4, 6, size=2)
    needed = (sizes[:, :2] + _CLEARANCE).prod(axis=1).sum() / _MAX_FILL
    floor *= max(1, np.sqrt(needed / floor.prod()))
    while (centres := _place(rng, sizes[:, :2], floor)) is None:
        floor *= 1.02
    pieces = [
        Piece(kind, str(rng.choice(COLOR_WORDS)), _blocks(kind, *pose))
        for kind, *pose in zip(kinds, centres, sizes, turned, strict=True)
    ]
    return Room(np.append(floor, rng.uniform(2.2, 2.5)), pieces)


def _place(rng: np.random.Generator, sizes: np.ndarray, floor: np.ndarray) -> np.ndarray | None:
    """Centres [K, 2] that keep the footprints [K, 2] apart, or None if one found no room."""
    centres = np.zeros_like(sizes)
    order = np.argsort(-sizes.prod(axis=1))
    for rank, piece in enumerate(order):
        reach, placed = (floor - sizes[piece]) / 2 - _WALL_CLEARANCE, order[:rank]
        tries = rng.uniform(-reach, reach, size=(_TRIES, 2))
        gaps = np.abs(tries[:, None] - centres[placed]) - (sizes[piece] + sizes[placed]) / 2
        free = (gaps.max(axis=2) >= _CLEARANCE).all(axis=1)
        if not free.any():
            return None
        centres[piece] = tries[free.argmax()]
    return centres


def _blocks(kind: str, centre: np.ndarray, size: np.ndarray, turned: bool) -> np.ndarray:
    """The kind's blocks at their place, with the back towards the nearer wall."""
    unit = np.array(KINDS[kind].blocks).transpose(0, 2, 1)
    if centre[0 if turned else 1] > 0:
        unit[..., 1] = 1 - unit[:, ::-1, 1]
    if turned:
        unit = unit[..., [1, 0, 2]]
    return unit * size + np.append(centre - size[:2] / 2, 0)
