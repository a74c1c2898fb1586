"""Text files that people save or type, and what is read from them."""

import io
import subprocess
import sys

import numpy as np
import pytest

from bothways.datafiles import read_table
from bothways.datafiles.text import BATCH

T, U = [0.5, 2.0, 3.25], [-1.5, 4.0, 7.75]
BODY = "0.5,-1.5\n2,4\n3.25,7.75\n"
SPACED = BODY.replace(",", " ")


def select(text, *names):
    return read_table(text.encode()).select(names or ["t", "U"])


SAME = {
    "old Mac line ends": ("t,U\n" + BODY).replace("\n", "\r"),
    "doubled line ends": ("t,U\n" + BODY).replace("\n", "\r\r\n"),
    "double spaced": ("t,U\n" + BODY).replace("\n", "\n\n"),
    "end-of-file byte": "t,U\n" + BODY + "\x1a",
    "Excel's sep line": "sep=;\nt;U\n" + BODY.replace(",", ";"),
    "comma and space": ("t,U\n" + BODY).replace(",", ", "),
    "comma and tab": ("t,U\n" + BODY).replace(",", ",\t"),
    "trailing separators": ("t,U\n" + BODY).replace("\n", ",\n"),
    "trailing separators below the header": "t,U\n" + BODY.replace("\n", ",\n"),
    "margins": ",,,\n,t,U,\n,0.5,-1.5,\n,2,4,\n,3.25,7.75,\n",
    "Markdown": "| t | U |\n|---|--:|\n| 0.5 | -1.5 |\n| 2 | 4 |\n| 3.25 | 7.75 |\n",
    "underlined": "t U\n--- ---\n" + SPACED,
    "aligned with tabs": "t\tU\n0.5\t\t-1.5\n2\t\t4\n3.25\t7.75\n",
    "aligned with tabs throughout": "t\tU\n" + BODY.replace(",", "\t\t"),
    "spaces and decimal commas": "t U\n" + SPACED.replace(".", ","),
    "quoted decimal commas": 't,U\n"0,5","-1,5"\n2,4\n"3,25","7,75"\n',
    "both decimal marks": "t;U\n0,5;-1.5\n2;4\n3.25;7,75\n",
    "other spellings": "t U\n.5 –1.5\n+2. 0.4D+01\n32.5×10^-1 '7.75\n",
    "pandas' index": ",t,U\n0,0.5,-1.5\n1,2,4\n2,3.25,7.75\n",
    "R's write.csv": '"","t","U"\n"1",0.5,-1.5\n"2",2,4\n"3",3.25,7.75\n',
    "R's write.table": '"t" "U"\n"1" 0.5 -1.5\n"2" 2 4\n"3" 3.25 7.75\n',
    "a column called #": "#,t,U\n1,0.5,-1.5\n2,2,4\n3,3.25,7.75\n",
    "a comment mark before a tab": "#\tt\tU\n" + BODY.replace(",", "\t"),
    "NumPy's header with spaces": "# t U\n" + BODY,
    "NumPy's header with commas": "# t,U\n" + SPACED,
    "NumPy's header with comma and space": "# t, U\n" + SPACED,
    "header and units in comments": "% t U\n% s V\n" + SPACED,
    "header in a comment above a remark": "# t U\n# measured on day 2\n" + SPACED,
    "a remark under the header": "t,U\n# slowly,twice\n" + BODY,
    "a row commented out": "t,U\n#0,0\n0.5,-1.5\n// 1,1\n2,4\n3.25,7.75\n#9,9\n",
    "remarks after rows": "t U\n0.5 -1.5 # try 2\n2 4\n3.25 7.75 #last\n",
    "bare units below": "t,U\ns,V\n" + BODY,
    "bare units above": "s,V\nt,U\n" + BODY,
    "units of another kind below": "t,U\nfortnights,furlongs\n" + BODY,
    "a title as wide as the table": "Charging curve\nt U\n" + SPACED,
    "settings above": "".join(f"Setting {c},{i}.5\n" for i, c in enumerate("abcdefghijkl"))
    + "\nt,U\n"
    + BODY,
    "a title with an odd quote": '# "5 disc\nt,U\n' + BODY,
    "prose with an odd quote": 'The "large disc\nt,U,note\n0.5,-1.5,a "b\n2,4,\n3.25,7.75,\n',
    "an indented comment between tabs": "t\tU\n\t# 1\t2\n" + BODY.replace(",", "\t"),
    "a setting below": "t,U\n" + BODY + "\nT=21.5\n",
    "a count below": "t,U\n" + BODY + "3 rows\n",
    "a title with a date": "Measured 2024-03-01 12:00, run 3\nt U\n" + SPACED,
    "a footer": "t,U\n" + BODY + "\nExported on 2024-03-01\n",
    "a footer of words": "t U\n" + SPACED + "End of the data\n",
    "summaries": "t,U\n" + BODY + "\nMean,3.4\nStd. dev.,4.6\nTotal,10.25\n",
    "labels": "name,t,U\nMax,0.5,-1.5\nrun 2,2,4\nS3,3.25,7.75\n",
    "notes with spaces": "t\tU\tnote\n0.5\t-1.5\trun 1\n2\t4\trun 2\n3.25\t7.75\trun 3\n",
    "notes without padding": "t,U,note\n0.5,-1.5\n2,4,again\n3.25,7.75\n",
    "notes in a table of spaces": "t U note\n0.5 -1.5\n2 4 done 2 times\n3.25 7.75\n",
    "notes with separators": 't,U,note\n0.5,-1.5,"a, b"\n2,4,"two\nlines"\n3.25,7.75,5" disc\n',
    "zero bytes after each row": ("t,U\n" + BODY).replace("\n", "\n\0"),
    "zero bytes as padding": "t,U\n" + BODY + "\0" * 20,
    "units in two languages": "t,U\nSekunden,Volt\n" + BODY,
    "a channel's number over its unit": "t,U,2\ns,V,V\n" + BODY.replace("\n", ",1\n"),
    "spaces before quotes": '"t", "U", "n"\n' + BODY.replace("\n", ', "a, b"\n'),
    "junk in an unused column": "t,x,U\n0.5,?!,-1.5\n2,1.5O,4\n3.25,7,7.75\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_forms_of_one_table(text):
    chosen = select(text)
    assert chosen.values["t"].tolist() == T
    assert chosen.values["U"].tolist() == U
    assert chosen.left_out == ()


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("t (s)  U [mV]\n" + SPACED, ("t (s)", "U [mV]")),
        ("t / s  U / V\n" + SPACED, ("t / s", "U / V")),
        ("Fall time    Top speed\n" + SPACED, ("Fall time", "Top speed")),
        ('"fall time" "top speed"\n' + SPACED, ("fall time", "top speed")),
        ('"Time\n(s)","U, mean"\n' + BODY, ("Time (s)", "U, mean")),
        ("m,T\nkg,s\n" + BODY, ("m", "T")),
        ("Pendulum,\nm,T\n" + BODY, ("m", "T")),
        ("Pendulum data\nL T\n" + SPACED, ("L", "T")),
        ("1/T,2theta\n" + BODY, ("1/T", "2theta")),
        ("l1,O2\n" + BODY, ("l1", "O2")),
        ("A260,A280\n" + BODY, ("A260", "A280")),
        ("t,2*x\n" + BODY, ("t", "2*x")),
        ("=t,=U\n" + BODY, ("=t", "=U")),
        ("=x1,=U (V)\n" + BODY, ("=x1", "=U (V)")),
        ("x-axis,1\nsecond,Volt\n" + BODY, ("x-axis", "1")),
        ("X,CH1,Start\nSequence,Volt,-6e-3\n" + BODY, ("X", "CH1", "Start")),
        ("Temperature,21.4\nm,T\n" + BODY, ("m", "T")),
        ("I1,I2\n" + BODY, ("I1", "I2")),
        ("Data: y x\n" + SPACED, ("y", "x")),
        ("Run 3 of the day\n" + SPACED, ("col1", "col2")),
        (BODY, ("col1", "col2")),
    ],
)
def test_headers(text, columns):
    table = read_table(text.encode())
    assert table.columns == columns
    assert table.numeric == columns[:2]
    assert table.select(["col1"]).values["col1"].tolist() == T


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("g\n9,81\n9,79\n", [9.81, 9.79]),
        ("9,81\n9,05\n", [9.81, 9.05]),
        ("fall time (s)\n1.5\n2.5\n", [1.5, 2.5]),
        ("7\n", [7]),
        ('x,y\n"1,234.5",1\n"2,500",2\n12.25,3\n', [1234.5, 2500, 12.25]),
        ("x;y\n1.234,5;1\n2.500;2\n12,25;3\n", [1234.5, 2500, 12.25]),
        ("x;y\n1 234,5;1\n2\u202f500;2\n1'000;3\n", [1234.5, 2500, 1000]),
        ("x;y\n1,500;2,250\n2,125;3,000\n", [1.5, 2.125]),
        ("x\ty\n1,500\t0,25\n2,125\t3\n", [1.5, 2.125]),
        ("x;y\n0.000;0,5\n0,500;1\n1,500;2\n", [0, 0.5, 1.5]),
        ("x\ty\n0\t5\n1\t6\n1.125\t7\n", [0, 1, 1.125]),
        ("x,y\n1,5\n1.250,6\n2,7\n", [1, 1.25, 2]),
        ("x,y\n99.875,5\n100,6\n", [99.875, 100]),
        ("x,y\n750,1\n1.500,2\n12.5,3\n", [750, 1.5, 12.5]),
        ("x,y\n9,81\n9,79\n", [9, 9]),
        ("x\n9007199254740993\n2.2250738585072011e-308\n", [2.0**53, 2.225073858507201e-308]),
    ],
)
def test_numbers(text, expected):
    assert select(text, "col1").values["col1"].tolist() == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("header", ["Länge;Höhe µm", "°;é", "t;dUé"])
