"""What every reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .colors import NEUTRAL_GRAY


@dataclass(frozen=True)
class Scan:
    positions: np.ndarray  # float64 [N, 3], so that geo-referenced coordinates stay exact
    colors: np.ndarray | None = None  # float32 [N, 3], rgb in 0..255
    normals: np.ndarray | None = None  # float32 [N, 3]
    up: str | None = None  # the axis that the format fixes as up, if it fixes one

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: np.ndarray) -> "Scan":
        return replace(
            self,
            positions=self.positions[rows],
            colors=None if self.colors is None else self.colors[rows],
            normals=None if self.normals is None else self.normals[rows],
        )


def join_scans(parts: Sequence[Scan]) -> Scan:
    """One after another. A part that lacks what others have is grey, or has zero normals."""
    if len(parts) == 1:
        return parts[0]

    def join(arrays: list[np.ndarray | None], blank: Sequence[float]) -> np.ndarray | None:
        if all(array is None for array in arrays):
            return None
        filled = [
            np.tile(blank, (len(part), 1)) if array is None else array
            for part, array in zip(parts, arrays, strict=True)
        ]
        return np.concatenate(filled, dtype=np.float32)

    return Scan(
        np.concatenate([part.positions for part in parts]),
        join([part.colors for part in parts], NEUTRAL_GRAY),
        join([part.normals for part in parts], (0.0, 0.0, 0.0)),
        parts[0].up,
    )
