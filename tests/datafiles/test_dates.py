import pytest

from bothways.datafiles import read_table


def times(cells, separator=";", **options):
    lines = [f"t{separator}U", *(f"{cell}{separator}{i}" for i, cell in enumerate(cells))]
    return read_table("\n".join(lines).encode(), **options).select(["t", "U"])


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    ("cells", "values", "axis"),
    [
        (["2024-03-01", "2024-02-28"], [2, 0], "days since 2024-02-28"),
        (["28.02.2024", "1.3.2024"], [0, 2], "days since 2024-02-28"),
        (["1659/1/1", "1660/01/01"], [0, 365], "days since 1659-01-01"),
        (
            ["2024-03-01 23:59", "2024-03-02 00:00:01.25"],
            [0, 61.25],
            "seconds since 2024-03-01 23:59:00",
        ),
        (
            ["2024-03-31T01:30:00+01:00", "2024-03-31T03:30:00+0200", "2024-03-31T02:00:00Z"],
            [0, 3600, 5400],
            "seconds since 2024-03-31 00:30:00 UTC",
        ),
        (
            ["2024-03-01T00:00:00.000000000", "2024-03-01T00:00:00.123456789"],
            [0, 0.123456789],
            "seconds since 2024-03-01 00:00:00",
        ),
        (["12/03/2025", "13/03/2025"], [0, 1], "days since 2025-03-12"),
        (["03/12/25", "03/13/25"], [0, 1], "days since 2025-03-12"),
        (["28-02-25", "01-03-25"], [0, 1], "days since 2025-02-28"),
        (["9 Mar 2025", "1 April 2025"], [0, 23], "days since 2025-03-09"),
        (["30-SEP-25", "02-OCT-25"], [0, 2], "days since 2025-09-30"),
        (["Sept 30 2025", "Oct. 2 2025"], [0, 2], "days since 2025-09-30"),
        (
            ["6/21/25 11:59:00 PM", "6/22/25 12:01 AM", "6/22/25 12:01:00 pm"],
            [0, 120, 43320],
            "seconds since 2025-06-21 23:59:00",
        ),
        (["11:30 AM", "1:30 PM"], [0, 7200], "seconds since 11:30:00"),
        (["9:59:30", "10:00:00"], [0, 30], "seconds since 09:59:30"),
    ],
)
def test_times_count_from_the_earliest(cells, values, axis, separator):
    chosen = times(cells, separator)
    assert chosen.values["t"].tolist() == values
    assert str(chosen.origins["t"]) == axis
    assert f'Counted column "t" in {axis}.' in chosen.notes
    assert [chosen.position("t", cell) for cell in cells] == values


def test_date_and_time_in_columns_of_their_own():
    table = read_table(b"day time U\n2024-03-01 12:00:00 1\n2024-03-01 12:01:00 2\n")
    assert table.select(["time"]).values["time"].tolist() == [0, 60]


def test_positions():
    chosen = times(["2024-03-01", "2024-03-02"])
    assert chosen.position("t", "2024-02-29T12:00") == -0.5
    assert chosen.position("t", "7.5") == chosen.position("U", 7.5) == 7.5
    for name, text in [("t", "soon"), ("t", "2024-02-30"), ("U", "2024-03-01"), ("U", "nan")]:
        with pytest.raises(ValueError, match=text):
            chosen.position(name, text)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "02/02/2024"], "row 2 .*YYYY-MM-DD"),
        (["01/02/2024", "02/02/2024"], '--date-format "%d/%m/%Y" or "%m/%d/%Y"'),
        (["1/2/24 1:05:00 PM", "2/2/24 1:05:00 PM"], 'format "%d/%m/%y %I:%M:%S %p" or'),
        (["25-03-09", "25-03-10"], "row 2 .*2009-03-25 or 2025-03-09"),
        (["13/03/2025", "14/03/2025", "03/15/2025"], "row 4 .*not a real date"),
        (["12:59:00", "1:00:00"], "row 3 .*next day"),
        (["2025-03", "2025-04"], "row 2 .*--date-format"),
        (["2023-02-27", "2023-02-28", "2023-02-29", "2023-03-01"], "row 4 .*not a real date"),
        (["2024-03-01T10:00Z", "2024-03-01T11:00"], "row 3 .*time zone"),
        (["2024-03-01", "2024-03-02", "17"], "row 4 .*date"),
        (["23:59:00", "00:01:00"], "row 3 .*next day"),
        (["1:30", "1:45"], "row 2 .*hours and minutes or minutes and seconds"),
    ],
)
def test_refusals(cells, cause):
    with pytest.raises(ValueError, match=cause):
        times(cells)


@pytest.mark.parametrize(
    ("cells", "date_format", "values", "axis"),
    [
        (["01/02/2024", "02/02/2024"], "%d/%m/%Y", [0, 1], "days since 2024-02-01"),
        (["01/02/2024", "02/02/2024"], "%m/%d/%Y", [0, 31], "days since 2024-01-02"),
        (["20240228", "20240301"], "%Y%m%d", [0, 2], "days since 2024-02-28"),
        (["Feb 2024", "Mar 2024"], "%b %Y", [0, 29], "days since 2024-02-01"),
        (["1:30", "1:45"], "%H:%M", [0, 900], "seconds since 01:30:00"),
        (["1:30.5", "2:45.0"], "%M:%S.%f", [0, 74.5], "seconds since 00:01:30.5"),
    ],
)
def test_a_format_that_is_given(cells, date_format, values, axis):
    chosen = times(cells, date_format=date_format)
    assert chosen.values["t"].tolist() == values
    assert chosen.values["U"].tolist() == [0, 1]
    assert str(chosen.origins["t"]) == axis
    assert chosen.origins["t"].position(cells[1]) == values[1]


@pytest.mark.parametrize(
    ("cells", "date_format", "cause"),
    [
        (["01/02/2024", "02/02/2024", "02/13/2024"], "%d/%m/%Y", "row 4 .*does not fit"),
        (["2024-02-01", "2024-02-02"], "%d/%m/%Y", 'fits no column in use: row 2 of column "t"'),
        (["1.5", "2.5"], "%H.%M", "fits no column"),
        (["59:30", "00:30"], "%M:%S", "row 3 .*next hour"),
        (["31/12", "01/01"], "%d/%m", "needs a year"),
        (["01/02/2024 10:00"], "%d/%m/%Y", "fits no column"),
        (["01/02/2024"], "%d/%M/%Y", "needs its month"),
        (["2024-02"], "%Y-%M", "%m is the month"),
        (["1:30 PM"], "%H:%M %p", "is %I"),
        (["01/02/2024"], "DD/MM/YYYY", "must be like"),
        (["01/02/2024"], "%d/%m/%m/%Y", "must be like"),
    ],
)
def test_a_format_that_does_not_serve(cells, date_format, cause):
    with pytest.raises(ValueError, match=cause):
        times(cells, date_format=date_format)


def test_a_position_is_read_in_the_columns_own_order():
    chosen = times(["12/03/2025", "13/03/2025"])
    assert chosen.position("t", "01/04/2025") == chosen.position("t", "2025-04-01") == 20
