"""The linear Gaussian model, for every form of noise and prior."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic import _closed_forms as closed
from bothways.analytic._least_squares import Noise, Solved, solve
from bothways.analytic._likelihood import Likelihood, likelihood
from bothways.analytic._linear_solution import Curve, LinearSolution
from bothways.analytic._twofold import Twofold, powers
from bothways.results import Array, Estimate, Posterior
from bothways.validate.arrays import vector
from bothways.validate.linear import Regression

type Rows = Callable[[ArrayLike], tuple[Array, Twofold]]


def solve_polynomial(given: Regression, names: list[str]) -> LinearSolution:
    """Powers of x are independent up to the number of distinct x, however alike they look."""
    distinct = len(np.unique(given.x[: 100 * given.k]))
    rank = given.k if distinct >= given.k else min(len(np.unique(given.x)), given.k)
    return solve_linear(given, names, powers(given.x, given.k - 1), power_rows(given.k - 1), rank)


def power_rows(degree: int) -> Rows:
    def rows(x: ArrayLike) -> tuple[Array, Twofold]:
        places = vector("x", x, least=0)
        return places, powers(places, degree)

    return rows


def solve_linear(
    given: Regression, names: list[str], design: Twofold, rows: Rows, rank: int | None = None
) -> LinearSolution:
    n, known, flat = len(given.y), given.noise_known, given.prior_cov is None
    errors = np.full(n, 1.0 if given.sigma is None else given.sigma)
    noise = Noise(errors) if given.noise_cov is None else Noise.of(given.noise_cov)
    fit = likelihood(design, given.y, noise, rank)
    every = names if known else [*names, "sigma"]
    optimum = closed.known_noise_optimum if known else closed.unknown_noise_optimum
    scale = 1.0 if known else closed.residual_sd(fit)
    curve = Curve(rows, fit.solved.value, fit.solved.factor, scale, fit.fixes)
    at_map: Callable[[], tuple[Solved, Noise]] = lambda: (fit.solved, noise)  # noqa: E731
    mode, method = optimum("map", fit, every), "closed form"

    if why := closed.why_improper(fit, every, known, flat):
        posterior = Posterior.missing("posterior", every, "improper", why)
        at_map = at_map if flat else partial(_with_prior, fit, given, 1.0)
    elif flat and known:
        posterior = closed.gaussian_posterior(every, mode.value, fit.solved.factor.hi)
    elif flat:
        posterior = closed.student_posterior(fit, every)
    elif known:
        at_map = cache(partial(_with_prior, fit, given, 1.0))
        both = at_map()[0]
        mean, factor = both.value.hi[:, 0], both.factor.hi
        posterior = closed.gaussian_posterior(every, mean, factor)
        mode = Estimate(kind="map", names=every, value=mean, cov=posterior.cov, factor=factor)
        curve = Curve(rows, both.value, both.factor)
    else:
        from bothways.analytic import _unknown_noise as mixture  # loads scipy.optimize

        rss = fit.solved.chi2
        unit = math.sqrt(rss / n)
        family = mixture.Family.around(_with_prior(fit, given, unit)[0], n, rss, unit)
        mode = mixture.mode(family, every)
        posterior, centre, spread = mixture.posterior(family, every)
        at_map = partial(_with_prior, fit, given, mode.value[-1])
        curve = Curve(rows, centre, spread)
        method = "quadrature over sigma, with the coefficients integrated out in closed form"

    return LinearSolution(
        mle=optimum("mle", fit, every),
        map=mode,
        posterior=replace(posterior, log_density=partial(_log_posterior, fit, given)),
        least_squares=closed.least_squares(fit, names, known),
        log_likelihood=partial(_log_likelihood, fit, given),
        n=n,
        prior=prior_in_words(given, names),
        method=method,
        given=given,
        curve=curve,
        fit=fit,
        at_map=at_map,
    )


def prior_in_words(given: Regression, names: list[str]) -> str:
    shown = " and ".join(names) if len(names) <= 2 else "the coefficients"
    words = f"flat on {shown}"
    if given.prior_mean is not None and given.prior_cov is not None:
        mean, sd = _listed(given.prior_mean), _listed(np.sqrt(np.diag(given.prior_cov)))
        linked = ", correlated" * bool(np.triu(given.prior_cov, 1).any())
        words = f"Gaussian on {shown} (mean {mean}; sd {sd}{linked})"
    return words + ", and 1/σ on sigma" * (not given.noise_known)


def log_prior(given: Regression, coefficients: Array) -> Array:
    if given.prior_mean is None or given.prior_cov is None:
        return np.zeros(len(coefficients))
    pulls = Noise.of(given.prior_cov).whiten((coefficients - given.prior_mean).T)
    return np.asarray(-0.5 * np.sum(pulls**2, axis=0))


def _listed(values: Array) -> str:
    return ", ".join(f"{value:.6g}" for value in values[:6]) + ", …" * (len(values) > 6)


def _with_prior(fit: Likelihood, given: Regression, sigma: float) -> tuple[Solved, Noise]:
    """A Gaussian prior is k more observations, one of each coefficient."""
    assert given.prior_mean is not None
    assert given.prior_cov is not None
    eye = np.eye(given.k)
    design = Twofold(np.vstack([fit.design.hi, eye]), np.vstack([fit.design.lo, 0 * eye]))
    noise = replace(fit.noise, sd=sigma * fit.noise.sd).followed_by(Noise.of(given.prior_cov))
    return solve(design, np.append(given.y, given.prior_mean), noise), noise


def _log_likelihood(fit: Likelihood, given: Regression, points: Array, extra: int = 0) -> Array:
    points = np.atleast_2d(points)
    chi2 = fit.chi2(points[:, : given.k])
    if given.noise_known:
        return -0.5 * chi2
    sigma = np.where(points[:, -1] > 0, points[:, -1], np.inf)
    return np.asarray(-(len(given.y) + extra) * np.log(sigma) - 0.5 * chi2 / sigma / sigma)


def _log_posterior(fit: Likelihood, given: Regression, points: Array) -> Array:
    """The prior 1/σ adds one to the power of σ."""
    prior = log_prior(given, np.atleast_2d(points)[:, : given.k])
    return prior + _log_likelihood(fit, given, points, extra=1)