def test_encodings(header, encoding):
    table = read_table(f"{header}\n1;–2\n".encode(encoding))
    assert table.columns == tuple(header.split(";"))
    assert table.select(["col2"]).values["col2"].tolist() == [-2]


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "nan", "#N/A", "n/a", "-", '""'])
@pytest.mark.parametrize("row", [2, 3, 5])
def test_rows_with_gaps_are_left_out_and_named(gap, row):
    lines = ["t,U", *BODY.split()]
    lines.insert(row - 1, f"{gap},9")
    chosen = select("\n".join(lines))
    assert chosen.values["U"].tolist() == U
    assert chosen.left_out == (row,)
    assert chosen.kept.tolist() == [i != row for i in range(2, 6)]
    assert f'Left out row {row}, where column "t" has no value.' in chosen.notes


def test_rows_keep_the_numbers_they_have_in_the_file():
    chosen = select('Title\n\nt,U,note\n(s),(V),\n1,2,"a\nb"\n# no\n\n3,0,\nMean,1,\n')
    assert chosen.rows.tolist() == [5, 9]
    notes = " ".join(chosen.notes)
    for part in ["2 rows", "row 1 above", "row 4 as units", "row 7 as", "blank row 8", "10 below"]:
        assert part in notes
    with pytest.raises(ValueError, match=r'^sigma must be positive, but row 9 of column "U" is 0$'):
        chosen.require("U", chosen.values["U"] > 0, "sigma must be positive")


