"""From a workbook to the cells of one of its sheets.

calamine reads .xls and .ods. openpyxl reads .xlsx, since it also shows the formulas and keeps
times finer than a millisecond.
"""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import openpyxl
import python_calamine
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel
from openpyxl.worksheet.cell_range import CellRange

from bothways.datafiles.frame import spelled
from bothways.datafiles.grid import SHEET, Grid, Record
from bothways.datafiles.layout import Layout, find_layout, no_table
from bothways.datafiles.limits import HEAD_ROWS, within
from bothways.datafiles.spelling import FAULT, is_value
from bothways.datafiles.table import caseless
from bothways.datafiles.wording import names_listed, quoted
from bothways.errors import InputError

_UNSAVED = (
    "a formula with no saved result, or with the 0 that programs put in its place; "
    "recalculate the workbook in a spreadsheet program and save it, or type the value"
)
_ROUNDED = "a time that .xls gives only to the nearest millisecond; save the file as .xlsx"


@dataclass(frozen=True)
class _Sheet:
    title: str
    visible: bool
    rows: Callable[[], Iterable[list[Any]]]


def parse(
    content: bytes, sheet: str | int | None, header_row: int | None
) -> tuple[Grid, Layout, list[str]]:
    # openpyxl warns of styles and extensions that it drops, and that are not needed here.
    with _as_damage(), warnings.catch_warnings(action="ignore", category=UserWarning):
        sheets = _sheets(content)
        chosen = _only_table(sheets) if sheet is None else _named(sheets, str(sheet))
        values = list(chosen.rows())
    notes = [f"Read sheet {quoted(chosen.title)}."]
    if any(isinstance(value, datetime.timedelta) for row in values for value in row):
        notes.append("Counted durations in seconds.")
    rows = [[spelled(value) for value in row] for row in values]
    width = max((place + 1 for row in rows for place, cell in enumerate(row) if cell), default=0)
    if not width:
        raise InputError(f"sheet {quoted(chosen.title)} is empty")
    within("columns", width)
    within("cells in a sheet", width * len(rows))

    numbered = [(number, (row + [""] * width)[:width]) for number, row in enumerate(rows, 1)]
    head = numbered[(header_row or 1) - 1 :][:HEAD_ROWS]
    layout = find_layout([Record.of(number, row, SHEET) for number, row in head], SHEET, header_row)
    if layout is None:
        raise no_table(header_row, cut_short=len(head) == HEAD_ROWS)
    return Grid.of(dict(numbered[layout.start - 1 :]), layout.width, SHEET), layout, notes


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile, the XML parser and the two readers raise a dozen kinds
        raise InputError(
            "it is damaged, has a password, is far too large or is no workbook; save it as CSV"
        ) from error


def _sheets(content: bytes) -> list[_Sheet]:
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        # zipfile never unpacks more of a member than its stated size.
        within("bytes when unpacked", sum(member.file_size for member in archive.infolist()))
        if "content.xml" not in archive.namelist():
            return _xlsx_sheets(content, archive)
        _check_ods(archive.read("content.xml"))
    book = python_calamine.load_workbook(io.BytesIO(content))

    def rows(title: str) -> list[list[Any]]:
        page = book.get_sheet_by_name(title, load_merged_cells=False)
        last_row, last_column = page.end or (0, 0)
        within("cells in a sheet", (last_row + 1) * (last_column + 1))
        values = page.to_python(skip_empty_area=False, preserve_errors=True)
        return [[_calamine_value(value, content[:2] != b"PK") for value in row] for row in values]

    visible = python_calamine.SheetVisibleEnum.Visible
    return [
        _Sheet(s.name, s.visible == visible, partial(rows, s.name)) for s in book.sheets_metadata
    ]


def _calamine_value(value: Any, rounds_times: bool) -> Any:
    if isinstance(value, python_calamine.CellError):
        return value.value
    # Whole tenths of a second show that the clock was no finer than that.
    fraction = getattr(value, "microsecond", 0) or getattr(value, "microseconds", 0)
    return f"{spelled(value)}{FAULT}{_ROUNDED}" if rounds_times and fraction % 100_000 else value


def _check_ods(xml: bytes) -> None:
    """calamine does not show which cells are formulas, so the file is judged as a whole."""
    formulas = re.findall(rb"<table:table-cell [^>]*?table:formula=[^>]*>", xml)
    result = re.compile(rb'office:(?:[a-z]+-)?value="(?!0(?:\.0*)?")|value-type="string"')
    if formulas and not any(map(result.search, formulas)):
        raise InputError(f"each formula in it is {_UNSAVED}")


