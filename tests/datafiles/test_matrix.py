import numpy as np
import pandas as pd
import pytest

from bothways.datafiles import read_matrix

MATRIX = [[4, -0.5], [-0.5, 2.25]]


@pytest.mark.parametrize(
    "text",
    [
        "4 -0.5\n-0.5 2.25\n",
        "# covariance\n4;-0,5\n-0,5;2,25\n",
        "a,b\n4,-0.5\n-0.5,2.25\n",
        "a,4,-0.5\nb,-0.5,2.25\n",
        ",a,b\na,4,-0.5\nb,-0.5,2.25\n",
        "    a     b\na   4  -0.5\nb -0.5 2.25\n",
        ",0,1\n0,4,-0.5\n1,-0.5,2.25\n",
        "0,1\n4,-0.5\n-0.5,2.25\n",
        "t,1.5,2.5\n1.5,4,-0.5\n2.5,-0.5,2.25\n",
        '"","V1","V2"\n"1",4,-0.5\n"2",-0.5,2.25\n',
    ],
)
def test_forms(text):
    assert read_matrix(text.encode()).tolist() == MATRIX


def test_numbers_are_not_taken_for_labels():
    assert read_matrix(b"1 2\n2 5\n").tolist() == [[1, 2], [2, 5]]
    assert read_matrix(b"0.25\n").tolist() == [[0.25]]


def test_frames_and_large_files(tmp_path):
    assert read_matrix(pd.DataFrame(MATRIX)).tolist() == MATRIX
    matrix = np.cov(np.random.default_rng(1).normal(size=(200, 9)))
    np.savetxt(tmp_path / "cov.txt", matrix)
    assert np.array_equal(read_matrix(tmp_path / "cov.txt"), matrix)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4 1\n1 9\n5 5\n", "3 rows and 2 columns"),
        ("4\n1 9\n", "row 1 is shorter"),
        ("4,1\n1,9x\n", 'row 2 of column 2 is "9x"'),
        ("4,1,0\n1,,0\n0,0,1\n", 'row 2 of column 2 is ""'),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_matrix(text.encode())