def test_names_match_loosely_unless_that_is_ambiguous():
    table = read_table(" t ,T,Volt,x,x,µ\n1,2,3,4,5,6\n".encode())
    asked = ["t", "T", " vOLT ", "COL3", "col5", "μ", "col7", "col0", "y"]
    found = ["t", "T", "Volt", "Volt", "col5", "µ", None, None, None]
    assert [table.find(name) for name in asked] == found
    assert table.select(["volt", "col3"]).labels == {"volt": "Volt", "col3": "Volt"}
    with pytest.raises(ValueError, match=r"ambiguous.*col4.*col5"):
        table.find("x")
    with pytest.raises(ValueError, match='no column "y"; its columns are "t", "T", "Volt"'):
        table.select(["y"])


@pytest.mark.parametrize(
    ("above", "units"),
    [
        ("t,U\n(s),[mV]\n", ("s", "mV")),
        ("(in s),(in V)\nt,U\n", ("s", "V")),
        ("t,U\nsecond,Volt\n", ("second", "Volt")),
        ("t (ms),U / kV\n", ("ms", "kV")),
        ("t in s,a [m/s²]\n", ("s", "m/s²")),
        ("1/T,v/(m/s)\n", ("", "m/s")),
        ("t,U\n", ("", "")),
        ("t,U\nms,\n", ("ms", "")),
        ("t,U\nafter lunch,\n", ("", "")),
        ("t (s),U\n---,---\n", ("s", "")),
    ],
)
def test_units_are_kept(above, units):
    table = read_table((above + BODY).encode())
    assert table.units == tuple(table.select(["col1", "col2"]).units.values()) == units


