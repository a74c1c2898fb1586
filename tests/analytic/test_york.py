import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import bothways as bw

X = np.array([0.2, 1.1, 1.8, 3.3, 3.9, 5.2, 5.8, 7.1])
Y = np.array([1.3, 2.6, 4.9, 7.3, 9.4, 10.8, 13.1, 14.9])
DX, DY = np.linspace(0.5, 0.1, 8), np.linspace(0.2, 0.6, 8)
PRIOR = {"prior_mean": [0.4, 1.7], "prior_cov": [[0.7, -0.1], [-0.1, 0.05]]}

pytestmark = pytest.mark.filterwarnings("error")


def test_pearsons_points_with_yorks_weights(shared):
    x, y, dx, dy = np.loadtxt(shared / "reference/pearson-york.csv", delimiter=",", skiprows=1).T
    found = bw.analytic.line(x, y, dy, x_sigma=dx)
    assert_allclose([found.least_squares.value, found.mle.value], [[5.47991022, -0.480533407]] * 2)
    assert_allclose(found.least_squares.sd, [0.294971, 0.057985], rtol=1e-5)
    assert_allclose(found.mle.sd, [0.29237, 0.05757], rtol=1e-4)
    assert_allclose([found.chi2, found.dof], [11.86635, 8], rtol=1e-6)


@pytest.mark.parametrize("prior", [{}, PRIOR])
def test_against_the_joint_density_with_every_true_x(prior):
    found = bw.analytic.line(X, Y, DY, x_sigma=DX, **prior)

    precision = np.linalg.inv(prior["prior_cov"]) if prior else np.zeros((2, 2))

    def log_joint(points):
        intercept, slope, true_x = points[:, :1], points[:, 1:2], points[:, 2:]
        squares = ((true_x - X) / DX) ** 2 + ((Y - intercept - slope * true_x) / DY) ** 2
        pull = points[:, :2] - prior.get("prior_mean", 0)
        return -(squares.sum(axis=1) + np.vecdot(pull @ precision, pull)) / 2

    def lowest(held):
        def deviance(free):
            point = free.copy()
            point[list(held)] = list(held.values())
            return -2 * log_joint(point[None])[0]

        return optimize.minimize(deviance, np.append([1.0, 2.0], X), jac="3-point", tol=1e-7)

    best = lowest({})
    assert_allclose(found.map.value, best.x[:2], rtol=1e-6)
    for (i, _), end in np.ndenumerate(found.map.interval(0.95)):
        assert_allclose(lowest({i: end}).fun - best.fun, 3.8414588, rtol=1e-6)
    steps = 1e-3 * np.eye(10)
    a, b = (grid.reshape(-1, 10) for grid in np.broadcast_arrays(steps[:, None], steps))
    signed = [s * t * log_joint(best.x + s * a + t * b) for s in (-1, 1) for t in (-1, 1)]
    assert_allclose(found.map.cov, np.linalg.inv(-sum(signed).reshape(10, 10) / 4e-6)[:2, :2], 1e-5)


def test_swapping_the_axes_gives_the_same_line_at_any_offset_and_scale():
    direct = bw.analytic.line(X, Y, DY, x_sigma=DX).least_squares
    swapped = bw.analytic.line(Y + 1.7e9, X * 1e-19, DX * 1e-19, x_sigma=DY)
    assert_allclose(swapped.mle.value[1] * 1e19, 1 / direct.value[1], rtol=1e-6)
    assert_allclose(swapped.chi2, direct.chi2, rtol=1e-5)
    assert_allclose(swapped.posterior.value[1], swapped.mle.value[1], rtol=0.05)


def test_tiny_errors_on_x_give_the_ordinary_line():
    york, plain = bw.analytic.line(X, Y, DY, x_sigma=1e-9), bw.analytic.line(X, Y, DY)
    for kind in ("least_squares", "mle", "posterior"):
        assert_allclose(getattr(york, kind).cov, plain.mle.cov, rtol=1e-6)
        assert_allclose(getattr(york, kind).interval(), plain.mle.interval(), rtol=1e-6)


def test_the_optimum_is_the_global_one():
    x, y = np.array([-3, 3, -0.2, 0.2, 0.1]), np.array([0.3, -0.3, -4, 4, 0.2])
    dx, dy = np.array([3, 3, 0.1, 0.1, 0.3]), np.array([0.1, 0.1, 3, 3, 0.3])
    found = bw.analytic.line(x, y, dy, x_sigma=dx, prior_cov=1e4 * np.eye(2))
    slopes = np.tan(np.linspace(-1.57, 1.57, 20_000))[:, None]
    weight, offset = 1 / (dy**2 + slopes**2 * dx**2), y - slopes * x
    chi2 = np.sum(weight * offset**2, 1) - np.sum(weight * offset, 1) ** 2 / weight.sum(1)
    assert np.sum(np.diff(np.sign(np.diff(chi2))) > 0) > 1
    assert_allclose(found.chi2, chi2.min(), rtol=1e-5)


def test_too_little_information():
    two = bw.analytic.line([0, 0.1], [1, 3], 0.2, x_sigma=0.5)
    assert two.posterior.flags == {"improper"}
    assert_allclose(two.mle.value, [1, 20])
    assert "open_interval" in two.mle.flags
    upright = bw.analytic.line([2, 2], [1, 3], 0.2, x_sigma=0.5)
    assert upright.mle.flags == upright.least_squares.flags == {"not_converged"}


def test_the_posterior_is_centred_on_yorks_line_however_large_the_errors_on_x():
    rng = np.random.default_rng(1)
    true_x = rng.uniform(0, 10, 300)
    found = bw.analytic.line(rng.normal(true_x, 2), rng.normal(2 * true_x, 0.3), 0.3, x_sigma=2)
    assert abs(found.mle.value[1] - 2) < 4.5 * found.mle.sd[1]
    assert np.all(abs(found.posterior.value - found.mle.value) < 0.2 * found.mle.sd)
    assert_allclose(found.posterior.sd, found.mle.sd, rtol=0.05)


@pytest.mark.parametrize("origin", [0, 15, 40, 2000])
def test_the_intercepts_posterior_against_a_sum_over_slopes(origin):
    x, slopes = X + origin, np.linspace(1.2, 3.5, 200_001)[:, None]
    weight, offset = 1 / (DY**2 + slopes**2 * DX**2), Y - slopes * x
    mean, sd = np.average(offset, axis=1, weights=weight), weight.sum(axis=1) ** -0.5
    density = sd * np.exp(-np.vecdot(weight, (offset - mean[:, None]) ** 2) / 2)
    posterior, levels = bw.analytic.line(x, Y, DY, x_sigma=DX).posterior, [1e-6, 0.16, 0.975]
    below = special.ndtr((posterior.quantile("intercept", levels)[:, None] - mean) / sd)
    assert_allclose(np.average(below, axis=1, weights=density), levels, rtol=1e-6)


def test_a_line_that_may_be_vertical_needs_a_prior():
    vague = {"x": [0, 1, 2, 3, 4], "y": [1.1, 2.8, 5.3, 6.9, 9.2], "sigma": 0.2, "x_sigma": 1.2}
    assert bw.analytic.line(**vague).posterior.flags == {"improper"}
    assert bw.analytic.line(**vague, **PRIOR).posterior.proper
