import pytest

from bothways.datafiles import read_table


def times(cells, separator=";"):
    lines = [f"t{separator}U", *(f"{cell}{separator}{i}" for i, cell in enumerate(cells))]
    return read_table("\n".join(lines).encode()).select(["t", "U"])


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