@pytest.mark.parametrize(
    ("above", "row", "columns"),
    [
        ("nm,400\n", 1, ("nm", "400")),
        ("Spectra\n\n400,500\n", 3, ("400", "500")),
        ("t,U\nfortnights,furlongs\n", 1, ("t", "U")),
        ("a,b\n1,2\n3,4\n\nt,U\n", 5, ("t", "U")),
        ("setting,1\n" * 3000 + "t,U\n", 3001, ("t", "U")),
        ("# t,U\n", 0, ("col1", "col2")),
    ],
    ids=["numbers", "only numbers", "odd units", "second table", "far down", "none"],
)
def test_a_header_row_that_is_given(above, row, columns):
    table = read_table((above + BODY).encode(), header_row=row)
    assert table.columns == columns
    chosen = table.select(columns)
    assert [values.tolist() for values in chosen.values.values()] == [T, U]
    assert chosen.rows[0] == above.count("\n") + 1


def test_a_lone_word_that_becomes_the_name_is_pointed_out():
    notes = " ".join(select("nine\n9.81\n9.79\n", "col1").notes)
    assert """Took row 1, "nine", as the column's name""" in notes
    with pytest.raises(ValueError, match='row 1 of column "col1" is "nine"'):
        read_table(b"nine\n9.81\n9.79\n", header_row=0).select(["col1"])
    given = read_table(b"pH 7.4\n9.81\n9.79\n", header_row=1).select(["pH 7.4"])
    assert len(given.notes) == 1


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(("t,U\n" + BODY).encode())))
    table = read_table("-")
    assert table.name == "standard input"
    assert table.select(["U"]).values["U"].tolist() == U


def test_rows_far_below_the_head_are_read_with_the_same_care():
    x = np.random.default_rng(3).normal(size=6000)
    lines = ["t,U", *(f"{i},{value}" for i, value in enumerate(x))]
    assert np.array_equal(select("\n".join(lines)).values["U"], x)
    for row, cause in [("1,2x", "not a number"), ("1,2,3", "3 cells"), ('1,"1,500"', "1500")]:
        with pytest.raises(ValueError, match=f"row 5001 .*{cause}"):
            select("\n".join([*lines[:5000], row, *lines[5000:]]))


def test_rows_of_unequal_length_keep_their_order_from_batch_to_batch():
    count = BATCH + 7
    notes = ["", ",ok", ",a,,"]
    chosen = select("t,U,note\n" + "".join(f"{i},0.5{notes[i % 3]}\n" for i in range(count)))
    assert np.array_equal(chosen.values["t"], np.arange(count))
    assert np.array_equal(chosen.rows, np.arange(count) + 2)


def test_text_needs_no_workbook_library():
    code = (
        "import sys; from bothways.datafiles import read_table;"
        "read_table(b't;U\\n2024-03-01;1,5\\n2024-03-02;').select('tU');"
        "assert not {'python_calamine', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
