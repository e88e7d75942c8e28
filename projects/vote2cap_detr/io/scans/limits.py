"""The largest scans that are read. Readers check a header before they allocate for it."""

from pathlib import Path

from ...errors import InputError

MAX_POINTS = 100_000_000
MAX_FILE_GIB = 8
MAX_TEXT_GIB = 4
MAX_MESH_GIB = 1  # OBJ, glTF and Draco, which take many times their size to parse


def check_file_size(path: Path, limit_gib: int) -> None:
    size = path.stat().st_size
    if size == 0:
        raise InputError("the file is empty.")
    if size > limit_gib * 2**30:
        raise InputError(
            f"{size / 2**30:.1f} GiB is past the limit of {limit_gib} GiB for this format. "
            "Thin the scan or split it."
        )


def check_point_count(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"{count:,} points are past the limit of {MAX_POINTS:,}. Thin the scan or split it."
        )


def check_claim(claimed: int, held: int) -> None:
    """Compare what a header announces with the most that the file can hold, in any one unit."""
    if claimed > held:
        raise InputError("its header claims more than the file holds. It is cut short or damaged.")
