"""The ways in: a path, standard input, the bytes of an upload, or a DataFrame."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from bothways.datafiles import dates, matrix
from bothways.datafiles.body import table_of
from bothways.datafiles.layout import Layout, find_layout
from bothways.datafiles.limits import LIMITS, within
from bothways.datafiles.table import DataTable, table_of_frame
from bothways.datafiles.text import decoded, lines_of
from bothways.errors import InputError
from bothways.results.display import printable
from bothways.validate.arrays import Array, numbers, whole

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods start, and how .xls does


def read_table(
    source: Any,
    *,
    sheet: str | int | None = None,
    name: str | None = None,
    header_row: int | None = None,
    date_format: str | None = None,
) -> DataTable:
    """Read a table from a path, "-" (standard input), bytes or a pandas DataFrame.

    The content decides the format, never the file's ending. `sheet` is a workbook's sheet, by name
    or by number from 1, and `name` is what messages call the source. Two things are found from the
    file unless they are given: `header_row`, the row with the columns' names, counted from 1 (0 if
    there is none), and `date_format`, such as "%d/%m/%Y".

    Returns a DataTable. Its `select(columns)` gives those columns' numbers, in `values`.

    >>> bw.read_table(b"t;U\\n0;0,5\\n1;0,75").select(["U"]).values["U"].tolist()
    [0.5, 0.75]
    """
    if header_row is not None:
        header_row = whole("--header-row", header_row)
    if date_format is not None:
        dates.check_format(date_format)
    name = name or _name_of(source)
    with _reading(name):
        if isinstance(source, pd.DataFrame):
            if sheet is not None or header_row is not None:
                raise InputError("a sheet or a header row was named, but it is not a file")
            return table_of_frame(source, name, date_format)
        lines, layout, notes = _parsed(source, sheet, header_row)
        return table_of(lines, layout, name, notes, header_row, date_format)


def sheets_of(content: bytes) -> list[str]:
    """The sheets to choose from. There are none unless it is a workbook that can be read."""
    if content.startswith(_WORKBOOKS) and len(content) <= LIMITS["bytes"]:
        from bothways.datafiles import workbook

        with suppress(InputError):
            return workbook.tables_in(content)
    return []


def read_matrix(source: Any, *, name: str | None = None) -> Array:
    """Read a square matrix from the same sources. It may have a header and row labels."""
    with _reading(name or _name_of(source)):
        return _labelled_matrix(source)[0]


def read_covariance(source: Any, table: DataTable, kept: Any) -> tuple[Array, str]:
    """The matrix for the `kept` rows of `table`, and in words how its rows were matched to them.

    `source` may also be an array. Labels are matched to a column of the table. Without them, the
    matrix is for the rows that are kept or for all the rows, in order.
    """
    if isinstance(source, str | bytes | os.PathLike | pd.DataFrame):
        with _reading(_name_of(source) if isinstance(source, str | os.PathLike) else "--cov"):
            values, labels = _labelled_matrix(source)
            square = labels and values.shape == (len(labels), len(labels))
            if square and (match := matrix.rows_by_label(labels, table, kept)):
                rows, where = match
                return values[np.ix_(rows, rows)], f", its labels matched to {where}"
    else:
        values, labels = numbers("--cov", source), []
    if values.shape == (len(kept), len(kept)):
        values = values[np.ix_(kept, kept)]
    return values, ", taken in order since the data do not have its labels" if labels else ""


def _labelled_matrix(source: Any) -> tuple[Array, list[str]]:
    if isinstance(source, pd.DataFrame):
        return matrix.matrix_of_frame(source)
    lines, layout, _ = _parsed(source, None, None)
    return matrix.matrix_of_lines(lines, layout)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {printable(name)}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"cannot read {printable(name)}: {error}") from None


def _name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fsdecode(source)
    return "the DataFrame" if isinstance(source, pd.DataFrame) else "the data"


def _opened(source: Any) -> AbstractContextManager[BinaryIO]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"it must be a path, bytes or a DataFrame, not {type(source).__name__}")
    if source != "-":
        within("bytes", os.path.getsize(path := os.path.expanduser(source)))
        return open(path, "rb")
    if sys.stdin is None:
        raise InputError("it is closed")
    return nullcontext(sys.stdin.buffer)


def _parsed(
    source: Any, sheet: str | int | None, header_row: int | None
) -> tuple[pd.Series, Layout, list[str]]:
    with _opened(source) as stream:
        content = stream.read(LIMITS["bytes"] + 1)
    within("bytes", len(content))
    if not content or content.isspace():
        raise InputError("it is empty")
    if is_sheet := content.startswith(_WORKBOOKS):
        from bothways.datafiles import workbook  # openpyxl is slow to import

        lines, notes = workbook.lines_of_sheet(content, sheet)
    elif sheet is None:
        lines, notes = lines_of(decoded(content)), []
    else:
        raise InputError("a sheet was named, but it is not a workbook")
    return lines, find_layout(lines, is_sheet, header_row), notes
