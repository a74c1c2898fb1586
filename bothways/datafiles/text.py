"""From the bytes of a text file to its cells. Libraries decode and split them."""

import csv
import io
import math
import re
from collections.abc import Iterable

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bothways.datafiles import spelling
from bothways.datafiles.grid import SPACES, Grid, Record
from bothways.datafiles.layout import Layout
from bothways.datafiles.limits import within
from bothways.errors import InputError

_COMMENT = re.compile(rf"(?m)^[ \t]*(?!{spelling.SHEET_ERROR})({spelling.COMMENT}.*)")
_REMARK = re.compile(r"(?m)(?<=[0-9]) +# [^,;\t|\n]*$")  # after a row's last number
_REMARK_AMONG_SPACES = re.compile(r"(?m)(?<=[0-9])[ \t]+#(?:[^A-Z\n].*|[A-Z][a-z].*)?$")


def decoded(content: bytes) -> str:
    # Short tables of digits mislead the library's statistics into mangling even valid UTF-8.
    # With a sample of one character it takes the first of these that decodes the whole file.
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    text = str(match)  # Latin-1 decodes anything
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\ufeff", "").replace("\u200b", "").rstrip("\x1a")
    if "\0" in text:
        # Instruments end what they send with a zero byte. Within a row, one may hide a digit.
        text = re.sub(r"(?m)^\0+$|^\0|\0$", "", text)
    if (zero := text.find("\0")) >= 0:
        raise InputError(
            f"row {text.count('\n', 0, zero) + 1} holds a zero byte, so it is damaged or is not "
            "plain text; save it as CSV in UTF-8, or as .xlsx"
        )
    return text


def start_of_row(text: str, number: int) -> int:
    """Its place in `text`, found without copying a large file."""
    place = 0
    for _ in range(number - 1):
        if not (place := text.find("\n", place) + 1):
            return len(text)
    return place


def records_of(lines: list[str], first: int, separator: str, join_dates: bool) -> list[Record]:
    """The few `lines` from row `first` on, from which the layout is found."""
    text = _as_csv("\n".join(lines), separator, join_dates)
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    records, index = [], 0
    try:
        for cells in reader:
            shown = lines[index].replace("\t", "  ").strip(separator + " ")
            records.append(Record(first + index, [cell.strip() for cell in cells], shown))
            index = reader.line_num
    except csv.Error:  # an open quote or a wrong separator made one enormous cell
        pass
    return records


def grid_of(text: str, layout: Layout, separator: str, join_dates: bool) -> Grid:
    """The rows from the start of the table down."""
    first = layout.start
    for row in filter(None, [*layout.above, layout.header]):
        if _swallows_data(row.cells, separator):
            raise _open_quote(row.number)
    # An open quote swallows the blank line at the end, and so shows even in the last row.
    body = _as_csv(text[start_of_row(text, first) :], separator, join_dates)
    body += "\n" if body.endswith("\n") else "\n\n"
    lines = body.count("\n")
    within("rows", first + lines - 2)
    within("cells", (lines - 1) * layout.width)
    cells, odd = _read_csv(body, layout, separator)
    cells.index = pd.RangeIndex(first, first + len(cells) + len(odd)).delete(list(odd))
    counts = pd.Series(layout.usual, cells.index)
    if odd:
        rows = {first + index: _cells_of(row, separator) for index, row in odd.items()}
        others = Grid.of(rows, layout.width, separator)
        cells = pd.concat([cells, others.cells]).sort_index()
        counts = pd.concat([counts, others.counts]).sort_index()
    if len(cells) < lines:
        cells.index = counts.index = _line_numbers(cells, separator)
    if " " in body or "\t" in body or not body.isascii():  # trimming copies every cell
        cells = cells.apply(lambda column: column.str.strip())
    return Grid(cells, counts, separator)


def _as_csv(text: str, separator: str, join_dates: bool) -> str:
    """The same rows, without what people type and a CSV reader does not expect."""
    if "#" in text:
        text = (_REMARK_AMONG_SPACES if separator == SPACES else _REMARK).sub("", text)
    if any(mark[0] in text and mark in text for mark in spelling.COMMENT_MARKS):
        text = _COMMENT.sub(_closed, text)
    if separator == SPACES:
        text = "\n".join([" ".join(line.split()) for line in text.split("\n")])
    elif " " in text and ' "' in text:  # one character is found far faster than two
        text = re.sub(rf'(?m)(^|{re.escape(separator)}) +"', r'\1"', text)
    if join_dates:
        text = re.sub(f"(?<![^ \n])(?:{spelling.ANY_TIME})(?![^ \n])", r'"\g<0>"', text)
    return text


def _closed(comment: re.Match[str]) -> str:
    """A stray quote in a comment must not run on into the rows below."""
    return comment[1].replace('"', "") if comment[1].count('"') % 2 else comment[1]


def _read_csv(body: str, layout: Layout, separator: str) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows with the usual number of cells, and the others by their place among all."""
    odd = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = [str(place) for place in range(layout.usual)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),  # to number the rows
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:  # a row is longer than the megabyte that is read at a time
        for number, line in enumerate(body.split("\n"), layout.start):
            within("characters in a row", len(line))
            if line.count('"') % 2:
                raise _open_quote(number) from None
        raise InputError("it has a quote that is never closed") from None
    empty = pa.repeat(pa.scalar("", pa.large_string()), len(table))
    for place in range(layout.usual, layout.width + 1):
        table = table.append_column(str(place), empty)
    return table.to_pandas().rename(columns=int), odd


def _cells_of(row: str, separator: str) -> list[str]:
    within("characters in a row", len(row.partition("\n")[0]))
    try:
        return next(csv.reader([row], delimiter=separator))
    except csv.Error:  # an enormous cell, which is refused if it is in use or holds other rows
        return [row]


def _line_numbers(cells: pd.DataFrame, separator: str) -> pd.Index:
    """Each row's first line, where quoted cells have several."""
    breaks = cells.apply(lambda column: column.str.count("\n")).sum(axis="columns")
    numbers = cells.index + (breaks.cumsum() - breaks).to_numpy()
    for index in np.flatnonzero(breaks):
        if index == len(cells) - 1 or _swallows_data(cells.iloc[index], separator):
            raise _open_quote(numbers[index])
    return numbers


def _swallows_data(cells: Iterable[str], separator: str) -> bool:
    """A quoted cell may have several lines, but not lines of data."""
    swallowed = "\n".join(cell.partition("\n")[2] for cell in cells)
    pieces = re.split(f"[\n{separator}]", swallowed)
    return any(spelling.is_value(piece.strip(' "')) for piece in pieces)


def _open_quote(number: int) -> InputError:
    return InputError(f"row {number} opens a quote and does not close it")
