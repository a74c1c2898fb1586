import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from bothways.analytic import combine

COV = np.array([[0.25, 0.44, 0.1], [0.44, 1.21, 0.3], [0.1, 0.3, 0.7]])
VALUES = np.array([10.3, 11.1, 9.8])


def test_a_common_scale_error_scales_the_prediction_and_not_the_readings():
    values, own = np.array([9.5, 10.5]), 0.25 * np.eye(2)
    first = combine(values, own).mle.value[0]
    right = combine(values, own + (0.2 * first) ** 2).mle
    assert_allclose([right.value[0], right.sd[0]], [10, 2.031], atol=5e-4)
    wrong = combine(values, own + 0.2**2 * np.outer(values, values))
    assert_allclose(wrong.mle.value, 9.259, atol=5e-4)
    assert "negative weight" in repr(wrong.details())


@pytest.mark.parametrize("unit", [1, 1e-19, 1e19])
def test_against_mpmath(unit):
    solved = np.array(mpmath.lu_solve(mpmath.matrix(COV), mpmath.ones(3, 1)), dtype=float).ravel()
    exact = combine(VALUES * unit, COV * unit**2)
    assert exact.posterior.names == ["mu"]
    assert_allclose(exact.weights, solved / solved.sum())
    assert_allclose(exact.posterior.value / unit, exact.weights @ VALUES)
    assert_allclose(exact.posterior.sd / unit, solved.sum() ** -0.5)
    assert_allclose(exact.theory({"mu": unit}).spread, exact.mle.sd)


def test_independent_values_get_positive_weights():
    exact = combine([10, 20], np.diag([1, 4]))
    assert_allclose(exact.weights, [0.8, 0.2])
    assert "negative weight" not in repr(exact.details())


def test_one_value():
    exact = combine([3.2], [[0.49]])
    assert_allclose([exact.mle.value[0], exact.mle.sd[0]], [3.2, 0.7])
