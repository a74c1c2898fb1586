"""Tables written in mixed forms read back exactly; spoilt ones and junk fail clearly."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bothways.datafiles import read_matrix, read_table

NAMES = ["t", "U", "dU", "Höhe", "x1", "1/T", "m"]
NUMBERS = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(-2000, 2000).map(float),
    st.integers(-9999, 9999).map(lambda k: k / 1000),
)


def spelled(number, style, comma, minus):
    text = {"short": repr(number).removesuffix(".0"), "exponent": f"{number:.17E}"}[style]
    if len(text.partition(".")[2]) == 3 and "e" not in text.lower():
        text += "0"  # 1.500 and 1,500 have tests of their own
    return text.replace(".", "," if comma else ".").replace("-", minus)


@st.composite
def files(draw, spoil=False):
    """The bytes, each column's numbers, and the row numbers."""

    def pick(*options):
        return draw(st.sampled_from(options))

    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True))
    row = st.lists(NUMBERS, min_size=len(names), max_size=len(names))
    table = draw(st.lists(row, min_size=3, max_size=8))
    separator, quote = pick(",", ", ", ";", " ; ", "\t", " ", "   ", "|"), pick("", "", '"')
    comma = pick(False, True) and ("," not in separator or bool(quote))
    style, minus = pick("short", "exponent"), pick("-", "−")
    cells = [[spelled(number, style, comma, minus) for number in row] for row in table]
    spoilt = None
    if spoil:
        spoilt, place = pick(0, 1, len(table) - 1), pick(*range(len(names)))
        cell = cells[spoilt][place]
        cells[spoilt][place] = pick(cell + "x", "O" + cell, cell + "..", "oops")

    def line(cells):
        return separator.join(quote + cell + quote for cell in cells)

    lines = list(pick([], ["Versuch 3, Gruppe B"], ["# by A. N.; 21,5 °C", "#"], ["Title", ""]))
    header, units = pick("plain", "comment", "none"), line(["(mV)"] * len(names))
    if header == "none":
        lines = [text for text in lines if text.startswith("#")]
        names = [f"col{i + 1}" for i in range(len(names))]
    else:
        named = line(names) if header == "plain" else "# " + separator.join(names)
        lines += pick([named], [named, units], [units, named], [named, ""])
    rows = []
    for row in cells:
        lines += pick([], [], [], [""], ["# checked"])
        lines.append(line(row))
        rows.append(len(lines))
    lines += pick([], [""], ["", "End of file"])
    encoding = pick("utf-8", "utf-8-sig", "utf-16", *["cp1252"] * (minus == "-"))
    content = pick("\n", "\r\n", "\r").join(lines).encode(encoding)
    columns = dict(zip(names, map(list, zip(*table, strict=True)), strict=True))
    return content, columns, rows[spoilt] if spoil else rows


@settings(max_examples=150)
@given(files())
def test_mixed_forms_read_back_exactly(file):
    content, columns, rows = file
    chosen = read_table(content).select(columns)
    assert {name: values.tolist() for name, values in chosen.values.items()} == columns
    assert chosen.rows.tolist() == rows


@settings(max_examples=100)
@given(files(spoil=True))
def test_a_typo_in_any_row_is_refused_there(file):
    content, columns, row = file
    with pytest.raises(ValueError, match=rf"row {row}\b"):
        read_table(content).select(columns)


PIECES = [*'0123456789,,;;\t \n\n\n."#-|%:', "t", "U", "NA", "Mean", "2024-03-01", "e9", "\u00a0"]


@settings(max_examples=200)
@given(st.binary() | st.lists(st.sampled_from(PIECES), min_size=5).map("".join).map(str.encode))
def test_junk_gives_a_table_or_a_clear_error(content):
    def first_column():
        return read_table(content).select(["col1"]).values["col1"]

    for read in (first_column, lambda: read_matrix(content)):
        try:
            numbers = read()
        except ValueError as error:
            message = str(error)
        else:
            assert numbers.size
            assert (abs(numbers) < float("inf")).all()
            continue
        assert message.isprintable()
        assert any(start in message for start in ("it ", "row ", "column", "square")), message
