"""From a Grid and its Layout to a DataTable. Every row that is passed over is refused or noted."""

import numpy as np

from bothways.datafiles import arrow
from bothways.datafiles.arrow import Indices
from bothways.datafiles.grid import SPACES, Grid
from bothways.datafiles.layout import Layout, is_units_row
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.numbers import Marks, marks_in
from bothways.datafiles.shape import check_above, check_rows
from bothways.datafiles.spelling import (
    has_numbers,
    is_meant_as_value,
    is_missing,
    is_summary,
)
from bothways.datafiles.table import DataTable, column_names
from bothways.datafiles.wording import quoted, rows_listed

LONGEST_FOOTER = 200


def table_of(name: str, grid: Grid, layout: Layout, notes: list[str]) -> DataTable:
    reach = grid.reach()
    filled = reach > 0
    below = np.arange(len(reach)) >= layout.start
    rows = np.flatnonzero(below & filled & ~grid.comments)
    above = np.flatnonzero(~below & filled)
    above = above[above != layout.header]
    check_above(grid, layout, above[~grid.comments[above]])
    notes = notes + _notes_above(grid, layout, above)
    end = _end_of_data(grid, layout, rows)
    rows, footer = rows[:end], rows[end:]
    check_rows(grid, layout, rows, reach)

    blank = np.flatnonzero(~filled[rows[0] : rows[-1]]) + rows[0]
    notes += _skipped(grid, np.flatnonzero(below & grid.comments), "as comments")
    notes += _skipped(grid, footer, "below the table")
    if len(blank):
        where = rows_listed(grid.numbers[blank])
        notes.append(f"Skipped blank {where}, and read the rows on both sides as one table.")

    # Empty columns on either side of the table are margins, not columns.
    names = [*layout.names, *[""] * layout.width]
    last = min(int(reach[rows].max()), len(layout.names) or layout.width)
    last = max([last, *(place + 1 for place, name in enumerate(names) if name)])
    first = 0
    while not names[first] and not arrow.lengths(grid.column(first, rows)).any():
        first += 1
    sample = rows[: max(2, HEAD_ROWS // len(layout.numeric))]
    marks = sum((marks_in(grid.column(place, sample)) for place in layout.numeric[:50]), Marks())
    columns = column_names(names[first:last])
    counts = grid.counts[rows]
    needed = layout.numeric[-1] + 1
    if grid.separator == SPACES:  # a gap leaves no trace here, so any column of numbers counts
        needed = max(needed, _last_numeric_place(grid, rows, needed, last) + 1)
    return DataTable(
        name=name,
        columns=columns,
        numeric=tuple(
            columns[place - first]
            for place in range(first, last)
            if place in layout.numeric or _holds_values(grid, place, sample)
        ),
        rows=grid.numbers[rows],
        notes=tuple(notes),
        cells=lambda place: grid.column(first + place, rows),
        short=counts < needed,
        marks=marks,
        semicolons=grid.separator == ";",
        other_names=tuple(tuple(names[first:last]) for names in layout.other_names),
    )


def _holds_values(grid: Grid, place: int, rows: Indices) -> bool:
    cells = [cell for cell in grid.column(place, rows).to_pylist() if not is_missing(cell)]
    return 2 * sum(map(is_meant_as_value, cells)) > max(len(cells), len(rows) / 2)


def _last_numeric_place(grid: Grid, rows: Indices, least: int, width: int) -> int:
    for place in reversed(range(least, width)):
        if _holds_values(grid, place, rows[grid.counts[rows] > place][:HEAD_ROWS]):
            return place
    return 0


def _skipped(grid: Grid, rows: Indices, how: str) -> list[str]:
    if not len(rows):
        return []
    more = ", …" if len(rows) > 1 else ""
    return [f"Skipped {rows_listed(grid.numbers[rows])} {how}: {quoted(grid.text(rows[0]))}{more}."]


def _notes_above(grid: Grid, layout: Layout, rows: Indices) -> list[str]:
    if layout.header is None:
        notes = ["There is no header row, so the columns are col1, col2, … from the left."]
        return notes + _skipped(grid, rows, "above the table")
    units = np.array([i for i in rows if abs(i - layout.header) < 3 and _is_units(grid, i)], int)
    others = np.setdiff1d(rows, units)
    return _skipped(grid, others, "above the table") + _skipped(grid, units, "as units")


def _is_units(grid: Grid, index: int) -> bool:
    return is_units_row(grid.row(index)) and any(map(str.isalpha, grid.text(index)))


def _end_of_data(grid: Grid, layout: Layout, rows: Indices) -> int:
    """Remarks and rows such as `Mean` may follow the data. Any other row with a number is data."""
    end = len(rows)
    while end > max(1, len(rows) - LONGEST_FOOTER):
        row = grid.row(rows[end - 1])
        apart = rows[end - 1] - rows[end - 2] > 1
        if not (_sums_up(grid, layout, row, rows[0]) or _is_remark(layout, row, apart)):
            break
        end -= 1
    return end


def _sums_up(grid: Grid, layout: Layout, row: list[str], first: int) -> bool:
    """Whether a word like `Mean` starts the row, in a column where data rows have no words."""
    label = next(place for place, cell in enumerate(row) if cell)
    in_margin = not "".join(grid.row(first)[: label + 1])
    return bool(is_summary(row[label])) and (label == layout.numeric[0] or in_margin)


def _is_remark(layout: Layout, row: list[str], apart: bool) -> bool:
    words = [cell for cell in row if not is_missing(cell)]
    if not words or has_numbers(words):
        return False
    if apart or (len(words) == 1 and " " in words[0]) or len(row) != layout.width:
        return True
    # Directly under the data, words in every column of numbers may be a spoilt row, and a lone
    # label a row with no values.
    labelled = any(row[: layout.numeric[0]])
    return not labelled and not all(row[place] for place in layout.numeric)
