"""What a converter needs of a scan on disk, whatever its format."""

import zlib
from collections.abc import Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..prepared import ObjectRecord

POINTS_PER_SCAN = 50_000


@dataclass(frozen=True)
class Sampling:
    seed: int
    max_points: int = POINTS_PER_SCAN

    def rows(self, count: int, scan_id: str) -> np.ndarray:
        """The rows to keep, in a random order that depends on nothing else."""
        rng = np.random.default_rng([self.seed, zlib.crc32(scan_id.encode())])
        return rng.choice(count, min(count, self.max_points), replace=False)


@dataclass(frozen=True)
class SourceScan:
    points: np.ndarray  # [N, 9]: xyz in metres, rgb in 0..255, normal
    instances: np.ndarray  # [N]: object id + 1, or 0. Objects without a box may appear
    objects: list[ObjectRecord]
    labelled: bool = True
    notes: dict[str, Any] = field(default_factory=dict)  # JSON, for `convert_splits`' `review`

    def sample(self, scan_id: str, sampling: Sampling) -> "SourceScan":
        rows = sampling.rows(len(self.points), scan_id)
        return replace(self, points=self.points[rows], instances=self.instances[rows])


class ScanSource(Protocol):
    """A frozen data class. Its fields and its `files` must decide all that `read` returns."""

    @property
    def scan_id(self) -> str: ...

    @property
    def files(self) -> list[Path]: ...

    def object_ids(self) -> Container[int] | None:
        """All objects, boxed or not, or None if unlabelled. Quick, and checks what it reads."""

    def read(self) -> SourceScan: ...


class FilmedScan(ScanSource, Protocol):
    """A scan whose video frames are posed in its raw frame, before any alignment."""

    @property
    def raw_file(self) -> Path:
        """What tells where its points lay."""

    def raw_positions(self) -> np.ndarray:
        """[N, 3]: where the points lay that `read` gives."""
