import io
import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text
from openpyxl.worksheet.formula import ArrayFormula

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


def test_a_placeholder_is_refused_in_one_formula_and_in_an_array():
    alone = edited(workbook(S=[*TABLE, [4, "=A5*2"]]), b"<v />", b"<v>0</v>")
    with pytest.raises(ValueError, match=r'row 5 of column "U" is "=A5\*2", .*no saved result'):
        voltages(alone)
    rows = [["t", "V", "U"], [1, ArrayFormula("B2:C3", "=2*A2:A3"), 0], [2, 0, 0]]
    with pytest.raises(ValueError, match=r'row 2 of column "U" .*no saved result'):
        voltages(edited(workbook(S=rows), b"<v />", b"<v>0</v>"))


def test_a_calculated_zero_is_read():
    content = workbook(S=[["t", "U"], [0, "=A2*2"], [1, "=A3*2"]])
    content = edited(content, b"A2*2</f><v />", b"A2*2</f><v>0</v>")
    assert voltages(edited(content, b"<v />", b"<v>2</v>")) == [0, 2]


@pytest.mark.parametrize(
    ("day", "shown"), [(0, "hh:mm:ss.000"), (0, "[h]:mm:ss.000"), (45_000, "yyyy-mm-dd hh:mm:ss")]
)
def test_times_keep_fractions_of_a_millisecond(day, shown):
    book = openpyxl.Workbook()
    for row, seconds in enumerate([0.0104, 0.0206], 1):
        book.active.cell(row, 1, day + seconds / 86_400).number_format = shown
    book.save(file := io.BytesIO())
    first, second = read_table(file.getvalue()).select(["col1"]).values["col1"]
    assert second - first == pytest.approx(0.0102, abs=1e-12)


def xls(rows, shown="General"):
    """`shown` is the format of the first column."""
    book = xlwt.Workbook()
    page = book.add_sheet("Data")
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            page.write(i, j, value, xlwt.easyxf(num_format_str="General" if j else shown))
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods(rows):
    def cell(value):
        if isinstance(value, dict):
            return table.TableCell(**value)
        if not isinstance(value, str):
            return table.TableCell(valuetype="float", value=value)
        made = table.TableCell(valuetype="string")
        made.addElement(text.P(text=value))
        return made

    book, page = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Data")
    for row in rows:
        page.addElement(line := table.TableRow())
        for value in row:
            line.addElement(cell(value))
    book.spreadsheet.addElement(page)
    book.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("write", [xls, ods])
def test_other_kinds_of_workbook(write):
    rows = [[""], ["Title"], *(["", *row] for row in TABLE)]
    chosen = read_table(write(rows), sheet="data").select(["t", "U"])
    assert chosen.values["U"].tolist() == [1.234, 1e-19, -7.5]
    assert chosen.rows.tolist() == [4, 5, 6]
    with pytest.raises(ValueError, match=r'row 5 of column "U" is "0\.5O2"'):
        voltages(write([*TABLE, [4, "0.5O2"]]))
    assert read_table(write([[400, 500], [1, 2]]), header_row=1).columns == ("400", "500")


def test_times_in_xls_are_exact_or_refused():
    def seconds(*given):
        content = xls([[45_000 + each / 86_400] for each in given], "yyyy-mm-dd hh:mm:ss")
        return read_table(content).select(["col1"]).values["col1"].tolist()

    assert seconds(1, 2.5) == [0, 1.5]
    with pytest.raises(ValueError, match=r"row 1 .*nearest millisecond"):
        seconds(0.0104, 0.0206)


def test_times_and_formulas_in_ods():
    rows = [[{"valuetype": "time", "timevalue": f"PT00H00M00.{t}S"}] for t in ("0104", "0206")]
    assert read_table(ods(rows)).select(["col1"]).values["col1"].tolist() == [0, 0.0102]
    formula = {"valuetype": "float", "formula": "of:=[.A5]*2"}
    assert voltages(ods([*TABLE, [4, formula | {"value": 8}]]))[-1] == 8
    with pytest.raises(ValueError, match="no saved result"):
        voltages(ods([*TABLE, [4, formula | {"value": 0}]]))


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
