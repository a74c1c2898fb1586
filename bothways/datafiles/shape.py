"""Refusals of a table's shape: rows that are too long, second tables, summaries among the data."""

import numpy as np
import pyarrow.compute as pc

from bothways.datafiles import arrow, spelling
from bothways.datafiles.arrow import Indices
from bothways.datafiles.grid import NO_SEPARATOR, SPACES, Grid
from bothways.datafiles.layout import Layout, places_of_values
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.separator import is_cut_at_decimal_commas
from bothways.datafiles.spelling import is_missing, is_summary, is_value
from bothways.datafiles.table import column_names
from bothways.datafiles.wording import counted, quoted
from bothways.errors import InputError

_ONE_EACH = "keep each in a file or sheet of its own"


def check_above(grid: Grid, layout: Layout, rows: Indices) -> None:
    """The `rows` that would be skipped as titles must hide neither data nor a header."""
    data = [i for i in rows if _starts_with_numbers(grid.row(i), min(2, len(layout.numeric)))]
    if len(data) > 1:
        raise InputError(
            f"it seems to hold two tables, one from row {grid.numbers[data[0]]} and one from "
            f"row {grid.numbers[layout.start]}; {_ONE_EACH}"
        )
    if layout.header is None and len(rows) and grid.separator not in (SPACES, NO_SEPARATOR):
        names = grid.row(rows[-1])
        if 1 < sum(map(bool, names)) <= len(names) < layout.width and not places_of_values(names):
            header = f"the header in row {grid.numbers[rows[-1]]} has {len(names)}"
            raise _too_long(grid, layout.start, header)


def check_rows(grid: Grid, layout: Layout, rows: Indices, reach: Indices) -> None:
    _check_one_table(grid, layout, rows)
    _check_widths(grid, layout, rows, reach)
    _check_edges(grid, layout, rows)


def _starts_with_numbers(row: list[str], count: int) -> bool:
    cells = [cell for cell in row if cell][:count]
    return len(cells) == count and all(map(is_value, cells))


def _check_one_table(grid: Grid, layout: Layout, rows: Indices) -> None:
    """A second table starts with the same header again, or with any header after a gap."""
    after_gaps = rows[1:][np.diff(rows) > 1][:HEAD_ROWS]
    starts = [i for i in after_gaps if _is_words(grid.row(i))]
    if layout.header is not None and grid.comments[layout.header]:
        comments = np.flatnonzero(grid.comments[rows[0] : rows[-1]])[:HEAD_ROWS] + rows[0]
        starts += [i for i in comments if grid.row(i) == grid.row(layout.header)]
    if starts:
        raise InputError(
            f"a second table seems to start at row {grid.numbers[min(starts)]}; {_ONE_EACH}"
        )


def _is_words(row: list[str]) -> bool:
    return sum(not is_missing(cell) for cell in row) > 1 and not spelling.has_numbers(row)


def _check_widths(grid: Grid, layout: Layout, rows: Indices, reach: Indices) -> None:
    width = len(layout.names) or layout.width
    beyond = layout.numeric[-1] + 1

    def with_a_number_beyond(rows: Indices) -> Indices:
        return rows[arrow.matches(grid.column(beyond, rows), spelling.NUMBER)]

    too_long = rows[reach[rows] > width]
    if grid.separator == SPACES and width > beyond:
        too_long = with_a_number_beyond(too_long)  # a last column of text may have many words
    elif grid.separator == "," and not len(too_long):
        # A stray comma can also push a number into an empty last column.
        too_long = with_a_number_beyond(rows[grid.counts[rows] > max(width, layout.width)])
    if len(too_long):
        others = "the header has" if layout.names else "most rows have"
        raise _too_long(grid, too_long[0], f"{others} {width}")
    if grid.separator == "," and not layout.names:
        sample = rows[:HEAD_ROWS]
        if not any("." in grid.text(index) for index in sample):
            for index in sample:
                if is_cut_at_decimal_commas(grid.row(index)):
                    raise _too_long(grid, index, "some look like halves of a number")


def _too_long(grid: Grid, index: int, objection: str) -> InputError:
    hint = "; if numbers have commas in them, separate the columns with semicolons or tabs"
    return InputError(
        f"row {grid.numbers[index]} ({quoted(grid.text(index))}) has "
        f"{counted(grid.counts[index], 'cell')}, but {objection}"
        + (hint if grid.separator == "," else "")
    )


def _check_edges(grid: Grid, layout: Layout, rows: Indices) -> None:
    """A header or a summary that has numbers in it must not pass for data in any column."""
    lead = layout.numeric[0]
    tail = rows[max(1, len(rows) - 5) :]
    if not any(grid.row(rows[len(rows) // 2])[:lead]):  # rows have no labels
        edges = np.concatenate([rows[: layout.header is None], tail])
        for index, cell in zip(edges, grid.column(lead, edges).to_pylist(), strict=True):
            if not is_missing(cell) and not spelling.has_numbers([cell]):
                column = quoted(column_names([*layout.names[lead:], ""])[0])
                raise InputError(
                    f"row {grid.numbers[index]} of column {column} is {quoted(cell)}, which is "
                    "not a number; correct it, or start the row with # if it is not data"
                )
    for index in tail:
        for place, cell in enumerate(grid.row(index)):
            if is_summary(cell) and not _is_category(grid, place, rows, cell):
                raise InputError(
                    f"row {grid.numbers[index]} is labelled {quoted(cell)}, so it seems to sum up "
                    "the data; start it with # to skip it, or change the label to use it"
                )


def _is_category(grid: Grid, place: int, rows: Indices, label: str) -> bool:
    """Whether other rows have the label too, as "average" may stand among "good" and "poor"."""
    return bool(arrow.as_numpy(pc.starts_with(grid.column(place, rows), label)).sum() > 1)
