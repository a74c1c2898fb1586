import numpy as np
import pandas as pd
import pytest

import bothways as bw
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


Y = np.array([1.25, 4.5, 7.75])
COV = np.array([[0.25, 0.125, 0.0], [0.125, 4.0, 0.5], [0.0, 0.5, 9.0]])
WEIGHTS = np.linalg.solve(COV, np.ones(3))
MEAN = WEIGHTS @ Y / WEIGHTS.sum()


def labelled(labels, rows=(2, 0, 1), columns=(2, 0, 1)):
    return pd.DataFrame(COV, labels, labels).iloc[list(rows), list(columns)]


def mean(data, cov):
    cov = cov.encode() if isinstance(cov, str) else cov
    data = data.encode() if isinstance(data, str) else data
    return bw.fit("gaussian", data, y="y", cov=cov, exact_only=True).least_squares.value[0]


def data_with(labels):
    return pd.DataFrame({"run": labels, "y": Y}).to_csv(index=False)


@pytest.mark.parametrize("labels", [["a", "b", "c"], [10, 20, 30], [0.5, 1.5, 2.5], [1, 2, 3]])
@pytest.mark.parametrize(
    "write",
    [
        lambda labels: labelled(labels),
        lambda labels: labelled(labels).to_csv(),
        lambda labels: labelled(labels).to_csv(index_label="run", sep="\t"),
        lambda labels: labelled(labels).to_string(),
        lambda labels: labelled(labels, columns=(1, 2, 0)).to_csv(),
    ],
    ids=["frame", "csv", "named corner", "spaces", "columns in another order"],
)
def test_a_covariance_is_matched_by_label(labels, write):
    assert mean(data_with(labels), write(labels)) == pytest.approx(MEAN)


def test_labels_on_one_side_in_an_index_and_beside_a_gap():
    cov = labelled(list("abc"))
    for one_side in (cov.to_csv(index=False), cov.to_csv(header=False)):
        assert mean(data_with(list("ABC")), one_side) == pytest.approx(MEAN)
    assert mean(pd.DataFrame({"y": Y}, list("abc")), cov) == pytest.approx(MEAN)
    assert mean(data_with(list("abc")) + "d,\n", cov) == pytest.approx(MEAN)
    weights = np.linalg.solve(COV[:2, :2], np.ones(2))
    assert mean("run,y\na,1.25\nb,4.5\n", cov) == pytest.approx(weights @ Y[:2] / weights.sum())


@pytest.mark.parametrize("labels", [["V1", "V2", "V3"], [0, 1, 2]])
def test_labels_that_the_data_lack_go_by_position(labels):
    cov = pd.DataFrame(COV, labels, labels).to_csv()
    assert mean(data_with(list("abc")), cov) == pytest.approx(MEAN)


@pytest.mark.parametrize(
    ("data", "cov", "cause"),
    [
        (list("abd"), labelled(list("abc")), 'lack "d" of column "run"'),
        (list("aab"), labelled(list("abc")), "cannot tell apart"),
        ([3, 1, 2], labelled([2, 3, 1]), 'column "run" or the rows\' positions'),
        (list("abc"), labelled([0, 1, 2]), "out of order"),
    ],
)
def test_labels_that_do_not_match_are_refused(data, cov, cause):
    with pytest.raises(bw.InputError, match=cause):
        mean(data_with(data), cov.to_csv())
