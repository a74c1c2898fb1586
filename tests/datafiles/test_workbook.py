import io
import zipfile
from datetime import datetime

import openpyxl
import pytest

from bothways.datafiles import limits, read_matrix, read_table

TABLE = [["t", "U"], [1, 1.234], [2, 1e-19], [3, -7.5]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def edited(content, old, new):
    """With a change to the sheet's XML, for what only a spreadsheet program writes."""
    source = zipfile.ZipFile(io.BytesIO(content))
    assert old in source.read("xl/worksheets/sheet1.xml")
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            part = source.read(name)
            target.writestr(name, part.replace(old, new) if "sheet1" in name else part)
    return file.getvalue()


def voltages(content, **options):
    return read_table(content, **options).select(["t", "U"]).values["U"].tolist()


def test_a_table_anywhere_on_its_sheet():
    rows = [["Title"], [], *([None, *row] for row in TABLE), [None, "Mean", "=AVERAGE(C4:C6)"]]
    chosen = read_table(workbook(Data=rows)).select(["col2"])
    assert chosen.values["col2"].tolist() == [1.234, 1e-19, -7.5]
    assert chosen.rows.tolist() == [4, 5, 6]
    assert 'Read sheet "Data".' in chosen.notes


def test_numbers_stored_as_text():
    assert voltages(workbook(S=[*TABLE, [4, " 2,5"], ["5", "−3.5"]]))[3:] == [2.5, -3.5]
    with pytest.raises(ValueError, match=r"row 5 .*1\.5 or 1500"):
        voltages(workbook(S=[*TABLE, [4, "1,500"]]))
    with pytest.raises(ValueError, match=r'row 5 of column "U" is "True"'):
        voltages(workbook(S=[*TABLE, [4, True]]))


def test_dates():
    rows = [["t", "U"], [datetime(2024, 2, 28), 1], [datetime(2024, 3, 1), 2]]
    assert read_table(workbook(S=rows)).select(["t"]).values["t"].tolist() == [0, 2]


def test_sheets():
    assert len(voltages(workbook(Cover=[["Group", 4]], Data=TABLE, Empty=[]))) == 3
    content = workbook(First=TABLE, Second=TABLE[:3])
    with pytest.raises(ValueError, match=r'"First" and "Second".*--sheet'):
        voltages(content)
    for sheet in ["Second", " second", "2", 2]:
        assert len(voltages(content, sheet=sheet)) == 2
    with pytest.raises(ValueError, match='no sheet "Third"; its sheets are "First" and "Second"'):
        voltages(content, sheet="Third")


def test_formulas_need_their_results():
    content = workbook(S=[["t", "U"], [1, 5], [2, "=A3*2"], [3, "=A4*2"]])
    assert voltages(edited(content, b"<v />", b"<v>4.5</v>")) == [5, 4.5, 4.5]
    for unsaved in (content, edited(content, b"<v />", b"<v>0</v>")):
        assert read_table(unsaved).select(["t"]).n == 3
        with pytest.raises(ValueError, match=r'row 3 of column "U" .*no saved result'):
            voltages(unsaved)
    assert voltages(edited(content, b"><f>", b' t="str"><f>')) == [5]  # results of ""


def test_the_stated_size_of_a_sheet_is_not_trusted():
    for size in (b"A1:A2", b"A1:XFD1048576"):
        assert len(voltages(edited(workbook(S=TABLE), b"A1:B4", size))) == 3


def test_limits(monkeypatch):
    content = workbook(S=TABLE)
    for row, column, cause in [
        (10**12, "A", "rows in a sheet"),
        (9, "XFD", "columns"),
        (90_000, "ZZ", "cells in a sheet"),
    ]:
        far = f'<row r="{row}"><c r="{column}{row}"><v>1</v></c></row></sheetData>'
        with pytest.raises(ValueError, match=f"limit of .* {cause}"):
            read_table(edited(content, b"</sheetData>", far.encode()))
    monkeypatch.setitem(limits.LIMITS, "bytes when unpacked", 100_000)
    with pytest.raises(ValueError, match="unpacked"):
        read_table(edited(content, b"</sheetData>", b" " * 100_000 + b"</sheetData>"))


def test_damage():
    content = workbook(S=TABLE)
    for damaged in (content[:-200], edited(content, b"</sheetData>", b"<")):
        with pytest.raises(ValueError, match="damaged"):
            read_table(damaged)


def test_matrix():
    content = workbook(S=[[None, "a", "b"], ["a", 4, 1.125], ["b", 1.125, 9]])
    assert read_matrix(content).tolist() == [[4, 1.125], [1.125, 9]]
