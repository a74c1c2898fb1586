"""From a workbook to the rows of one of its sheets, as lines of text.

calamine reads .xls and .ods. openpyxl reads .xlsx, since it also shows the formulas and keeps
times finer than a millisecond.
"""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import openpyxl
import pandas as pd
import python_calamine
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel
from openpyxl.worksheet.cell_range import CellRange

from bothways.datafiles.limits import HEAD_ROWS, within
from bothways.datafiles.spelling import ROUNDED, caseless, is_value, spelled
from bothways.datafiles.text import SHEET, lines_of
from bothways.datafiles.wording import UNSAVED, names_listed, quoted
from bothways.errors import InputError

type Values = list[list[Any]]
type Book = tuple[dict[str, bool], Callable[[str], Values]]  # which titles show; a title's values


@contextmanager
def _opening() -> Iterator[None]:
    try:
        # openpyxl warns of styles and extensions that it drops, and that are not needed here.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except InputError:
        raise
    except Exception as error:  # zipfile, the XML parser and the two readers raise a dozen kinds
        raise InputError(
            "it is damaged, has a password, is far too large or is no workbook; save it as CSV"
        ) from error


def tables_in(content: bytes) -> list[str]:
    with _opening():
        return _tables(*_book(content))


def lines_of_sheet(content: bytes, sheet: str | int | None) -> tuple[pd.Series, list[str]]:
    """The lines, and notes on how they were read."""
    with _opening():
        titles, values_of = _book(content)
        title = _only_table(titles, values_of) if sheet is None else _named(titles, str(sheet))
        values = values_of(title)
    notes = [f"Read sheet {quoted(title)}."]
    if any(isinstance(value, datetime.timedelta) for row in values for value in row):
        notes.append("Counted durations in seconds.")
    rows = [[spelled(value) for value in row] for row in values]
    width = max((place + 1 for row in rows for place, cell in enumerate(row) if cell), default=0)
    if not width:
        raise InputError(f"sheet {quoted(title)} is empty")
    within("columns", width)
    within("cells in a sheet", width * len(rows))
    writer = csv.writer(text := io.StringIO(), delimiter=SHEET, lineterminator="\n")
    writer.writerows((row + [""] * width)[:width] for row in rows)
    return lines_of(text.getvalue()), notes


def _named(titles: dict[str, bool], name: str) -> str:
    loose = [title for title in titles if caseless(title) == caseless(name)]
    by_number = [title for number, title in enumerate(titles, 1) if str(number) == name]
    if not (found := loose or by_number):
        raise InputError(f"it has no sheet {quoted(name)}; its sheets are {names_listed(titles)}")
    return name if name in titles else found[0]


def _tables(titles: dict[str, bool], values_of: Callable[[str], Values]) -> list[str]:
    """The visible sheets that hold numbers, or failing those the first visible one."""

    def has_numbers(title: str) -> bool:
        """In two rows or more: a cover sheet may have a date or a group's number."""
        rows = values_of(title)[:HEAD_ROWS]
        return sum(any(is_value(spelled(value)) for value in row) for row in rows) > 1

    if not (visible := [title for title in titles if titles[title]]):
        raise InputError("it has no visible sheet of cells")
    return list(filter(has_numbers, visible)) or visible[:1]


def _only_table(titles: dict[str, bool], values_of: Callable[[str], Values]) -> str:
    if len(tables := _tables(titles, values_of)) > 1:
        raise InputError(
            f"sheets {names_listed(tables)} each hold numbers; choose one with --sheet"
        )
    return tables[0]


def _book(content: bytes) -> Book:
    if is_zipped := content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        # zipfile never unpacks more of a member than its stated size.
        within("bytes when unpacked", sum(member.file_size for member in archive.infolist()))
        if "content.xml" not in archive.namelist():
            return _xlsx(content, archive)
        _check_ods(archive.read("content.xml"))
    book = python_calamine.load_workbook(io.BytesIO(content))

    @cache
    def values_of(title: str) -> Values:
        page = book.get_sheet_by_name(title, load_merged_cells=False)
        last_row, last_column = page.end or (0, 0)
        within("cells in a sheet", (last_row + 1) * (last_column + 1))
        values = page.to_python(skip_empty_area=False, preserve_errors=True)
        return [[_calamine_value(value, not is_zipped) for value in row] for row in values]

    visible = python_calamine.SheetVisibleEnum.Visible
    return {page.name: page.visible == visible for page in book.sheets_metadata}, values_of


def _calamine_value(value: Any, rounds_times: bool) -> Any:
    if isinstance(value, python_calamine.CellError):
        return value.value
    # Whole tenths of a second show that the clock was no finer than that.
    fraction = getattr(value, "microsecond", 0) or getattr(value, "microseconds", 0)
    return spelled(value) + ROUNDED if rounds_times and fraction % 100_000 else value


def _check_ods(xml: bytes) -> None:
    """calamine does not show which cells are formulas, so the file is judged as a whole."""
    formulas = re.findall(rb"<table:table-cell [^>]*?table:formula=[^>]*>", xml)
    result = re.compile(rb'office:(?:[a-z]+-)?value="(?!0(?:\.0*)?")|value-type="string"')
    if formulas and not any(map(result.search, formulas)):
        raise InputError(f"each formula in it is {UNSAVED}")


def _xlsx(content: bytes, archive: zipfile.ZipFile) -> Book:
    parts = [archive.read(name) for name in archive.namelist() if "worksheets/" in name]
    for part in parts:
        within("cells in a sheet", part.count(b"<c ") + part.count(b"<c>"))
    has_formulas = any(b"</f>" in part or b":f>" in part for part in parts)
    load = partial(openpyxl.load_workbook, read_only=True, keep_links=False)
    book = load(io.BytesIO(content), data_only=True)
    book._date_formats = set()  # or else openpyxl rounds every time to a millisecond

    @cache
    def values_of(title: str) -> Values:
        values = [[_xlsx_value(cell, book.epoch) for cell in row] for row in _cells(book[title])]
        if has_formulas:
            _show_unsaved(values, load(io.BytesIO(content), data_only=False)[title])
        return values

    return {page.title: page.sheet_state == "visible" for page in book.worksheets}, values_of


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


def _show_unsaved(values: Values, page: Any) -> None:
    """Put back each formula that was never calculated, so that it cannot pass for a gap or a 0."""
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
            values[i][j] = formula
