"""A square matrix, with or without labels above and beside it."""

import numpy as np

from bothways.datafiles import arrow
from bothways.datafiles.grid import Grid
from bothways.datafiles.layout import Layout
from bothways.datafiles.numbers import marks_in, to_numbers
from bothways.datafiles.spelling import is_value
from bothways.datafiles.wording import CellError, counted, quoted
from bothways.errors import InputError
from bothways.validate.arrays import Array


def matrix_of(grid: Grid, layout: Layout) -> Array:
    reach = grid.reach()
    rows = np.flatnonzero((reach > 0) & ~grid.comments)
    rows = rows[rows >= layout.start]
    left, right = layout.numeric[0], int(reach[rows].max())

    # Labels that are numbers show themselves by repeating each other, or by counting.
    top = [cell for cell in grid.row(rows[0])[left:] if cell]
    side = grid.column(left, rows).to_pylist()
    if right - left > 1 and len(rows) > 1 and side[1:] in (top, top[1:]) and _is_corner(top, side):
        rows, left = rows[1:], left + 1
    elif len(rows) == right - left + 1 and _counts(top):
        rows = rows[1:]
    elif len(rows) == right - left - 1 and _counts(side):
        left += 1

    for index in rows[reach[rows] != right][:1]:
        raise InputError(
            f"row {grid.numbers[index]} is shorter than others; write out the whole matrix"
        )
    size = len(rows)
    if right - left != size:
        shape = f"{counted(size, 'row')} and {counted(right - left, 'column')} of numbers"
        raise InputError(f"a covariance matrix must be square, but it has {shape}")
    cells = arrow.take(grid.cells, (grid.starts[rows, None] + np.arange(left, right)).ravel())
    try:
        numbers, _ = to_numbers(cells, marks_in(cells[:10_000]), grid.separator == ";")
    except CellError as error:
        row, place = divmod(error.index, size)
        raise InputError(
            f"row {grid.numbers[rows[row]]} of column {left + place + 1} is "
            f"{quoted(cells[error.index].as_py())}, {error}"
        ) from None
    return numbers.reshape(size, size).copy()


def _is_corner(top: list[str], side: list[str]) -> bool:
    """A symmetric matrix also repeats its first row down its side, but has a number there."""
    return len(top) < len(side) or not is_value(side[0])


def _counts(labels: list[str]) -> bool:
    return any(labels == [str(first + i) for i in range(len(labels))] for first in (0, 1))
