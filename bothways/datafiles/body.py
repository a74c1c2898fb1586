"""From lines and their Layout to a DataTable. Every row that is passed over is refused or noted."""

import re

import numpy as np
import pandas as pd

from bothways.datafiles import spelling
from bothways.datafiles.layout import Layout, is_cut_at_decimal_commas
from bothways.datafiles.limits import HEAD_ROWS
from bothways.datafiles.spelling import is_missing, is_numberlike, is_summary, is_value, unit_in
from bothways.datafiles.table import DataTable, column_names, holds_values
from bothways.datafiles.text import SHEET, SPACED, Cells, cells_of, kinds_of_line, rows_of
from bothways.datafiles.wording import counted, quoted, rows_listed
from bothways.errors import InputError

LONGEST_FOOTER = 200  # rows; more than that below a table is unlikely to be remarks
LONGEST_SUMMARY = 5  # rows, such as a sum, a mean, a median and two kinds of error
_is_mistyped = re.compile(r"[0-9Ol]{3,}|l[O0]|.{0,8}[0-9][.,][0-9]+").fullmatch  # lO, ca. 9.8


def table_of(
    lines: pd.Series,
    layout: Layout,
    name: str,
    notes: list[str],
    header_row: int | None,
    date_format: str | None,
) -> DataTable:
    data, comments, blanks = kinds_of_line(lines.loc[layout.start :])
    end = len(data) - _length_of_footer(data, layout)
    data, footer = data.iloc[:end], data.iloc[end:]
    _check_one_table(lines, data, layout)
    cells, lengths = cells_of(data, layout.separator, layout.usual, layout.width)
    _check_lengths(data, cells, lengths, layout)
    _check_edges(cells, layout, header_row)

    notes = [*notes, *_notes_above(lines, layout, header_row)]
    notes += _skipped(comments, "as comments") + _skipped(footer, "below the table")
    if len(gaps := blanks.loc[: data.index[-1]].index):
        where = rows_listed(gaps)
        notes.append(f"Skipped blank {where}, and read the rows on both sides as one table.")

    # Empty columns on either side of the table are margins, not columns.
    names = dict(enumerate(layout.names))
    filled = [i for i in range(layout.width) if names.get(i) or (cells[i] != "").any()]
    places = range(filled[0], filled[-1] + 1)

    def within_margins(row: Cells) -> tuple[str, ...]:
        return tuple(row[place] if place < len(row) else "" for place in places)

    last = layout.numeric[-1]
    if layout.separator in SPACED:  # a gap leaves no trace here, so any column of numbers counts
        last = max([last, *(i for i in places[last:] if holds_values(cells[i][cells[i] != ""]))])
    units = within_margins(layout.beside[layout.units[0]] if layout.units else [])
    return DataTable(
        name=name,
        columns=column_names(within_margins(layout.names)),
        units=tuple(
            unit_in(unit) or re.sub("^(?:in |/ ?)|^[-:=]+$", "", unit) or unit_in(own)
            for unit, own in zip(units, within_margins(layout.names), strict=True)
        ),
        cells=cells[list(places)].set_axis(range(len(places)), axis="columns"),
        notes=tuple(notes),
        short=cells.index[lengths <= last],
        # Were the row above a lone name the true header, the name would be a mistyped value.
        other_names=() if layout.lone_name else tuple(map(within_margins, layout.beside.values())),
        semicolons=layout.separator == ";",
        halves=tuple(place - places.start for place in _halves(lines, cells, layout)),
        date_format=date_format,
    )


def _length_of_footer(data: pd.Series, layout: Layout) -> int:
    """Remarks and rows such as `Mean` may follow the data. Any other row with a number is data."""
    tail = rows_of(data.tail(LONGEST_FOOTER), layout.separator)
    length = 0
    for number in list(tail)[:0:-1]:
        if not _is_footer(tail[number], layout, apart=number - 1 not in tail):
            break
        length += 1
    return length


def _is_footer(row: Cells, layout: Layout, apart: bool) -> bool:
    words = [cell for cell in row if not is_missing(cell)]
    if not words:
        return False
    # A word like `Mean` must start the row, in a column where rows of data have no words.
    label = next(place for place, cell in enumerate(row) if cell)
    in_margin = not any(layout.head[layout.start][: label + 1])
    if is_summary(row[label]) and (label == layout.numeric[0] or in_margin):
        return True
    if any(map(is_numberlike, words)):
        return False
    if apart or (len(words) == 1 and " " in words[0]) or len(row) != layout.usual:
        return True
    # Directly under the data, words in every column of numbers may be a spoilt row, and a lone
    # label a row with no values.
    return label >= layout.numeric[0] and not all(row[place] for place in layout.numeric)


def _check_one_table(lines: pd.Series, data: pd.Series, layout: Layout) -> None:
    """Signs of another are rows of numbers above, the header again, or any header after a gap."""
    count = min(2, len(layout.numeric))
    leads = {number: [*filter(None, row)][:count] for number, row in layout.titles.items()}
    above = [n for n, lead in leads.items() if len(lead) == count and all(map(is_value, lead))]
    starts = [above[0], layout.start] if len(above) > 1 else [layout.start]
    after_gaps = data.iloc[np.flatnonzero(np.diff(data.index) > 1)[:HEAD_ROWS] + 1]
    for number, row in rows_of(after_gaps, layout.separator).items():
        if sum(not is_missing(cell) for cell in row) > 1 and not any(map(is_numberlike, row)):
            starts.append(number)
    if layout.header:
        among = lines.loc[layout.start : data.index[-1]]
        starts.extend(among.index[among == lines[layout.header]][:1])
    if len(starts) > 1:
        raise InputError(
            f"a second table seems to start at row {min(starts[1:])}, below the one from row "
            f"{starts[0]}; keep each in a file or sheet of its own, or give the last one's "
            "--header-row"
        )


