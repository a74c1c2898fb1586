import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bothways as bw

X, Y = np.arange(4.0), np.array([1.1, 2.9, 4.9, 7.1])
PRIOR = {"prior_mean": [0.4, 1.3], "prior_cov": [[0.7, -0.1], [-0.1, 0.2]]}

pytestmark = pytest.mark.filterwarnings("error")


def exact(name):
    return bw.examples.get(name).exact()


def test_correlated_observations():
    found = exact("correlated-observations")
    assert_allclose(found.posterior.cov * 10, [[7, -3, -4], [-3, 7, 6], [-4, 6, 8]])
    assert_allclose(found.gain, [[-0.1, 0.5], [-0.1, 0.5], [0.2, 0]], atol=1e-14)
    assert_allclose(found.offset, [0.6, -0.4, -0.2])
    assert_allclose(found.map.value, [0.9, -0.1, 0.2])
    assert found.mle.flags == {"not_identifiable"}
    assert np.isnan(found.mle.value).all()
    fixed = found.theory({"alpha": [2.0, -1.0, 0.5]}, "map")
    assert_allclose(fixed.spread**2, [0.17, 0.17, 0.08])
    assert_allclose(fixed.bias, (found.gain @ found.x - np.eye(3)) @ [1, -1, 0.5])


def test_the_bayesian_bound_is_on_the_squared_error_not_the_spread():
    theory = exact("correlated-observations").theory("prior", "map")
    assert_allclose(theory.mean, [1, 0, 0])
    assert_allclose(theory.spread, [1.140175, 1.140175, 0.447214], atol=1e-6)
    assert_allclose([theory.mse, theory.bound], [[0.7, 0.7, 0.8]] * 2)


def test_two_sensors():
    found = exact("two-sensors")
    assert_allclose(found.gain, [[2 / 7, 2 / 7]])
    assert_allclose([found.map.value, found.posterior.sd], [[0.6], [0.65465367]])
    assert_allclose([found.mle.value, found.mle.sd], [[1.05], [0.86602540]])
    assert_allclose(found.theory("prior", "map").spread, 0.75592895)
    mle = found.theory("prior", "mle")
    assert_allclose([mle.mse, mle.spread**2], [[0.75], [1.75]])


def test_straight_line():
    found = exact("straight-line")
    for estimate in (found.least_squares, found.mle, found.map, found.posterior):
        assert_allclose(estimate.value, [1.45227272727, 0.799090909091], rtol=1e-11)
        assert_allclose(estimate.sd, [0.7207950156, 0.2860387768], rtol=1e-9)
        assert_allclose(estimate.cov[0, 1], -0.204545454545)
    assert_allclose([found.chi2, found.dof, found.p_value], [4.639989899, 9, 0.864495], rtol=1e-6)
    assert_allclose(found.gain @ found.y + found.offset, found.map.value)


def test_a_band_is_the_sd_with_the_correlation_at_every_x():
    found = exact("straight-line")
    band = found.predict([0.5, 2.5, 5])
    assert_allclose(band.value, [1.851818182, 3.45, 5.447727273])
    assert_allclose(band.sd, [0.5791843795, 0.0904534034, 0.7207950156])
    assert_allclose(band.sd_uncorrelated, [0.7348469228, 1.015336935, 1.601561738])
    theory = found.theory({"intercept": 1.5, "slope": 0.8}, combinations={"at 0.5": [1, 0.5]})
    assert theory.names == ["intercept", "slope", "at 0.5"]
    assert_allclose([theory.mean[2], theory.spread[2]], [1.9, 0.5791843795])


def test_gaussian_sample():
    found = exact("gaussian-sample")
    assert_allclose(found.mle.value, [5, 0.718331400])
    assert_allclose(found.mle.sd, [0.227156334, 0.160623784])
    assert_allclose(found.map.value, [5, 0.684902116])
    assert_allclose([found.posterior.sd[0], found.posterior.value[1]], [0.271503749, 0.828546430])
    assert_allclose(found.least_squares.interval(0.95), found.posterior.interval(0.95)[:1])
    sigma, variance = np.array([0.4, 0.8, 2.5]), stats.invgamma(4.5, scale=2.58)
    assert_allclose(found.posterior.cdf("sigma", sigma), variance.cdf(sigma**2))
    assert_allclose(found.posterior.pdf("sigma", sigma), 2 * sigma * variance.pdf(sigma**2))
    assert_allclose(found.posterior.pdf("mu", 5.3), stats.t(9, 5, (5.16 / 90) ** 0.5).pdf(5.3))
    theory = found.theory({"mu": 5, "sigma": 0.7})
    assert theory.names == ["mu", "sigma", "variance"]
    assert_allclose(theory.mean[2], 0.49 * 9 / 10)