def _xlsx_sheets(content: bytes, archive: zipfile.ZipFile) -> list[_Sheet]:
    parts = [archive.read(name) for name in archive.namelist() if "worksheets/" in name]
    for part in parts:
        within("cells in a sheet", part.count(b"<c ") + part.count(b"<c>"))
    has_formulas = any(b"</f>" in part or b":f>" in part for part in parts)
    load = partial(openpyxl.load_workbook, read_only=True, keep_links=False)
    book = load(io.BytesIO(content), data_only=True)
    book._date_formats = set()  # or else openpyxl rounds every time to a millisecond

    def rows(title: str) -> list[list[Any]]:
        values = [[_xlsx_value(cell, book.epoch) for cell in row] for row in _cells(book[title])]
        if has_formulas:
            _mark_unsaved(values, load(io.BytesIO(content), data_only=False)[title])
        return values

    return [
        _Sheet(page.title, page.sheet_state == "visible", partial(rows, page.title))
        for page in book.worksheets
    ]


def _cells(page: Any) -> Iterator[Any]:
    page.reset_dimensions()  # the stated size is often wrong, either way
    count = 0
    for number, row in enumerate(page.iter_rows(), 1):
        count += len(row)
        within("rows in a sheet", number)
        within("cells in a sheet", count)
        yield row


def _xlsx_value(cell: Any, epoch: datetime.datetime) -> Any:
    if cell.value is None:
        return "" if cell.data_type == "str" else None  # a formula's result may be empty text
    if cell.data_type != "n" or not is_date_format(cell.number_format):
        return cell.value
    days, fraction = divmod(cell.value, 1)
    if is_timedelta_format(cell.number_format) or days < 0:
        return datetime.timedelta(days=cell.value)
    if days == 0:
        return (epoch + datetime.timedelta(days=fraction)).time()
    if days > (datetime.datetime.max - epoch).days - 1:
        return "#VALUE!"
    # A date takes five of the 15 digits that are saved, which leaves steps of 10 µs.
    return from_excel(days, epoch) + datetime.timedelta(seconds=round(fraction * 86_400, 5))


def _mark_unsaved(values: list[list[Any]], page: Any) -> None:
    """Mark each formula that was never calculated, so that it cannot pass for a gap or a 0."""
    formulas = {}
    for cell in (cell for row in _cells(page) for cell in row if cell.data_type == "f"):
        # An array formula is written in the first of the cells that it fills.
        area = CellRange(getattr(cell.value, "ref", cell.coordinate))
        for i in range(area.min_row - 1, min(area.max_row, len(values))):
            for j in range(area.min_col - 1, min(area.max_col, len(values[i]))):
                formulas[i, j] = getattr(cell.value, "text", cell.value)
    # Libraries that write workbooks leave every result out, or make every result 0.
    zeros = (None, 0, datetime.time(), datetime.timedelta())
    calculated = {j for i, j in formulas if values[i][j] not in zeros}
    for (i, j), formula in formulas.items():
        if j not in calculated or values[i][j] is None:
            values[i][j] = f"{formula}{FAULT}{_UNSAVED}"


def _named(sheets: list[_Sheet], name: str) -> _Sheet:
    exact = [sheet for sheet in sheets if sheet.title == name]
    loose = [sheet for sheet in sheets if caseless(sheet.title) == caseless(name)]
    by_number = [sheet for number, sheet in enumerate(sheets, 1) if str(number) == name]
    if not (found := exact or loose or by_number):
        titles = names_listed(sheet.title for sheet in sheets)
        raise InputError(f"it has no sheet {quoted(name)}; its sheets are {titles}")
    return found[0]


def _only_table(sheets: list[_Sheet]) -> _Sheet:
    visible = [sheet for sheet in sheets if sheet.visible]
    if not visible:
        raise InputError("it has no visible sheet of cells")
    tables = [sheet for sheet in visible if len(visible) == 1 or _has_numbers(sheet)]
    if len(tables) > 1:
        titles = names_listed(sheet.title for sheet in tables)
        raise InputError(f"sheets {titles} each hold numbers; choose one with --sheet")
    return (tables or visible)[0]


def _has_numbers(sheet: _Sheet) -> bool:
    """In two rows or more: a cover sheet may have a date or a group's number."""
    rows = islice(sheet.rows(), HEAD_ROWS)
    return sum(any(is_value(spelled(value)) for value in row) for row in rows) > 1