def _check_lengths(
    data: pd.Series, cells: pd.DataFrame, lengths: pd.Series, layout: Layout
) -> None:
    """Refuse rows with more cells than the table has columns."""

    def refuse(numbers: pd.Index | list[int], objection: str) -> None:
        hint = "; if numbers have commas in them, separate the columns with semicolons or tabs"
        if len(numbers):
            raise InputError(
                f"row {numbers[0]} ({_shown(data[numbers[0]])}) has "
                f"{counted(lengths[numbers[0]], 'cell')}, but {objection}"
                f"{hint if layout.separator == ',' else ''}"
            )

    width, beyond = len(layout.names) or layout.usual, layout.numeric[-1] + 1
    too_long = (cells.iloc[:, width:] != "").any(axis="columns")
    if width > beyond and (longer := lengths > layout.width).any():
        pushed = longer & cells[beyond].str.fullmatch(spelling.NUMBER)  # into a column of text
        if layout.separator in SPACED:  # where that text may have many words
            too_long = pushed
        elif layout.separator == ",":
            too_long |= pushed
    others = "the header has" if layout.names else "most rows have"
    refuse(cells.index[too_long], f"{others} {width}")

    if layout.header or layout.separator in (*SPACED, SHEET):
        return
    # A header with too few names for the rows must not be skipped as a title.
    number, names = max(layout.titles.items(), default=(0, []))
    if 1 < sum(map(bool, names)) <= len(names) < width and not any(map(is_numberlike, names)):
        refuse([layout.start], f"the header in row {number} has {len(names)}")
    if layout.separator == "," and not data.head(HEAD_ROWS).str.contains(".", regex=False).any():
        cut = [n for n, row in layout.head.items() if is_cut_at_decimal_commas(row)]
        refuse(data.index.intersection(cut), "some look like halves of a number")


def _check_edges(cells: pd.DataFrame, layout: Layout, header_row: int | None) -> None:
    """A header or a summary that has numbers in it must not pass for data, nor the reverse."""
    lead, tail = layout.numeric[0], cells.iloc[1:].tail(LONGEST_SUMMARY)
    edges = [*tail.index] if layout.header else [layout.start, *tail.index]
    has_labels = any(cells.iloc[len(cells) // 2, :lead])
    words = {}
    for number in [] if has_labels else edges:
        if not is_missing(cell := cells[lead][number]) and not is_numberlike(cell):
            words[number] = cell
    if layout.header and not header_row and _is_mistyped(layout.lone_name):
        words[layout.header] = layout.lone_name
    if words:
        number = min(words)
        name = column_names([*layout.names[lead:], ""])[0] if number > layout.start else "col1"
        raise InputError(
            f"row {number} of column {quoted(name)} is {quoted(words[number])}, which is not a "
            f"number; correct it, start the row with # to skip it, or give --header-row {number} "
            "if it holds names"
        )
    for number, row in zip(tail.index, tail.to_numpy(), strict=True):
        for place, cell in enumerate(row):
            # "average" may be one label among "good" and "poor".
            if is_summary(cell) and cells[place].str.startswith(cell).sum() == 1:
                raise InputError(
                    f"row {number} is labelled {quoted(cell)}, so it seems to sum up "
                    "the data; start it with # to skip it, or change the label to use it"
                )


def _halves(lines: pd.Series, cells: pd.DataFrame, layout: Layout) -> tuple[int, ...]:
    """Where pairs of cells start that could each be one number, like 9,81, if all pair up so."""
    named = layout.header and ", " not in lines[layout.header]  # `g, m/s²` may be one name
    if layout.separator != "," or named or len(layout.numeric) % 2:
        return ()
    head, starts = cells.head(HEAD_ROWS), layout.numeric[::2]
    pairs = (head[place] + "," + head[place + 1] for place in starts)
    return starts if all(pair.str.fullmatch(f"{spelling.NUMBER}|,").all() for pair in pairs) else ()


def _notes_above(lines: pd.Series, layout: Layout, header_row: int | None) -> list[str]:
    notes, header = [], layout.header
    if header is None:
        notes.append("There is no header row, so the columns are col1, col2, … from the left.")
    elif header_row and header_row > 1:
        notes.append(f"Skipped {rows_listed(np.arange(1, header_row))} above the header.")
    elif header_row is None and (name := layout.lone_name):
        notes.append(
            f"Took row {header}, {quoted(name)}, as the column's name. "
            "If it is a mistyped value, correct it."
        )
    above = pd.concat(kinds_of_line(lines.loc[header_row or 1 : layout.start - 1])[:2]).sort_index()
    units = above[above.index.isin(layout.units) & above.str.contains(r"[^\W\d]")]
    titles = above.drop([header, *units.index], errors="ignore")
    return notes + _skipped(titles, "above the table") + _skipped(units, "as units")


def _skipped(lines: pd.Series, how: str) -> list[str]:
    if lines.empty:
        return []
    more = ", …" if len(lines) > 1 else ""
    return [f"Skipped {rows_listed(lines.index)} {how}: {_shown(lines.iloc[0])}{more}."]


def _shown(line: str) -> str:
    return quoted(" ".join(line.split()).strip(",; "))
