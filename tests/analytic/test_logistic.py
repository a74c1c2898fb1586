import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from bothways.analytic import logistic

X, K = np.array([-0.86, -0.30, -0.05, 0.73]), np.array([0, 1, 3, 5])


def log_likelihood(intercept, slope):
    logits = np.multiply.outer(slope, X) + np.asarray(intercept)[..., None]
    return special.log_expit(logits) @ K + special.log_expit(-logits) @ (5 - K)


@pytest.fixture(scope="module")
def exact():
    return logistic(X, K, 5)


def test_the_bioassay(exact):
    assert_allclose(
        [exact.mle.value, exact.mle.sd], [[0.8466, 7.7488], [1.0191, 4.8728]], atol=5e-5
    )
    assert_allclose(exact.posterior.value, [1.3147, 11.636], rtol=5e-5)
    assert exact.separation is None
    assert "skewness" in repr(exact.details())


def test_posterior_against_a_grid(exact):
    points = np.meshgrid(np.arange(-8, 22, 0.1), np.arange(-8, 130, 0.25))
    weights = np.exp(log_likelihood(*points))
    for i, values in enumerate(points):
        mean = np.average(values, weights=weights)
        second, third = (np.average((values - mean) ** p, weights=weights) for p in (2, 3))
        assert_allclose(
            [exact.posterior.value[i], exact.posterior.sd[i] ** 2], [mean, second], 1e-5
        )
        assert_allclose(exact.skewness[i], third / second**1.5, rtol=1e-3)


def test_profile_ends_have_the_right_deviance(exact):
    floor = log_likelihood(*exact.mle.value) - stats.chi2.ppf(0.95, 1) / 2
    for intercept, slope in exact.mle.interval(0.95).T:
        refits = [
            optimize.minimize_scalar(lambda b, a=intercept: -log_likelihood(a, b)).fun,
            optimize.minimize_scalar(lambda a, b=slope: -log_likelihood(a, b)).fun,
        ]
        assert_allclose(refits, -floor)


@pytest.mark.parametrize(("unit", "offset"), [(1e-19, 0), (1e19, 0), (100, 1.7e9)])
def test_the_slope_at_any_scale_and_offset(exact, unit, offset):
    moved = logistic(X * unit + offset, K, 5)
    for ours, theirs in ((moved.mle, exact.mle), (moved.posterior, exact.posterior)):
        assert_allclose(
            [ours.value[1] * unit, ours.sd[1] * unit], [theirs.value[1], theirs.sd[1]], 1e-5
        )
        assert_allclose(ours.interval()[1] * unit, theirs.interval()[1], rtol=1e-4)
        if offset:
            assert_allclose(ours.interval()[0], -offset * ours.interval()[1, ::-1], rtol=1e-4)


@pytest.mark.parametrize(
    ("x", "k", "n", "separation"),
    [
        ([-2, -1, 1, 2], [0, 0, 1, 1], 1, "complete"),
        ([-2, -1, 1, 2], [True, True, False, False], 1, "complete"),
        (X, [0, 0, 0, 0], 5, "complete"),
        (X, [0, 0, 3, 5], 5, "quasi-complete"),
        ([1, 2, 2, 3], [1, 1, 0, 0], 1, "quasi-complete"),
        ([1, 2], [2, 5], 5, "quasi-complete"),
    ],
)
def test_separated_data_have_no_answer(x, k, n, separation):
    exact = logistic(x, k, n)
    assert exact.separation == separation
    assert exact.mle.flags == exact.map.flags == {"not_converged"}
    assert exact.posterior.flags == {"improper"}
    assert f"Separation: {separation}" in repr(exact.details())


def test_the_slightest_overlap_is_enough():
    exact = logistic([-2, -1, -1e-3, 1e-3, 1, 2], [0, 0, 1, 0, 1, 1], 1)
    assert exact.mle.flags == set()
    assert exact.posterior.value[1] > exact.mle.value[1] > 0


def test_the_bound_at_the_mle_is_its_variance(exact):
    truth = dict(zip(exact.mle.names, exact.mle.value, strict=True))
    assert_allclose(exact.theory(truth).bound, exact.mle.sd**2)
