import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from bothways.analytic import lighthouse

X = np.array([0.4, -1.9, 1.3, 2.2, 31.0, 1.1, -0.3, 4.6, 0.8])
BOX = np.array([(-5, 5), (0, 6)])


def log_likelihood(position, distance, x=X):
    return stats.cauchy.logpdf(x, np.expand_dims(position, -1), np.expand_dims(distance, -1)).sum(
        -1
    )


@pytest.fixture(scope="module")
def exact():
    return lighthouse(X, *BOX)


def test_mle_and_its_curvature(exact):
    def bend(a, b):
        return log_likelihood(*exact.mle.value + a - b) - log_likelihood(*exact.mle.value + a + b)

    assert_allclose(exact.mle.value, stats.cauchy.fit(X), rtol=2e-4)
    steps = 1e-4 * np.eye(2)
    hessian = np.array([[bend(a, b) - bend(-a, b) for a in steps] for b in steps]) / 4e-8
    assert_allclose(exact.mle.cov, np.linalg.inv(hessian), rtol=1e-4)


def test_profile_ends_have_the_right_deviance(exact):
    floor = log_likelihood(*exact.mle.value) - stats.chi2.ppf(0.9, 1) / 2
    for position, distance in exact.mle.interval(0.9).T:
        refits = [
            optimize.minimize_scalar(
                lambda d, p=position: -log_likelihood(p, d), bounds=BOX[1]
            ).fun,
            optimize.minimize_scalar(
                lambda p, d=distance: -log_likelihood(p, d), bounds=BOX[0]
            ).fun,
        ]
        assert_allclose(refits, -floor)


def test_posterior_against_a_grid(exact):
    nodes, weights = np.polynomial.legendre.leggauss(250)
    points = np.array(np.meshgrid(5 * nodes, 3 + 3 * nodes)).reshape(2, -1)
    weights = np.outer(weights, weights).ravel() * np.exp(log_likelihood(*points))
    assert_allclose(exact.posterior.value, np.average(points, axis=1, weights=weights), rtol=1e-6)
    assert_allclose(exact.posterior.cov, np.cov(points, aweights=weights, ddof=0), rtol=1e-5)


@pytest.mark.parametrize(("unit", "offset"), [(1e-19, 0), (1e19, 0), (10, 1e9)])
def test_any_scale_and_offset(exact, unit, offset):
    shift = np.array([[offset], [0]])
    moved = lighthouse(X * unit + offset, *(BOX * unit + shift))
    for ours, theirs in ((moved.mle, exact.mle), (moved.posterior, exact.posterior)):
        assert_allclose((ours.interval() - shift) / unit, theirs.interval(), rtol=1e-4)
        assert_allclose(ours.sd / unit, theirs.sd, rtol=1e-5)


def test_held_close_to_the_shore_it_takes_the_best_of_many_peaks():
    mle = lighthouse(X, (-5, 5), (0.01, 0.05)).mle
    grid = np.arange(-5, 5, 1e-4)
    deviance = -2 * log_likelihood(grid, 0.05)
    assert mle.flags == {"at_bound"}
    assert_allclose(mle.value, [grid[deviance.argmin()], 0.05], atol=1e-4)
    inside = grid[deviance < deviance.min() + stats.chi2.ppf(0.99, 1)]
    assert_allclose(mle.interval(0.99)[0], inside[[0, -1]], atol=1e-4)


def test_flashes_at_one_place():
    exact = lighthouse([1, 1, 1, 1, 2.5], *BOX)
    assert (exact.mle.flags, exact.posterior.flags) == ({"not_converged"}, {"improper"})
    assert "4 of the 5 flashes are at 1" in repr(exact)
    assert lighthouse([1, 1, 1, 1, 2.5], (-5, 5), (0.2, 6)).mle.value[1] == 0.2


def test_two_flashes_leave_a_ridge():
    exact = lighthouse([1, 2], (-5, 5), (0, 5))
    assert exact.mle.flags == {"not_identifiable"}
    assert exact.posterior.proper


def test_the_running_mean_and_the_theory(exact):
    assert_allclose(exact.running_mean[[0, 4, 8]], [X[0], X[:5].mean(), X.mean()])
    theory = exact.theory({"position": 1, "distance": 1.5})
    assert_allclose(theory.bound, 0.5)
    assert np.isnan(theory.spread).all()
