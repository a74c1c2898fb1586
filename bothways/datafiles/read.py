"""The ways in: a path, standard input, the bytes of an upload, or a DataFrame."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from bothways.datafiles.body import table_of
from bothways.datafiles.grid import Grid
from bothways.datafiles.layout import Layout, find_layout
from bothways.datafiles.limits import HEAD_ROWS, LIMITS, within
from bothways.datafiles.matrix import matrix_of
from bothways.datafiles.separator import parse
from bothways.datafiles.table import DataTable
from bothways.datafiles.text import lines_of
from bothways.datafiles.typed import table_of_frame
from bothways.errors import InputError
from bothways.results.display import printable
from bothways.validate.arrays import Array, numbers

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_table(
    source: Any, *, sheet: str | int | None = None, name: str | None = None
) -> DataTable:
    """Read a table from a path, "-" (standard input), bytes or a pandas DataFrame.

    `sheet` is a workbook's sheet, by name or by number from 1. `name` is what messages call the
    source. The content decides the format, never the file's ending.
    """
    name = name or _name_of(source)
    with _reading(name):
        if _is_frame(source):
            _refuse_sheet(sheet)
            return table_of_frame(source, name)
        return table_of(name, *_parsed(_content(source), sheet))


def read_matrix(source: Any, *, name: str | None = None) -> Array:
    """Read a square matrix from the same sources. It may have a header and row labels."""
    name = name or _name_of(source)
    with _reading(name):
        if _is_frame(source):
            return numbers("the matrix", source)
        grid, layout, _ = _parsed(_content(source), None)
        return matrix_of(grid, layout)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {printable(name)}: {error.strerror or error}") from None
    except ValueError as error:
        raise InputError(f"cannot read {printable(name)}: {error}") from None


def _is_frame(source: Any) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fsdecode(source)
    return "the DataFrame" if _is_frame(source) else "the data"


def _content(source: Any) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        within("bytes", len(source))
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"it must be a path, bytes or a DataFrame, not {type(source).__name__}")
    if source == "-":
        if sys.stdin is None:
            raise InputError("it is closed")
        return _limited(sys.stdin.buffer)
    with open(os.path.expanduser(source), "rb") as file:
        within("bytes", os.fstat(file.fileno()).st_size)
        return _limited(file)


def _limited(stream: BinaryIO) -> bytes:
    content = stream.read(LIMITS["bytes"] + 1)
    within("bytes", len(content))
    return content


def _parsed(content: bytes, sheet: str | int | None) -> tuple[Grid, Layout, list[str]]:
    if not content or content.isspace():
        raise InputError("it is empty")
    if content.startswith(_OLD_EXCEL):
        raise InputError("it is an old .xls file or has a password; save it as plain .xlsx or CSV")
    if content.startswith(_ZIP):
        from bothways.datafiles.workbook import read_sheet  # openpyxl is slow to import

        grid, notes = read_sheet(content, sheet)
        layout = find_layout(grid)
    else:
        _refuse_sheet(sheet)
        (grid, layout), notes = parse(lines_of(content)), []
    if layout is None:
        where = f" in its first {HEAD_ROWS:,} rows" if len(grid.numbers) > HEAD_ROWS else ""
        raise InputError(f"it has no rows of data with numbers{where}")
    return grid, layout, notes


def _refuse_sheet(sheet: str | int | None) -> None:
    if sheet is not None:
        raise InputError("a sheet was named, but it is not an .xlsx workbook")
