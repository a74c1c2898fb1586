"""What is ambiguous, malformed or too large is refused in one line that says where and why."""

import io
import sys

import pytest

from bothways.datafiles import limits, read_table

BODY = "0.5,-1.5\n2,4\n3.25,7.75\n"

REFUSED = {
    "typo in the first row": ("t,U\nO.1,2\n" + BODY, 'row 2 of column "t" is "O.1"'),
    "two typos in the first row": ("t,U\nO.1,2.O\n" + BODY, 'row 2 of column "t"'),
    "a garbled first row": ("t,U\nO,-0.4l2-\n" + BODY, 'row 2 of column "t"'),
    "a shifted first row": ("\tx\t-0.4\n1\t2\n3\t4\n", 'row 1 .* is "x"'),
    "a garbled last row": ("t,U\n" + BODY + "2l0.l02\n", 'row 5 of column "t"'),
    "one column, garbled first": ("t\n0/\n2\n3\n", 'row 2 of column "t"'),
    "open quote at the end": ('t\n1\n2\n"', "row 4 opens a quote"),
    "units in the first row": ("t,U\n1 s,2 V\n" + BODY, "row 2 .*unit belongs in the header"),
    "longer units in the first row": ("t,U\n1 sec,2 m/s\n" + BODY, 'row 2 of column "t"'),
    "typo in the first row, no header": ("l,2\n" + BODY, 'row 1 of column "col1"'),
    "two typos, no header": ("O.1,2.O\n" + BODY, 'row 1 of column "col1"'),
    "typo in the last row": ("t,U\n" + BODY + "4,S.1\n", 'row 5 of column "U"'),
    "two typos in the last row": ("t,U\n" + BODY + "4.O,S.1\n", 'row 5 of column "t"'),
    "words in the last row": ("t,U\n" + BODY + "over,load\n", 'row 5 of column "t"'),
    "words between rows": ("t,U\n1,1\nchanged range\n" + BODY, 'row 3 of column "t"'),
    "wrong separator in the first row": ("t,U\n1;2\n" + BODY, 'row 2 of column "t"'),
    "wrong separator, no header": ("0.1;0.2\n" + BODY, 'row 1 of column "col1"'),
    "space for a comma in the first row": ("t,U\n10 200.5e3\n" + BODY, "row 2 "),
    "space for a comma in the last row": ("t,U\n" + BODY + "4 5.125\n", 'row 5 of column "t"'),
    "commas in the last row of spaces": ("t U\n1 2\n3 4\n5,6,7\n", 'row 4 of column "t"'),
    "typo beside a gap": ("t,U\n1x,\n" + BODY, 'row 2 of column "t"'),
    "one column, typo first": ("t\nl.5\n2\n3\n", 'row 2 of column "t"'),
    "one column, letters for digits": ("lO\n11\n12\n", 'row 1 of column "col1" is "lO"'),
    "one column, a word with the number": ("about 9.8\n9.7\n9.9\n", "row 1 .*--header-row 1"),
    "formulas in the first row": ("t,U\n=1/4,=A2*2\n" + BODY, "row 2 .*formula"),
    "zero bytes over digits": ("t,U\n1,2\n\0\0\0003,4\n", "row 3 .*zero byte"),
    "one column, typo last": ("t\n2\n3\nl\n", 'row 4 of column "t"'),
    "long row": ("t,U\n" + BODY + "4,5,5\n", "row 5 .* 3 cells, but the header has 2"),
    "long first row": ("t,U\n4,5,5\n" + BODY, "row 2 .* 3 cells"),
    "long row, no header": ("1 2 3\n1 2\n3 4\n", "row 1 .* 3 cells"),
    "number pushed into a column of notes": ("t,U,n\n1,2,\n3,4,\n1,5,7,\n", "row 4 .* 4 cells"),
    "short row": ("t U dU\n1 2 0.1\n2 0.1\n3 4 0.1\n", "row 3 has fewer cells"),
    "short rows mostly": ("t U dU\n1 2 0.1\n2 0.1\n3 0.1\n4 0.1\n", "row 3 has fewer cells"),
    "decimal commas and commas": ("t,U\n1,5,2,5\n2,5,3,5\n", "row 2 .*semicolons"),
    "the same, no header": ("1,5,-0,25\n2,5,3,05\n", "row 1 .*semicolons"),
    "two tables": ("t,U\n" + BODY + "\nt,U\n" + BODY, "second table .* row 6"),
    "two tables, no gap": ("t,U\n1,2\nt,U\n" + BODY * 2, "second table .* row 3"),
    "a wider second table": ("t,U\n1,2\n3,4\n\na,b,c\n1,2,3\n4,5,6\n", "second .*row 6.*row 2"),
    "a small wider table": ("t,U\n" + BODY + "\na,b,c\n1,2,3\n", "second table .* row 6"),
    "a first table with labels": (
        "t,U,who\n1,2,me\n3,4,you\n\nt,U,dU\n1,2,3\n4,5,6\n7,8,9\n",
        "second table",
    ),
    "a second table under a comment": ("# t U\n1 2\n3 4\n\n# t U\n1 3\n3 5\n", "second table"),
    "a labelled summary": ("name,t,U\na,1,2\nb,3,4\nMean,2,3\n", 'row 4 is labelled "Mean"'),
    "a result below": ("t,U\n" + BODY + "\nslope,3.4\n", 'row 6 of column "t" is "slope"'),
    "point or thousands": ("t;U\n750;0,5\n1.500;1\n", "row 3 .*1.5 or 1500"),
    "the same, no comma in sight": ("t;U\n750;5\n1.500;1\n", "row 3 .*1.5 or 1500"),
    "comma or thousands": ("t\tU\n750\t5\n1,500\t1\n", "row 3 .*1.5 or 1500"),
    "the same, among points": ('t,U\n750,0.5\n"1,500",1\n', "row 3 .*1.5 or 1500"),
    "two points": ("t,U\n" + BODY + "1.234.567,1\n", 'row 5 of column "t"'),
    "infinity": ("t,U\n" + BODY + "4,inf\n", 'row 5 of column "U" is "inf"'),
    "overflow": ("t,U\n" + BODY + "4,1e999\n", "row 5 .*too large"),
    "a spreadsheet's error": ("t,U\n#DIV/0!,1\n" + BODY, 'row 2 of column "t" is "#DIV/0!"'),
    "value and error in one cell": ("t,U\n1,2 ± 0.1\n2,3 ± 0.1\n", "row 2 .*column of its own"),
    "open quote": ('t,U,n\n1,2,"a\n3,4,b\n5,6,c\n', "row 2 opens a quote"),
    "open quote in the header": ('t,U,"n\n1,2,"a"\n3,4,"b"\n5,6,"c"\n', "row 1 opens a quote"),
    "full-width digits": ("t,U\n" + BODY + "4,５\n", "row 5 .*ordinary digits"),
    "ditto marks": ('t,U,n\n1,2,a\n3,4,"\n5,6,"\n', "row 3 opens a quote"),
    "empty column": ("t,U\n1,\n2,\n", 'column "U" has no values'),
    "no complete row": ("t,U\n1,\n,2\n", "no row has a value in each"),
    "empty": (" \n", "is empty"),
    "prose": ("Dear all,\nno data today.\n", "no rows of data"),
    "zero bytes": ("t,U\n1,2\n3,\x004\n", "row 3 .*zero byte"),
    "control codes": ("t,U\n1,2\n3,\x1b[2J\n", r"\\x1b\[2J"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_refusals(text, cause):
    def read():
        table = read_table(text.encode())
        table.select([f"col{i + 1}" for i in range(min(2, len(table.columns)))])

    with pytest.raises(ValueError, match=cause) as refusal:
        read()
    assert str(refusal.value).isprintable()


def test_a_header_of_numbers_is_not_data_in_the_other_columns_either():
    with pytest.raises(ValueError, match='row 1 of column "col1" is "nm"'):
        read_table(b"nm,400,500\n1,2,3\n4,5,6\n").select(["col2", "col3"])


@pytest.mark.parametrize("other", ["3", "0.25"])
@pytest.mark.parametrize("separator", ["\t", ",", ";", " ", "|"])
@pytest.mark.parametrize(
    "cells",
    ["500 990 1.510 2.005", "10 100 1.000 100.000", "0 500 120.000", "-20 -50 -1.200"],
)
def test_whole_numbers_that_run_into_thousands(cells, separator, other):
    text = "".join(f"{cell}{separator}{other}\n" for cell in cells.split())
    with pytest.raises(ValueError, match=r'row 3 of column "col1" .* could be'):
        read_table(text.encode()).select(["col1", "col2"])


def test_thousands_among_decimal_commas():
    with pytest.raises(ValueError, match=r"row 4 .* 1\.51 or 1510"):
        read_table(b"x;y\n500;1\n990;2\n1,510;3\n").select(["x"])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("9,81\n9,79\n", ["col1"]),
        ("# g\n-9,81\n-9,79\n", ["col1"]),
        ("g, m/s2\n9,81\n9,79\n", ["col1"]),
        ("9,81,\n9,79,\n", ["col1"]),
        ("−9,81e-3\n+9,79e-3\n", ["col1"]),
        ("1,234.5\n2,345.5\n", ["col1"]),
        ("a,9,81\nb,9,79\n", ["col2"]),
        ("1,5,2,25\n2,5,4,75\n", ["col1", "col2"]),
    ],
)
def test_halves_of_numbers_are_not_taken_for_columns(text, names):
    with pytest.raises(ValueError, match=r"row \d of column .* one number or two"):
        read_table(text.encode()).select(names)


