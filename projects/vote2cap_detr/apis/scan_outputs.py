"""The files that hold a scan's result. Its JSON file claims their name."""

import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..io.files import read_json, remove_partials

_MAX_NAME_BYTES = 240  # of the 255 that file systems allow


@dataclass(frozen=True)
class ScanOutputs:
    folder: Path
    name: str

    @classmethod
    def of(cls, folder: Path, stem: str, source: str | None) -> "ScanOutputs":
        """`stem`, `stem-2`, …: the first that is unused, or holds a result of this source."""
        stem = os.fsencode(stem)[:_MAX_NAME_BYTES].decode(errors="ignore") or "scan"
        choices = (cls(folder, stem if n == 1 else f"{stem}-{n}") for n in count(1))
        return next(outputs for outputs in choices if outputs._is_free_for(source))

    @property
    def features(self) -> Path:
        """It states its objects itself, so a later run without features leaves it alone."""
        return self.folder / f"{self.name}.features.npz"

    def files(self, num_storeys: int) -> list[Path]:
        names = picture_names(self.name, num_storeys)
        pictures = [f"{name}.{kind}" for name in names for kind in ("png", "html")]
        return [self.folder / name for name in (f"{self.name}.json", *pictures)]

    def are_complete(self, fingerprint: str) -> bool:
        earlier = self._earlier()
        return earlier.get("fingerprint") == fingerprint and all(
            file.is_file() for file in self._earlier_files()
        )

    def clear_pictures(self) -> None:
        """So that a run that is cut off cannot leave old pictures beside a new result."""
        files = self._earlier_files()
        remove_partials(self.folder, [*files, self.features])
        for picture in files[1:]:
            picture.unlink(missing_ok=True)

    def _is_free_for(self, source: str | None) -> bool:
        if source is not None and self._earlier().get("scan") == source:
            return True
        return not any(file.exists() for file in [*self.files(1), *self.files(2), self.features])

    def _earlier_files(self) -> list[Path]:
        storeys = self._earlier().get("storeys", 1)
        return self.files(storeys if storeys in range(2, 1000) else 1)

    def _earlier(self) -> dict[str, Any]:
        try:
            content = read_json(self.folder / f"{self.name}.json")
        except InputError:
            return {}
        return content if isinstance(content, dict) else {}


def picture_names(name: str, num_storeys: int) -> list[str]:
    if num_storeys == 1:
        return [name]
    return [f"{name}.storey{number}" for number in range(1, num_storeys + 1)]
