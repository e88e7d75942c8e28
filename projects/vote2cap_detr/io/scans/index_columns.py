"""Ids, or a scanner's rows and columns, before the positions in a table without names."""

import numpy as np

from ...errors import InputError

_PROBE_ROWS, _MIN_ROWS = 10_000, 20


def without_indices(table: np.ndarray) -> np.ndarray:
    """Indices are whole numbers. Of a position's three values, all are whole or none is."""
    probe = table[:: len(table) // _PROBE_ROWS + 1]
    probe = probe[np.isfinite(probe).all(axis=1)]
    if len(probe) >= _MIN_ROWS and (start := _first_position_column(probe)):
        return table[:, start:]
    if len(probe) >= _MIN_ROWS and _may_be_a_raster_of_millimetres(table[:_PROBE_ROWS]):
        raise _unclear(start=2)
    return table[:, 1:] if table.shape[1] > 3 and _are_row_numbers(table[:, 0]) else table


def _first_position_column(probe: np.ndarray) -> int:
    has_fractions = (probe % 1 != 0).mean(axis=0) > 0.1
    start = int(has_fractions.argmax())
    run = has_fractions[start:].cumprod().sum()
    if run < 3:
        return 0
    if start < 2 or (start == 2 and run == 3):
        return start
    # Whole millimetres or voxels may be followed by normals or colours with fractions.
    is_unit = abs(probe[:, start : start + 3]).max() <= 1
    if start > 2 and (is_unit or abs(probe[:, :3]).max() > 255):
        return 0
    raise _unclear(start)


def _may_be_a_raster_of_millimetres(rows: np.ndarray) -> bool:
    """Whole numbers only, enough for row, column, position and colour, one pixel after another."""
    if rows.shape[1] < 8 or not np.isfinite(rows).all() or (rows % 1).any():
        return False
    return bool(np.mean(abs(np.diff(rows[:, :2], axis=0)).sum(axis=1) == 1) > 0.5)


def _unclear(start: int) -> InputError:
    return InputError(
        f"its positions could be columns 1 to 3 or {start + 1} to {start + 3}. "
        "Name the columns in a first line, such as `row column x y z r g b`."
    )


def _are_row_numbers(column: np.ndarray) -> bool:
    """A few odd rows must not make the numbers pass for x."""
    in_order = np.mean(column == column[0] + np.arange(len(column))) > 0.9
    return bool(in_order and (column[0] in (0, 1) or len(column) >= _MIN_ROWS))