def test_a_word_under_a_lone_name_is_not_passed_over():
    with pytest.raises(ValueError, match='no column "g"; its columns are "nine"'):
        read_table(b"g\nnine\n9.81\n9.79\n").select(["g"])


def test_pairs_of_whole_numbers_are_read_when_the_second_is_asked_for():
    assert read_table(b"1,23\n2,25\n").select(["col2"]).values["col2"].tolist() == [23, 25]


@pytest.mark.parametrize(
    ("row", "cause"), [(9, "header in row 9"), (-1, "at least 0"), (0, 'row 1 .* is "t"')]
)
def test_a_wrong_header_row(row, cause):
    with pytest.raises(ValueError, match=cause):
        read_table(("t,U\n" + BODY).encode(), header_row=row).select(["col2"])


def test_a_given_header_does_not_name_a_later_table():
    content = b"t,U\n1,2\n\na,b,c\n1,2,3\n4,5,6\n"
    with pytest.raises(ValueError, match="second table seems to start at row 4"):
        read_table(content, header_row=1)


def test_an_open_quote_in_a_large_file():
    with pytest.raises(ValueError, match="row 3 opens a quote"):
        read_table(b't,U,n\n1,2,a\n3,4,"b\n' + b"5.5,6.5,c\n" * 400_000)


