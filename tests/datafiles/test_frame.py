import numpy as np
import pandas as pd
import pytest

from bothways.datafiles import read_table


def test_columns_of_every_type():
    x = np.random.default_rng(5).normal(size=3) * [1e-19, 1, 1e19]
    frame = pd.DataFrame(
        {
            "x": x,
            "whole": pd.array([1, None, 3], dtype="Int64"),
            "round": [1.125, np.nan, 750],
            "text": ["1,5", None, "2,25"],
            "mixed": [1.125, None, "2"],
            "day": pd.to_datetime(["2024-02-28", None, "2024-03-01"]),
            "zoned": pd.to_datetime(["2024-03-01 12:00", None, "2024-03-01 12:01"], utc=True),
            "span": pd.to_timedelta([1, None, 2], unit="min"),
            "who": ["a", "b", "c"],
        },
        index=[10, 20, 30],
    )
    table = read_table(frame)
    assert table.numeric == table.columns[:-1]
    chosen = table.select(table.numeric)
    assert [values.tolist() for values in chosen.values.values()] == [
        [x[0], x[2]],
        [1, 3],
        [1.125, 750],
        [1.5, 2.25],
        [1.125, 2],
        [0, 2],
        [0, 60],
        [60, 120],
    ]
    assert chosen.left_out == (2,)


def test_labels_that_are_not_text():
    assert read_table(pd.DataFrame(np.ones((2, 2)))).columns == ("col1", "col2")
    assert read_table(pd.DataFrame({"t": [1], 400: [2]})).columns == ("t", "400")


@pytest.mark.parametrize("spoilt", [np.inf, "two", 2j])
def test_refusals(spoilt):
    with pytest.raises(ValueError, match=r'row \d of column "y"'):
        read_table(pd.DataFrame({"y": [1.0, spoilt]})).select(["y"])
