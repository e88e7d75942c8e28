"""What every reader returns."""

from dataclasses import dataclass, replace

import numpy as np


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