def test_sources_that_cannot_be_read(tmp_path):
    for source, cause in [
        (tmp_path / "absent.csv", "absent.csv: No such file"),
        (tmp_path, "cannot read"),
        (b"\xd0\xcf\x11\xe0 and so on", "damaged, has a password"),
        (b"PK\x03\x04 and so on", "damaged"),
        ([1, 2], "not list"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read_table(source)
    with pytest.raises(ValueError, match="not a workbook"):
        read_table(BODY.encode(), sheet="Data")


@pytest.mark.parametrize(
    ("what", "size"), [("bytes", 23), ("rows", 3), ("columns", 2), ("cells", 6)]
)
def test_limits_hold_exactly(what, size, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, what, size)
    assert read_table(BODY.encode()).select(["col1"]).n == 3
    monkeypatch.setitem(limits.LIMITS, what, size - 1)
    with pytest.raises(ValueError, match=f"limit of {size - 1} {what}"):
        read_table(BODY.encode())


def test_the_real_limits(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.LIMITS["bytes"] + 1)
    with pytest.raises(ValueError, match="250,000,000 bytes"):
        read_table(tmp_path / "huge.csv")
    for content, cause in [
        (b"1\n" * 5_000_001, "5,000,000 rows"),
        (b"1," * 6_000, "5,000 columns"),
        (b"1" * 300_000, "200,000 characters"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read_table(content)


def test_standard_input_is_not_read_past_the_limit(monkeypatch):
    stream = io.BytesIO(b"1,2\n" * 1000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    monkeypatch.setitem(limits.LIMITS, "bytes", 100)
    with pytest.raises(ValueError, match=r"standard input: .* 100 bytes"):
        read_table("-")
    assert stream.tell() == 101