@pytest.mark.parametrize("estimator", ["mle", "map", "posterior"])
def test_the_theory_of_sigma(estimator):
    found = exact("gaussian-sample")
    per_chi = getattr(found, estimator).value[1] / np.sqrt(5.16)
    expected = stats.chi(9, scale=0.7 * per_chi)
    theory = found.theory({"mu": 5, "sigma": 0.7}, estimator)
    assert_allclose([theory.mean[1], theory.spread[1]], [expected.mean(), expected.std()])
    assert_allclose(theory.mse[1], expected.expect(lambda s: (s - 0.7) ** 2))


def test_given_errors_are_absolute_weights_are_inverse_variances_and_priors_are_variances():
    line = bw.analytic.line(X, Y, 0.5)
    assert_allclose(line.least_squares.cov, [[0.175, -0.075], [-0.075, 0.05]])
    assert_allclose(line.chi2, 0.16)
    mean = bw.analytic.linear_gaussian([1, 1], [10, 20], sigma=[1, 2]).mle
    assert_allclose([mean.value, mean.sd], [[12], [0.89443]], rtol=1e-5)
    shrunk = bw.analytic.linear_gaussian([[1]], [5], sigma=3, prior_mean=[0], prior_cov=[[4]]).map
    assert_allclose([shrunk.value, shrunk.sd], [[1.53846], [1.66410]], rtol=1e-5)


@pytest.mark.parametrize("scale", [1e-19, 1, 1e19])
@pytest.mark.parametrize("shift", [0, 1.7e9])
def test_scale_and_offset(scale, shift):
    design = np.column_stack([np.ones(4), X + shift])
    for found in (
        bw.analytic.line(X + shift, Y * scale, 0.5 * scale),
        bw.analytic.linear_gaussian(design, Y * scale, sigma=0.5 * scale),
    ):
        assert_allclose(found.mle.value / scale, [1 - 2 * shift, 2], rtol=1e-14)
        assert_allclose(found.mle.sd[1] / scale, np.sqrt(0.05), rtol=1e-12)
        assert not found.mle.flags
    assert_allclose(found.predict([1, shift + 1.5]).sd / scale, 0.25, rtol=1e-12)


def test_a_small_spread_on_a_large_offset():
    found = bw.analytic.gaussian(9192631770 + np.array([0.1, 0.2, 0.3, 0.6]))
    assert_allclose(found.mle.value[1], 0.18708, rtol=1e-4)


@pytest.mark.parametrize("design", [[[1, 0], [0, 1]], [[1, 1], [1, -1]]])
@pytest.mark.parametrize("fine", [1e-9, 1e-19])
def test_very_unequal_errors_are_not_a_lack_of_rank(design, fine):
    found = bw.analytic.linear_gaussian(design, [3.3, 7.1], sigma=[fine, 10])
    assert not found.mle.flags
    assert_allclose(found.predict(design).value, [3.3, 7.1])
    assert_allclose(found.predict(design).sd, [fine, 10])


@pytest.mark.parametrize("shift", [0, 1.7e9])
@pytest.mark.parametrize("unit", [1, 0.1, 3e-19])
def test_only_the_unfixed_parameters_are_nan(shift, unit):
    x = X + shift
    design = np.column_stack([x, np.ones(4), unit * x, [0.3, -0.3, -0.3, 0.3]])
    found = bw.analytic.linear_gaussian(design, Y, sigma=0.5)
    assert found.mle.flags == found.map.flags == {"not_identifiable"}
    assert np.isnan(found.mle.value[[0, 2]]).all()
    assert "alpha[0]" in found.mle.notes[0]
    assert_allclose([found.mle.value[3], found.mle.sd[3]], [1 / 3, 0.5 / 0.6], rtol=1e-5)
    assert found.posterior.flags == {"improper"}
    assert found.dof == 1
    if not shift:
        assert_allclose(found.mle.value[1], 1)


def test_equal_x_fix_only_the_line_at_that_x():
    found = bw.analytic.line([2.5] * 4, Y, 0.5)
    assert np.isnan(found.mle.value).all()
    assert_allclose(found.predict([2.5, 3]).value, [4, np.nan])
    assert_allclose(bw.analytic.line([0] * 4, Y, 0.5).mle.value, [4, np.nan])
    assert_allclose(bw.analytic.polynomial([-1, 1, -1, 1], Y, 2).mle.value[:3], [np.nan, 1, np.nan])
    nothing = bw.analytic.linear_gaussian(np.zeros((4, 2)), Y, sigma=0.5, **PRIOR)
    assert np.isnan(nothing.mle.sd).all()
    assert_allclose(nothing.posterior.cov, PRIOR["prior_cov"])


