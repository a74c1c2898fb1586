"""From a Grid and its Layout to a DataTable. Every row that is passed over is refused or noted."""

import re

import numpy as np

from bothways.datafiles import arrow, spelling
from bothways.datafiles.arrow import Indices
from bothways.datafiles.grid import SPACES, Grid
from bothways.datafiles.layout import Layout, is_units_row, places_of_values
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.numbers import Marks, marks_in
from bothways.datafiles.separator import is_cut_at_decimal_commas
from bothways.datafiles.spelling import is_meant_as_value, is_missing, is_summary, is_value
from bothways.datafiles.table import DataTable, column_names
from bothways.datafiles.wording import counted, quoted, rows_listed

LONGEST_FOOTER = 200


def table_of(name: str, grid: Grid, layout: Layout, notes: list[str]) -> DataTable:
    reach = grid.reach()
    filled = reach > 0
    below = np.arange(len(reach)) >= layout.start
    rows = np.flatnonzero(below & filled & ~grid.comments)
    notes = notes + _check_above(grid, layout, np.flatnonzero(~below & filled))
    end = _end_of_data(grid, layout, rows)
    rows, footer = rows[:end], rows[end:]
    width = _check_widths(grid, layout, rows, reach)
    _check_edges(grid, layout, rows)

    blank = np.flatnonzero(~filled[rows[0] : rows[-1]]) + rows[0]
    notes += _skipped(grid, np.flatnonzero(below & grid.comments), "as comments")
    notes += _skipped(grid, footer, "below the table")
    if len(blank):
        where = rows_listed(grid.numbers[blank])
        notes.append(f"Skipped blank {where}, and read the rows on both sides as one table.")

    # Empty columns on either side of the table are margins, not columns.
    names = [*layout.names, *[""] * width]
    last = max(reach[rows].max(), *(place + 1 for place, name in enumerate(names) if name), 0)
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


def _check_above(grid: Grid, layout: Layout, rows: Indices) -> list[str]:
    """Notes on the titles and units, after making sure that they hide no data."""
    rows = rows[rows != layout.header]
    plain = [i for i in rows if not grid.comments[i]]
    numbers = [i for i in plain if _is_all_numbers(grid.row(i), least=min(2, layout.width))]
    if len(numbers) > 1:
        raise ValueError(
            f"it seems to hold two tables, one from row {grid.numbers[numbers[0]]} and one from "
            f"row {grid.numbers[layout.start]}; keep each in a file or sheet of its own"
        )
    if layout.header is None:
        if plain and grid.separator not in (SPACES, ""):
            _check_is_no_header(grid, layout, plain[-1])
        notes = ["There is no header row, so the columns are col1, col2, … from the left."]
        return notes + _skipped(grid, rows, "above the table")
    units = np.array([i for i in plain if abs(i - layout.header) < 3 and _is_units(grid, i)], int)
    others = np.setdiff1d(rows, units)
    return _skipped(grid, others, "above the table") + _skipped(grid, units, "as units")


def _is_units(grid: Grid, index: int) -> bool:
    return is_units_row(grid.row(index)) and any(map(str.isalpha, grid.text(index)))


def _is_all_numbers(row: list[str], least: int) -> bool:
    cells = [cell for cell in row if cell]
    return len(cells) >= least and all(map(is_value, cells))


def _check_is_no_header(grid: Grid, layout: Layout, index: int) -> None:
    names = grid.row(index)
    if sum(map(bool, names)) > 1 and len(names) < layout.width and not places_of_values(names):
        raise _too_long(
            grid,
            layout.start,
            layout.width,
            f"the header in row {grid.numbers[index]} has {len(names)}",
        )


def _too_long(grid: Grid, index: int, count: int, expected: str) -> ValueError:
    hint = ""
    if grid.separator == ",":
        hint = "; if numbers have commas in them, separate the columns with semicolons or tabs"
    return ValueError(
        f"row {grid.numbers[index]} ({quoted(grid.text(index))}) has "
        f"{counted(count, 'cell')}, but {expected}{hint}"
    )


