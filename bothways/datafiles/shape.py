"""Refusals of a table's shape: rows that are too long, second tables, summaries among the data."""

import re

import numpy as np
import pandas as pd

from bothways.datafiles import spelling
from bothways.datafiles.grid import SHEET, SPACES, Grid, Record
from bothways.datafiles.layout import Layout, places_of_values
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.separator import is_cut_at_decimal_commas
from bothways.datafiles.spelling import has_numbers, is_missing, is_summary, is_value
from bothways.datafiles.table import column_names
from bothways.datafiles.wording import counted, quoted
from bothways.errors import InputError

LONGEST_SUMMARY = 5  # rows, such as a sum, a mean, a median and two kinds of error
_ONE_EACH = "keep each in a file or sheet of its own"
_is_mistyped = re.compile(r"[0-9Ol]{3,}|l[O0]|.{0,8}[0-9][.,][0-9]+").fullmatch  # lO, ca. 9.8


def has_lone_name(layout: Layout) -> bool:
    """Whether the header is one cell, which nothing tells from a value mistyped as a word."""
    header = layout.header
    if header is None or header.is_comment:
        return False
    return len(layout.numeric) == sum(map(bool, header.cells)) == 1


def check_above(grid: Grid, layout: Layout) -> None:
    """The rows that would be skipped as titles must hide neither data nor a header."""
    rows, header = [row for row in layout.above if not row.is_comment], layout.header
    data = [row for row in rows if _starts_with_numbers(row, min(2, len(layout.numeric)))]
    if len(data) > 1:
        raise InputError(
            f"it seems to hold two tables, one from row {data[0].number} and one from row "
            f"{layout.start}; {_ONE_EACH}, or give the last one's --header-row"
        )
    if header and has_lone_name(layout) and _is_mistyped(header.text):
        raise _not_a_number(header.number, "col1", header.text, may_be_header=True)
    if header is None and rows and grid.separator not in (SPACES, SHEET):
        names = rows[-1].cells
        if 1 < sum(map(bool, names)) <= len(names) < layout.usual and not places_of_values(names):
            objection = f"the header in row {rows[-1].number} has {len(names)}"
            raise _too_long(grid, layout.start, objection)


def check_rows(grid: Grid, layout: Layout, rows: pd.Index, comments: pd.Index) -> None:
    _check_one_table(grid, layout, rows, comments)
    _check_widths(grid, layout, rows)
    _check_edges(grid, layout, rows)


def _starts_with_numbers(row: Record, count: int) -> bool:
    cells = [cell for cell in row.cells if cell][:count]
    return len(cells) == count and all(map(is_value, cells))


def _check_one_table(grid: Grid, layout: Layout, rows: pd.Index, comments: pd.Index) -> None:
    """A second table starts with the same header again, or with any header after a gap."""
    starts = [
        row.number
        for row in grid.records(rows[1:][np.diff(rows) > 1][:HEAD_ROWS])
        if sum(not is_missing(cell) for cell in row.cells) > 1 and not has_numbers(row.cells)
    ]
    if layout.header:
        header = " ".join(layout.header.cells).split()
        among = grid.records(comments[comments < rows[-1]][:HEAD_ROWS])
        starts += [row.number for row in among if " ".join(row.cells).split() == header]
    if starts:
        raise InputError(
            f"a second table seems to start at row {min(starts)}; {_ONE_EACH}, "
            "or give the last one's --header-row"
        )


def _check_widths(grid: Grid, layout: Layout, rows: pd.Index) -> None:
    width = len(layout.names) or layout.usual
    beyond = layout.numeric[-1] + 1

    def with_a_number_beyond(candidates: pd.Index) -> pd.Index:
        if candidates.empty:
            return candidates
        return candidates[grid.cells[beyond].loc[candidates].str.fullmatch(spelling.NUMBER)]

    too_long = rows.intersection(grid.cells.index[(grid.cells.iloc[:, width:] != "").any(axis=1)])
    if grid.separator == SPACES and width > beyond:
        too_long = with_a_number_beyond(too_long)  # a last column of text may have many words
    elif grid.separator == "," and too_long.empty:
        # A stray comma can also push a number into an empty last column.
        longer = grid.counts.index[grid.counts > layout.width]
        too_long = with_a_number_beyond(rows.intersection(longer))
    if len(too_long):
        others = "the header has" if layout.names else "most rows have"
        raise _too_long(grid, too_long[0], f"{others} {width}")
    if grid.separator == "," and not layout.names:
        sample = grid.records(rows[:HEAD_ROWS])
        halves = [row for row in sample if is_cut_at_decimal_commas(row.cells)]
        if halves and not any("." in row.text for row in sample):
            raise _too_long(grid, halves[0].number, "some look like halves of a number")


def _too_long(grid: Grid, number: int, objection: str) -> InputError:
    [row] = grid.records(pd.Index([number]))
    hint = "; if numbers have commas in them, separate the columns with semicolons or tabs"
    return InputError(
        f"row {number} ({quoted(row.text)}) has {counted(grid.counts[number], 'cell')}, "
        f"but {objection}{hint if grid.separator == ',' else ''}"
    )


def _check_edges(grid: Grid, layout: Layout, rows: pd.Index) -> None:
    """A header or a summary that has numbers in it must not pass for data in any column."""
    lead = layout.numeric[0]
    tail = grid.records(rows[1:][-LONGEST_SUMMARY:])
    if not any(grid.cells.loc[rows[len(rows) // 2]].iloc[:lead]):  # rows have no labels
        for row in tail if layout.header else grid.records(rows[:1]) + tail:
            number, cell = row.number, grid.cells[lead][row.number]
            if not is_missing(cell) and not has_numbers([cell]):
                column = column_names([*layout.names[lead:], ""])[0]
                raise _not_a_number(number, column, cell, may_be_header=number == rows[0])
    for row in tail:
        for place, cell in enumerate(row.cells):
            # "average" may be one label among "good" and "poor".
            if is_summary(cell) and grid.cells[place].str.startswith(cell).sum() == 1:
                raise InputError(
                    f"row {row.number} is labelled {quoted(cell)}, so it seems to sum up "
                    "the data; start it with # to skip it, or change the label to use it"
                )


def _not_a_number(number: int, column: str, cell: str, may_be_header: bool) -> InputError:
    way_out = "start the row with # if it is not data"
    if may_be_header:
        way_out = f"give --header-row {number} if the row holds names"
    return InputError(
        f"row {number} of column {quoted(column)} is {quoted(cell)}, which is not a number; "
        f"correct it, or {way_out}"
    )
