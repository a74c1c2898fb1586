import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

from bothways.analytic import random_effects
from bothways.checking import check

Y = np.array([28, 8, -3, 7, -1, 1, 18, 12.0])
SIGMA = np.array([15, 10, 16, 11, 9, 11, 10, 18.0])


def dense(tau, y, sigma):
    """Given τ, by plain Gaussian conditioning: p(τ, y), and the mean and covariance of (μ, θ)."""
    prior = 5.0**2 + tau**2 * np.diag([0] + [1] * len(y))
    total = prior[1:, 1:] + np.diag(sigma**2)
    gain = np.linalg.solve(total, prior[1:]).T
    weight = stats.multivariate_normal.pdf(y, cov=total) / (1 + (tau / 5) ** 2)
    return weight, gain @ y, prior - gain @ prior[1:]


@pytest.mark.parametrize("unit", [1, 1e-19, 1e19])
def test_eight_schools(unit):
    exact = random_effects(Y * unit, SIGMA * unit, 5 * unit, 5 * unit)
    assert_allclose(exact.posterior.value[:2] / unit, [4.3968, 3.5977], atol=5e-5)
    marginal = exact.marginal_mle
    assert marginal.flags == {"at_bound"}
    assert_allclose([*marginal.value, marginal.sd[0]], unit * np.array([7.6856, 0, 4.0719]), 2e-5)


def test_what_does_not_exist_says_why():
    exact = random_effects(Y, SIGMA)
    assert (exact.mle.flags, exact.map.flags) == ({"at_bound"}, {"not_converged"})
    # With tau at 0, every school is predicted to be the mean.
    assert_allclose(exact.mle["theta"].value, exact.mle["mu"].value)
    assert "spread goes to 0" in exact.map.notes[0]
    assert "Shrinkage" in repr(exact.details())


def test_posterior_against_dense_conditioning():
    y, sigma = Y[:4], SIGMA[:4] / 3

    def integrand(tau):
        weight, mean, cov = dense(tau, y, sigma)
        below = stats.norm.cdf(20, mean[1], np.sqrt(cov[1, 1]))
        mean, cov = np.insert(mean, 1, tau), np.insert(np.insert(cov, 1, 0, 0), 1, 0, 1)
        return weight * np.r_[1, below, tau < 7, mean, (cov + np.outer(mean, mean)).ravel()]

    sums = integrate.quad_vec(integrand, 0, 1e4, epsrel=1e-9, points=[7, 30, 100, 1000])[0]
    sums, posterior = sums / sums[0], random_effects(y, sigma).posterior
    assert_allclose([posterior.cdf("theta[0]", 20), posterior.cdf("tau", 7)], sums[1:3])
    assert_allclose(posterior.quantile("theta[0]", sums[1]), 20)
    assert_allclose(posterior.quantile("tau", sums[2]), 7)
    assert_allclose(posterior.value, sums[3:9])
    expected = sums[9:].reshape(6, 6) - np.outer(sums[3:9], sums[3:9])
    assert_allclose(posterior.cov, expected, atol=1e-5)
    assert_allclose(posterior.sd**2, np.diag(posterior.cov))


def test_draws_follow_the_marginals_and_the_density():
    posterior = random_effects(Y, SIGMA).posterior
    assert check(posterior.chains(seed=1), posterior).verdict == "agree"
    points = posterior.draw(5, seed=2)
    mu, tau, theta = points[:, :1], points[:, 1:2], points[:, 2:]
    direct = np.sum(stats.norm.logpdf(Y, theta, SIGMA) + stats.norm.logpdf(theta, mu, tau), axis=1)
    direct += (stats.norm.logpdf(mu, 0, 5) + stats.halfcauchy.logpdf(tau, 0, 5))[:, 0]
    assert np.ptp(posterior.log_density(points) - direct) < 1e-10


@pytest.mark.parametrize("tau", [0, 6.5])
def test_given_tau(tau):
    exact, (_, mean, cov) = random_effects(Y, SIGMA), dense(tau, Y, SIGMA)
    given = exact.given_tau(tau)
    assert_allclose(np.delete(given.value, 1), mean)
    assert_allclose(np.delete(given.sd, 1), np.sqrt(np.diag(cov)))
    assert_allclose(Y + exact.shrinkage(tau) * (mean[0] - Y), mean[1:])


def test_marginal_mle_inside_the_space():
    def deviance(mu, tau):
        return -2 * stats.norm.logpdf(Y, mu, np.hypot(SIGMA / 3, tau)).sum()

    fit = random_effects(Y, SIGMA / 3).marginal_mle
    best = optimize.minimize(lambda p: deviance(*p), [5, 5])
    assert_allclose(fit.value, best.x, rtol=1e-4)
    steps = 1e-3 * np.eye(2)
    bend = lambda a, b: deviance(*fit.value + a + b) - deviance(*fit.value + a - b)  # noqa: E731
    hessian = np.array([[bend(a, b) - bend(-a, b) for a in steps] for b in steps]) / 8e-6
    assert_allclose(fit.cov, np.linalg.inv(hessian), rtol=1e-5)
    for mu, tau in fit.interval(0.9).T:
        refits = [
            optimize.minimize_scalar(lambda t, mu=mu: deviance(mu, t), (5, 9)).fun,
            optimize.minimize_scalar(lambda m, tau=tau: deviance(m, tau)).fun,
        ]
        assert_allclose(refits, best.fun + stats.chi2.ppf(0.9, 1))


def test_marginal_mle_takes_the_better_of_two_peaks():
    y, sigma = np.array([0, 0.01, 40, -40]), np.array([0.1, 0.1, 5, 5])
    assert random_effects(y, sigma).marginal_mle.value[1] > 20
    assert random_effects(y / 3, sigma).marginal_mle.value[1] == 0


def test_many_groups():
    y = np.random.default_rng(3).normal(2, np.hypot(1.5, 0.7), 3000)
    exact = random_effects(y, 0.7)
    assert_allclose(exact.posterior.value[:2], exact.marginal_mle.value, atol=0.002)
    assert_allclose(exact.posterior.sd[:2], exact.marginal_mle.sd, rtol=0.005)