def _end_of_data(grid: Grid, layout: Layout, rows: Indices) -> int:
    """Remarks and rows such as `Mean` may follow the data. Anything with a number is data."""
    end = len(rows)
    while end > max(1, len(rows) - LONGEST_FOOTER):
        row = grid.row(rows[end - 1])
        cells = [cell for cell in row if not is_missing(cell)]
        label = next((place for place, cell in enumerate(row) if cell), 0)
        summary = (
            is_summary(row[label])
            and (label <= layout.numeric[0])
            and (label in layout.numeric or not arrow.lengths(grid.column(label, rows[:1])).any())
        )
        words = bool(cells) and not any(map(is_meant_as_value, cells))
        apart = rows[end - 1] - rows[end - 2] > 1
        # Words that fill the columns of numbers, directly under them, may be a spoilt row.
        in_place = len(row) == layout.width and all(row[place] for place in layout.numeric)
        prose = len(cells) == 1 and " " in cells[0]
        label_only = layout.numeric[0] > label and len(row) == layout.width
        if not (summary or (words and (apart or prose or not (in_place or label_only)))):
            break
        end -= 1
    return end


def _check_widths(grid: Grid, layout: Layout, rows: Indices, reach: Indices) -> int:
    """Refuse rows with too many cells, and return how many there may be."""
    width = len(layout.names) or layout.width
    expected = f"{'the header has' if layout.names else 'most rows have'} {width}"
    if grid.separator == SPACES and width > layout.numeric[-1] + 1:
        # The last column is text, so more words after it have moved no number.
        extra = rows[reach[rows] > width]
        spilt = arrow.matches(grid.column(layout.numeric[-1] + 1, extra), spelling.NUMBER)
        too_long = extra[spilt]
    else:
        too_long = rows[reach[rows] > width]
    if grid.separator == "," and not len(too_long):
        # A stray comma can also push a number into an empty last column.
        extra = rows[grid.counts[rows] > max(width, layout.width)]
        too_long = extra[arrow.matches(grid.column(layout.numeric[-1] + 1, extra), "[0-9.]+")]
    if len(too_long):
        _check_is_one_table(grid, layout, rows[rows <= too_long[0]])
        raise _too_long(grid, too_long[0], grid.counts[too_long[0]], expected)
    if grid.separator == "," and not layout.names:
        sample = [grid.row(i) for i in rows[:HEAD_ROWS]]
        if not any("." in "".join(row) for row in sample):
            for index, row in zip(rows, sample, strict=False):
                if is_cut_at_decimal_commas(row):
                    raise _too_long(grid, index, len(row), "some look like halves of a number")
    return width


def _check_is_one_table(grid: Grid, layout: Layout, rows: Indices) -> None:
    row = grid.row(rows[-1])
    if len(rows) > 1 and rows[-1] - rows[-2] > 1 and not places_of_values(row):
        raise ValueError(
            f"a second table seems to start at row {grid.numbers[rows[-1]]}; "
            "keep each in a file or sheet of its own"
        )


def _check_edges(grid: Grid, layout: Layout, rows: Indices) -> None:
    """A header or a summary that has numbers in it must not pass for data in any column."""
    lead = layout.numeric[0]
    tail = rows[max(1, len(rows) - 5) :]
    for index in [*(rows[:1] if layout.header is None else []), *tail]:
        row = grid.row(index)
        cell = row[lead] if lead < len(row) else ""
        if lead == 0 and not is_missing(cell) and not is_meant_as_value(cell):
            column = quoted(column_names([*layout.names, ""])[0])
            raise ValueError(
                f"row {grid.numbers[index]} of column {column} is {quoted(cell)}, which is not a "
                "number; correct it, or start the row with # if it is not data"
            )
    for index in tail:
        for place, cell in enumerate(grid.row(index)):
            # A word that labels other rows too is a category.
            if (
                is_summary(cell)
                and arrow.matches(
                    grid.column(place, rows), re.escape(cell).replace("\\ ", " ")
                ).sum()
                == 1
            ):
                raise ValueError(
                    f"row {grid.numbers[index]} is labelled {quoted(cell)}, so it seems to sum up "
                    "the data; start it with # to skip it, or change the label to use it"
                )
