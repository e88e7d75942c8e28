"""The order of training scans, and the seed of each one's augmentation."""

import math
from collections.abc import Iterator, Sized
from itertools import islice
from typing import NamedTuple

import numpy as np
from mmdet3d.registry import DATA_SAMPLERS
from mmengine.dataset import InfiniteSampler


class Draw(NamedTuple):
    scan: int
    seed: int


def derive_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


@DATA_SAMPLERS.register_module()
class DrawSampler(InfiniteSampler):
    """Gives each draw its own seed, so that a batch does not depend on the workers, and
    a resumed run can begin at `start` without loading the scans before it."""

    def __init__(self, dataset: Sized, shuffle: bool = True, seed: int | None = None) -> None:
        super().__init__(dataset, shuffle, seed)
        self.start = 0

    def __len__(self) -> int:
        """This rank's draws per epoch."""
        return math.ceil(self.size / self.world_size)

    def __iter__(self) -> Iterator[Draw]:
        for number, scan in islice(enumerate(self._indices_of_rank()), self.start, None):
            yield Draw(scan, derive_seed(self.seed, self.rank, number))
