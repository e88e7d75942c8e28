"""The order of training scans, and the seed of each one's augmentation."""

import math
from collections.abc import Iterator, Sized
from itertools import islice
from typing import Self

import numpy as np
from mmdet3d.registry import DATA_SAMPLERS
from mmengine.dataset import InfiniteSampler


class Draw(int):
    """An index whose seed outlasts the arithmetic of `ConcatDataset` and `RepeatDataset`."""

    seed: int

    def __new__(cls, index: int, seed: int = 0) -> Self:
        draw = super().__new__(cls, index)
        draw.seed = seed
        return draw

    def __sub__(self, other: int) -> "Draw":
        return Draw(int(self) - other, self.seed)

    def __mod__(self, other: int) -> "Draw":
        return Draw(int(self) % other, self.seed)


def derive_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


@DATA_SAMPLERS.register_module()
class DrawSampler(InfiniteSampler):
    """Gives each draw its own seed, so that a batch does not depend on the workers, and
    a resumed run can begin at `start` without loading the scans before it.

    Args:
        by_epoch: Stop after each epoch, as `EpochBasedTrainLoop` needs.
    """

    def __init__(
        self, dataset: Sized, shuffle: bool = True, seed: int | None = None, by_epoch: bool = False
    ) -> None:
        super().__init__(dataset, shuffle, seed)
        self.by_epoch = by_epoch
        self.start = 0

    def __len__(self) -> int:
        """This rank's draws per epoch."""
        return math.ceil(self.size / self.world_size)

    def set_epoch(self, epoch: int) -> None:
        if self.by_epoch:
            self.start = epoch * len(self)

    def __iter__(self) -> Iterator[Draw]:
        stop = self.start + len(self) if self.by_epoch else None
        for number, scan in islice(enumerate(self._indices_of_rank()), self.start, stop):
            yield Draw(scan, derive_seed(self.seed, self.rank, number))