@pytest.mark.parametrize("prior", [{}, PRIOR])
def test_a_perfect_fit(prior):
    found = bw.analytic.line([0.1, 0.2, 0.3, 0.7], [0.43, 0.56, 0.69, 1.21], **prior)
    assert_allclose(found.least_squares.value, [0.3, 1.3])
    assert not found.least_squares.sd.any()
    assert "perfect" in found.least_squares.notes[0]
    assert found.mle.flags == found.map.flags == {"not_converged"}
    assert found.posterior.flags == {"improper"}
    assert "perfect" in repr(found)


def test_moments_that_do_not_exist():
    cauchy, wide = (bw.analytic.line(X[:n], Y[:n]).posterior for n in (3, 4))
    assert_allclose(cauchy.value, [np.nan, np.nan, np.inf])
    assert np.isfinite([cauchy.interval(), wide.interval()]).all()
    assert np.isfinite(wide.value).all()
    assert np.isinf(wide.sd).all()


@pytest.mark.parametrize(("kind", "prior"), [("mle", {}), ("map", {}), ("map", PRIOR)])
def test_optima_with_unknown_noise_against_a_general_optimiser(kind, prior):
    found = bw.analytic.line(X, Y, **prior)
    estimate = getattr(found, kind)

    def deviance(theta):
        a, b, sigma = theta
        total = (
            2 * (4 + (kind == "map")) * np.log(abs(sigma)) + np.sum((Y - a - b * X) ** 2) / sigma**2
        )
        shift = theta[:2] - prior.get("prior_mean", theta[:2])
        return total + shift @ np.linalg.solve(PRIOR["prior_cov"], shift)

    def at(z):
        return deviance(estimate.value + estimate.factor @ z)

    steps = 1e-4 * np.eye(3)
    assert_allclose([at(s) - at(-s) for s in steps], 0, atol=1e-10)
    hessian = [[at(s + t) - at(s - t) - at(t - s) + at(-s - t) for s in steps] for t in steps]
    assert_allclose(np.array(hessian) / 8e-8, np.eye(3), atol=1e-5)
    for (i, _), end in np.ndenumerate(estimate.interval(0.9)):
        best = optimize.minimize(
            lambda rest, i=i, end=end: deviance(np.insert(rest, i, end)),
            np.delete(estimate.value, i),
        )
        assert_allclose(best.fun - deviance(estimate.value), stats.chi2.ppf(0.9, 1), rtol=1e-6)


@pytest.mark.parametrize("prior_mean", [0.4, 9.5])
def test_unknown_noise_under_a_gaussian_prior_against_a_grid(prior_mean):
    """The second prior is at odds with the data, and gives two modes."""
    y = np.array([4.1, 5.3, 4.8, 5.2, 5.0, 4.9]) - 4 * (prior_mean < 1)
    found = bw.analytic.polynomial(y, y, 0, prior_mean=prior_mean, prior_cov=0.8)
    assert "quadrature" in found.method
    mu = np.linspace(-8, 18, 20_001)
    rss = np.sum((y - mu[:, None]) ** 2, axis=1)
    weight = rss**-3 * stats.norm(prior_mean, 0.8**0.5).pdf(mu)
    weight /= weight.sum()
    sigma = np.sqrt(rss / 2) * stats.invgamma(3).expect(np.sqrt)
    means = np.array([weight @ mu, weight @ sigma])
    cross = weight @ (mu * sigma)
    second = np.array([[weight @ mu**2, cross], [cross, weight @ rss / 4]])
    posterior = found.posterior
    assert_allclose(posterior.value, means, rtol=1e-6)
    assert_allclose(posterior.cov, second - np.outer(means, means), rtol=1e-5)
    assert_allclose(posterior.pdf(0, mu[::50]), weight[::50] / (mu[1] - mu[0]), atol=1e-6)
    assert_allclose(posterior.cdf(0, posterior.quantile(0, [1e-6, 0.3])), [1e-6, 0.3])
    assert_allclose(found.gain @ y + found.offset, found.map.value[:1])
    assert_allclose(found.predict([7.0]).sd, posterior.sd[0])


@pytest.mark.parametrize("arguments", [{}, PRIOR, {"sigma": 0.5, **PRIOR}])
def test_exact_draws_follow_the_marginals(arguments):
    posterior = bw.analytic.line(X, Y, **arguments).posterior
    for i, column in enumerate(posterior.draw(3000, seed=5).T):
        assert stats.kstest(posterior.cdf(i, column), "uniform").pvalue > 1e-4
