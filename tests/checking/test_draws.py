import numpy as np
import pytest
import xarray as xr

from bothways.checking import check
from bothways.diagnostics.draws import read_draws

MATRIX = np.arange(4 * 10 * 6).reshape(4, 10, 2, 3)


def test_elements_are_taken_in_the_order_asked():
    read = read_draws({"w": MATRIX, "s": MATRIX[..., 0, 0].tolist()}, ["w[1, 0]", "s", "w[0, 2]"])
    assert read.names == ["w[1, 0]", "s", "w[0, 2]"]
    assert read.points[1].tolist() == [9, 6, 8]


def test_a_tree_gives_its_free_variables_whatever_the_order_of_its_dims():
    group = xr.Dataset(
        {
            "w": (("chain", "draw", "i", "j"), MATRIX),
            "derived": (("chain", "draw"), np.ones((4, 10))),
        },
        attrs={"free_variables": '["w"]'},
    ).transpose("i", "draw", "j", "chain")
    read = read_draws(xr.DataTree.from_dict({"posterior": group}))
    assert read.names[:2] == ["w[0, 0]", "w[0, 1]"]
    assert np.array_equal(read.points, MATRIX.reshape(40, 6))
    assert len(read_draws(xr.DataTree.from_dict({"posterior": group}).posterior).names) == 6


def test_extra_variables_are_ignored(line):
    assert check(line.chains(seed=1) | {"other": "anything"}, line).verdict == "agree"


@pytest.mark.parametrize(
    ("draws", "cause"),
    [
        (np.ones((4, 10, 2)), "must be a DataTree"),
        (None, "must be a DataTree"),
        ({"b": np.ones((4, 10))}, "no variable 'a'; it has b"),
        ({"a": np.ones(10)}, r"shape \(chain, draw"),
        ({"a": np.ones((4, 0, 2))}, "not be empty"),
        ({"a": np.ones((4000, 2))}, r"does not match the parameters a\[0\] to a\[1\]"),
        ({"a": np.ones((4, 10, 3))}, "does not match"),
        ({"a": [[1, 2], [3]]}, "rectangular"),
        ({"a": np.ones((4, 10, 2)) * 1j}, "real numbers"),
        ({"a[0]": np.ones((4, 10)), "a[1]": np.ones((4, 11))}, "the same"),
    ],
)
def test_bad_draws_are_refused(line, draws, cause):
    with pytest.raises(ValueError, match=cause):
        check(draws, line)
