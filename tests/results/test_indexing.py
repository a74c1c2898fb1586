import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bothways as bw
from bothways.results import Estimate, Posterior
from bothways.results.names import labels_of

VALUE, SD = np.array([1.3, -2.7, 4.1]), np.array([0.2, 0.7, 1.9])


def posterior():
    derived = Estimate(kind="posterior", names=["gap"], value=np.array([6.8]), cov=np.eye(1) * 9)
    return Posterior(
        names=["a", "b[0]", "b[1]"],
        value=VALUE,
        cov=np.diag(SD**2),
        marginal=lambda i: stats.norm(VALUE[i], SD[i]),
        labels=labels_of("b", [["age", "body mass"]]),
        derive=lambda: derived,
    )


def test_a_quantity_is_found_by_name_position_or_coordinate():
    estimate = posterior()
    assert estimate["a"].value == 1.3
    assert estimate["b[1]"].sd == estimate["b[body mass]"].sd == pytest.approx(1.9)
    assert_allclose(estimate["b[age]"].interval(0.95), [-4.07197, -1.32803], rtol=1e-5)
    assert estimate["a"].cdf(1.5) == pytest.approx(0.841345)
    assert estimate["gap"].sd == 3
    assert "gap" in estimate
    assert "c" not in estimate


def test_a_whole_variable_keeps_its_shape():
    whole = posterior()["b"]
    assert_allclose(whole.value, [-2.7, 4.1])
    assert whole.interval().shape == (2, 2)
    assert_allclose(whole.cdf([-2.7, 4.1]).diagonal(), 0.5)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(bw.InputError, match=r"a, b\[age\] and b\[body mass\]"):
        posterior()["c"]


def test_coordinates_that_could_be_positions_are_not_used():
    assert labels_of("b", [[1, 2, 3]]) == {}
    assert labels_of("b", [[2020, 2021]]) == {"b[0]": "b[2020]", "b[1]": "b[2021]"}


def test_the_frame_takes_a_level():
    frame = posterior().as_frame(0.95)
    assert list(frame.index) == ["a", "b[age]", "b[body mass]"]
    assert frame.loc["a", "high"] == pytest.approx(1.3 + 1.959964 * 0.2)


@pytest.mark.parametrize(
    "again", [copy.deepcopy, lambda result: pickle.loads(pickle.dumps(result))]
)
def test_a_copy_keeps_its_methods(again):
    copied = again(posterior())
    assert copied.quantile("a", 0.841345) == pytest.approx(1.5)
    assert copied["gap"].value == 6.8
    assert again(bw.analytic.lifetime([1, 2, 3, 6])).mle.interval()[0, 0] == pytest.approx(
        1.89086, abs=1e-4
    )
