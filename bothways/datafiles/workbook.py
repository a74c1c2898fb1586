"""From an .xlsx file to the Grid of one of its sheets."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import openpyxl

from bothways.datafiles import spelling
from bothways.datafiles.grid import Grid, grid_of
from bothways.datafiles.limits import HEAD_ROWS, within
from bothways.datafiles.typed import spelled
from bothways.datafiles.wording import names_listed, quoted
from bothways.errors import InputError

_is_comment = re.compile(f"(?!{spelling.SHEET_ERROR}){spelling.COMMENT}").match


def read_sheet(content: bytes, sheet: str | int | None) -> tuple[Grid, list[str]]:
    with _as_damage():
        archive = zipfile.ZipFile(io.BytesIO(content))
    # zipfile never unpacks more of a member than its stated size.
    within("bytes when unpacked", sum(member.file_size for member in archive.infolist()))
    has_formulas = False
    for name in archive.namelist():
        if "worksheets/" in name:
            with _as_damage():
                part = archive.read(name)
            within("cells in a sheet", part.count(b"<c ") + part.count(b"<c>"))
            has_formulas |= any(end in part for end in (b"</f>", b":f>"))
    with warnings.catch_warnings(action="ignore"):  # openpyxl's, on styles and extensions
        book = _open(content, results=True)
        page = _only_table(book) if sheet is None else _named(book, str(sheet))
        values = list(_rows(page))
        notes = [f"Read sheet {quoted(page.title)}."]
        if any(isinstance(value, datetime.timedelta) for row in values for value in row):
            notes.append("Counted durations in seconds.")
        rows = [[spelled(value) for value in row] for row in values]
        if has_formulas:
            _mark_unsaved(rows, values, _open(content, results=False)[page.title])

    width = max((place + 1 for row in rows for place, cell in enumerate(row) if cell), default=0)
    if not width:
        raise InputError(f"sheet {quoted(page.title)} is empty")
    within("columns", width)
    within("cells in a sheet", width * len(rows))
    rows = [(row + [""] * width)[:width] for row in rows]
    return grid_of(rows, [bool(_is_comment(row[0])) for row in rows]), notes


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile, the XML parser and openpyxl raise a dozen kinds
        raise InputError(
            "it is damaged, or is not an .xlsx workbook; save it again as .xlsx or CSV"
        ) from error


def _open(content: bytes, *, results: bool) -> Any:
    with _as_damage():
        return openpyxl.load_workbook(
            io.BytesIO(content), read_only=True, data_only=results, keep_links=False
        )


def _rows(page: Any) -> Iterator[list[Any]]:
    cells = 0
    for number, row in enumerate(_unlimited_rows(page), 1):
        cells += len(row)
        within("rows in a sheet", number)
        within("cells in a sheet", cells)
        yield row


def _unlimited_rows(page: Any) -> Iterator[list[Any]]:
    """Each row's values. A formula whose saved result is empty text gives "", not None."""
    page.reset_dimensions()  # the stated size is often wrong, either way
    with _as_damage():
        for row in page.iter_rows():
            yield ["" if c.value is None and c.data_type == "str" else c.value for c in row]


def _named(book: Any, sheet: str) -> Any:
    pages = book.worksheets
    for spell in (str, lambda title: title.strip().casefold()):
        for page in pages:
            if spell(page.title) == spell(sheet):
                return page
    if sheet in map(str, range(1, len(pages) + 1)):
        return pages[int(sheet) - 1]
    titles = names_listed(page.title for page in pages)
    raise InputError(f"it has no sheet {quoted(sheet)}; its sheets are {titles}")


def _only_table(book: Any) -> Any:
    visible = [page for page in book.worksheets if page.sheet_state == "visible"]
    if not visible:
        raise InputError("it has no visible sheet of cells")
    tables = [page for page in visible if len(visible) == 1 or _has_numbers(page)]
    if len(tables) > 1:
        titles = names_listed(page.title for page in tables)
        raise InputError(f"sheets {titles} each hold numbers; choose one with --sheet")
    return (tables or visible)[0]


def _has_numbers(page: Any) -> bool:
    """In two rows or more: a cover sheet may have a date or a group's number."""
    rows = islice(_rows(page), HEAD_ROWS)
    numeric = (row for row in rows if any(spelling.is_value(spelled(value)) for value in row))
    return len(list(islice(numeric, 2))) == 2


def _mark_unsaved(rows: list[list[str]], values: list[list[Any]], page: Any) -> None:
    """Put back each formula that was never calculated, so that it cannot pass for a gap or a 0."""
    formulas = {
        (i, j): str(getattr(source, "text", source))
        for i, row in enumerate(_rows(page))
        for j, source in enumerate(row)
        if source != values[i][j]
    }
    # Libraries that write workbooks leave every result out, or make every result 0.
    placeholders = len(formulas) > 1 and all(values[i][j] == 0 for i, j in formulas)
    for (i, j), formula in formulas.items():
        if placeholders or values[i][j] is None:
            rows[i][j] = formula
