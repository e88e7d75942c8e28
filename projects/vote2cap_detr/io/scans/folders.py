"""Which entries of a folder are scans, and which files belong to a scan."""

import os
from dataclasses import dataclass
from pathlib import Path

from .links import linked_files
from .pointcept import pointcept_files, pointcept_folder
from .reading import SCAN_SUFFIXES


@dataclass(frozen=True)
class FolderContents:
    scans: list[Path]  # sorted
    passed_over: list[Path]  # sorted; what is neither a scan, nor part of one, nor hidden


def find_scans(folder: Path) -> FolderContents:
    """The scans directly in a folder. A Pointcept folder is itself the one scan."""
    entries = _visible(folder)
    if pointcept_folder(folder):
        return FolderContents([folder], [entry for entry in entries if entry.suffix != ".npy"])
    candidates = [entry for entry in entries if _may_be_scan(entry)]
    linked = {file for candidate in candidates for file in linked_files(candidate)}
    scans = [candidate for candidate in candidates if candidate not in linked]
    others = sorted(set(entries).difference(candidates))
    return FolderContents(scans, [entry for entry in others if not _is_among(entry, linked)])


def scan_files(path: Path) -> list[Path]:
    """Every file that reading this scan depends on, its own first."""
    if folder := pointcept_folder(path):
        return list(pointcept_files(folder).values())
    return [path, *linked_files(path)]


def scan_name(path: Path) -> str:
    """The file's stem, or the name of a Pointcept folder."""
    if folder := pointcept_folder(path):
        return Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link keeps its own name)
    return path.stem


def _visible(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _may_be_scan(entry: Path) -> bool:
    try:
        if entry.is_dir():
            return pointcept_folder(entry) is not None
        return entry.suffix.lower() in SCAN_SUFFIXES and entry.is_file()
    except OSError:
        return False


def _is_among(entry: Path, files: set[Path]) -> bool:
    """Whether it is one of the files, or a folder of nothing else."""
    if any(entry in file.parents for file in files):
        return all(_is_among(inner, files) for inner in _visible(entry))
    return entry in files
