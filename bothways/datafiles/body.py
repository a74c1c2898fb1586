"""From a Grid and its Layout to a DataTable. Every row that is passed over is refused or noted."""

import re

import numpy as np
import pandas as pd

from bothways.datafiles import shape
from bothways.datafiles.grid import SPACES, Grid, Record
from bothways.datafiles.layout import Layout, is_units_row
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.spelling import NUMBER, has_numbers, is_missing, is_summary, unit_in
from bothways.datafiles.table import DataTable, column_names, holds_values
from bothways.datafiles.wording import quoted, rows_listed

LONGEST_FOOTER = 200  # rows; more than that below a table is unlikely to be remarks


def table_of(
    grid: Grid,
    layout: Layout,
    *,
    name: str,
    notes: list[str],
    header_row: int | None,
    date_format: str | None,
) -> DataTable:
    rows, comments, blank = grid.kinds_of_row()
    end = len(rows) - _length_of_footer(grid, layout, rows)
    rows, footer = rows[:end], rows[end:]
    if header_row is None:
        shape.check_above(grid, layout)
    shape.check_rows(grid, layout, rows, comments)

    notes = [*notes, *_notes_above(layout, header_row)]
    notes += _skipped(comments, grid.records(comments[:1]), "as comments")
    notes += _skipped(footer, grid.records(footer[:1]), "below the table")
    if len(gaps := blank[blank < rows[-1]]):
        where = rows_listed(gaps)
        notes.append(f"Skipped blank {where}, and read the rows on both sides as one table.")

    # Empty columns on either side of the table are margins, not columns.
    cells = grid.cells.loc[rows[0] : rows[-1]]
    if len(cells) > len(rows):
        cells = cells.loc[rows]
    names = [*layout.names, *[""] * layout.width][: layout.width]
    filled = [place for place, own in enumerate(names) if own or (cells[place] != "").any()]
    places = range(filled[0], filled[-1] + 1)
    needed = layout.numeric[-1] + 1
    if grid.separator == SPACES:  # a gap leaves no trace here, so any column of numbers counts
        for place in range(needed, places.stop):
            needed = place + 1 if holds_values(cells[place][cells[place] != ""]) else needed

    def within_margins(row: list[str]) -> tuple[str, ...]:
        return tuple(row[place] if place < len(row) else "" for place in places)

    units = next((row for row in layout.beside.values() if is_units_row(row)), [])
    # Were the row above a lone name the true header, the name would be a mistyped value.
    other_names = [] if shape.has_lone_name(layout) else layout.beside.values()
    return DataTable(
        name=name,
        columns=column_names(within_margins(names)),
        units=tuple(
            unit_in(unit) or re.sub("^(?:in |/ ?)|^[-:=]+$", "", unit) or unit_in(own)
            for unit, own in zip(within_margins(units), within_margins(names), strict=True)
        ),
        cells=cells[list(places)].set_axis(range(len(places)), axis="columns"),
        notes=tuple(notes),
        short=rows.intersection(grid.counts.index[grid.counts < needed]),
        other_names=tuple(map(within_margins, other_names)),
        semicolons=grid.separator == ";",
        halves=tuple(place - places.start for place in _halves(grid, layout, cells)),
        date_format=date_format,
    )


def _halves(grid: Grid, layout: Layout, cells: pd.DataFrame) -> tuple[int, ...]:
    """Where pairs of cells start that could each be one number, like 9,81, if all pair up so."""
    named = layout.header and ", " not in layout.header.text  # `g, m/s²` may be one name
    if grid.separator != "," or named or len(layout.numeric) % 2:
        return ()
    head, starts = cells.head(HEAD_ROWS), layout.numeric[::2]
    pairs = (head[place] + "," + head[place + 1] for place in starts)
    return starts if all(pair.str.fullmatch(f"{NUMBER}|,").all() for pair in pairs) else ()


def _skipped(numbers: pd.Index | list[int], first: list[Record], how: str) -> list[str]:
    more = ", …" if len(numbers) > 1 else ""
    return [f"Skipped {rows_listed(numbers)} {how}: {quoted(row.text)}{more}." for row in first[:1]]


def _notes_above(layout: Layout, header_row: int | None) -> list[str]:
    notes, header = [], layout.header
    if header is None:
        notes.append("There is no header row, so the columns are col1, col2, … from the left.")
    elif header_row and header_row > 1:
        notes.append(f"Skipped {rows_listed(np.arange(1, header_row))} above the header.")
    elif header_row is None and shape.has_lone_name(layout):
        notes.append(
            f"Took row {header.number}, {quoted(header.text)}, as the column's name. "
            "If it is a mistyped value, correct it."
        )
    beside = [row for row in layout.above if header and abs(row.number - header.number) < 3]
    units = [row for row in beside if is_units_row(row.cells) and any(map(str.isalpha, row.text))]
    titles = [row for row in layout.above if row not in units]
    for rows, how in ((titles, "above the table"), (units, "as units")):
        notes += _skipped([row.number for row in rows], rows, how)
    return notes


def _length_of_footer(grid: Grid, layout: Layout, rows: pd.Index) -> int:
    """Remarks and rows such as `Mean` may follow the data. Any other row with a number is data."""
    [first], last = grid.records(rows[:1]), grid.records(rows[-LONGEST_FOOTER:])
    length = 0
    for row, before in zip(last[::-1], last[-2::-1], strict=False):
        apart = row.number - before.number > 1
        if not (_sums_up(layout, row.cells, first.cells) or _is_remark(layout, row.cells, apart)):
            break
        length += 1
    return length


def _sums_up(layout: Layout, row: list[str], first: list[str]) -> bool:
    """Whether a word like `Mean` starts the row, in a column where data rows have no words."""
    label = next(place for place, cell in enumerate(row) if cell)
    in_margin = not "".join(first[: label + 1])
    return bool(is_summary(row[label])) and (label == layout.numeric[0] or in_margin)


def _is_remark(layout: Layout, row: list[str], apart: bool) -> bool:
    words = [cell for cell in row if not is_missing(cell)]
    if not words or has_numbers(words):
        return False
    if apart or (len(words) == 1 and " " in words[0]) or len(row) != layout.usual:
        return True
    # Directly under the data, words in every column of numbers may be a spoilt row, and a lone
    # label a row with no values.
    labelled = any(row[: layout.numeric[0]])
    return not labelled and not all(row[place] for place in layout.numeric)
