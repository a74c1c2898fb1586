"""Repeated experiments with a closed-form estimator, quick enough to follow a slider.

For a linear problem with known noise the MAP is Ky + offset, and with a flat prior so is the MLE.
Its error at a truth α is (KH − I)α + offset + Kn, which is Gaussian.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bothways.analytic.gaussian import gaussian
from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Array, Study
from bothways.results.levels import normal_quantile
from bothways.results.truth import truth_vector
from bothways.solvers.distributions import Student
from bothways.solvers.linear.solution import LinearSolution
from bothways.solvers.theory import GaussianCoverage
from bothways.validate.arrays import number, positive, random_generator, whole


@dataclass(frozen=True, eq=False)
class Performance:
    """Exact values, with a row for each truth and a column for each coefficient.

    `variance` is that of estimate − truth.
    """

    bias: Array
    variance: Array
    coverage: Array

    @property
    def mse(self) -> Array:
        return self.bias**2 + self.variance


def performance(
    solution: LinearSolution,
    truths: ArrayLike,
    scatter: float = 0.0,
    level: float = DEFAULT_LEVEL,
) -> Performance:
    """How the MAP and its interval fare when each coefficient is N(truth, scatter²)."""
    design, noise = _design_and_noise(solution)
    leak = solution.gain @ design - np.eye(solution.given.k)
    bias = np.reshape(truths, (-1, solution.given.k)) @ leak.T + solution.offset
    variance = np.square(np.hstack([scatter * leak, solution.gain @ noise])).sum(axis=1)
    coverage = GaussianCoverage(solution.map.sd, bias, np.sqrt(variance))("wald", level)
    return Performance(bias, np.broadcast_to(variance, bias.shape), coverage)


def linear_study(
    solution: LinearSolution,
    truth: Mapping[str, Any] | Literal["prior"],
    *,
    scatter: float = 0.0,
    n: int = 2000,
    seed: int | None = None,
    combinations: Mapping[str, ArrayLike] | None = None,
    level: float = DEFAULT_LEVEL,
) -> Study:
    """The MAP in `n` experiments, which under a flat prior is the MLE.

    Truths come from the prior, or from N(truth, scatter²). `combinations` maps further labels to
    weights on the coefficients. One seed gives the same noise whatever the prior and the truth.
    """
    design, noise = _design_and_noise(solution)
    given, names, rng = solution.given, solution.map.names, random_generator(seed)
    normals = rng.standard_normal((whole("n", n, least=1), given.k + solution.n))
    if not isinstance(truth, str) or truth != "prior":
        truths = truth_vector(truth, names, solution.support) + scatter * normals[:, : given.k]
    elif given.prior_mean is None or given.prior_cov is None:
        raise InputError("truths cannot be drawn from a flat prior")
    else:
        truths = given.prior_mean + normals[:, : given.k] @ np.linalg.cholesky(given.prior_cov).T
    y = truths @ design.T + normals[:, given.k :] @ noise.T
    rows = np.vstack([np.eye(given.k), *(combinations or {}).values()])
    estimates = (y @ solution.gain.T + solution.offset) @ rows.T
    assert solution.map.factor is not None
    errors = np.broadcast_to(np.linalg.norm(rows @ solution.map.factor, axis=1), estimates.shape)
    flat = given.prior_cov is None
    return Study(
        names=[*names, *(combinations or {})],
        estimator="mle" if flat else "map",
        interval_kind="confidence" if flat else "credible",
        level=level,
        from_prior=isinstance(truth, str) or scatter > 0,
        truths=truths @ rows.T,
        estimates=estimates,
        errors=errors,
        intervals=estimates[..., None] + normal_quantile(level) * errors[..., None] * [-1, 1],
        bounded=np.zeros(n, dtype=bool),
        data={"y": y},
        theory=None if scatter else solution.theory(truth, "mle" if flat else "map", combinations),
    )


def prior_path(solution: LinearSolution, widths: ArrayLike) -> Array:
    """The MAP of a single coefficient, if its Gaussian prior had each of these sds."""
    if solution.given.k != 1 or solution.given.prior_mean is None:
        raise InputError("solution must have one coefficient, with a Gaussian prior")
    mean, mle = solution.given.prior_mean[0], solution.mle
    trust = 1 / (1 + (mle.sd[0] / np.asarray(widths, dtype=float)) ** 2)
    return np.asarray(mean + trust * (mle.value[0] - mean))


def sample_study(
    size: int, mu: float, sigma: float, *, n: int = 4000, seed: int | None = None
) -> Study:
    """The MLEs of μ and σ² in `n` Gaussian samples, with their exact intervals: t and χ²."""
    size, mu, sigma = whole("size", size, least=2), number("mu", mu), positive("sigma", sigma)
    y = random_generator(seed).normal(mu, sigma, (whole("n", n, least=1), size))
    mean, variance = y.mean(axis=1), y.var(axis=1)
    tails = (1 + DEFAULT_LEVEL * np.array([-1, 1])) / 2
    student = Student(mean, np.sqrt(variance / (size - 1)), size - 1).central(DEFAULT_LEVEL)
    chi2 = np.outer(variance, size / special.chdtri(size - 1, tails))
    return Study(
        names=["mu", "variance"],
        estimator="mle",
        interval_kind="confidence",
        level=DEFAULT_LEVEL,
        from_prior=False,
        truths=np.tile([mu, sigma**2], (n, 1)),
        estimates=np.column_stack([mean, variance]),
        errors=np.column_stack([np.sqrt(variance / size), variance * np.sqrt(2 / size)]),
        intervals=np.stack([student, chi2], axis=1),
        bounded=np.zeros(n, dtype=bool),
        theory=gaussian(y[0]).theory({"mu": mu, "sigma": sigma}),
    )


def variance_density(size: int, sigma: float) -> Callable[[Array], Array]:
    """Of the MLE of σ² from `size` values, which is σ²/size times a χ² on size − 1."""
    return lambda x: np.asarray(stats.chi2.pdf(x, size - 1, scale=sigma**2 / size))


def _design_and_noise(solution: LinearSolution) -> tuple[Array, Array]:
    """H, and a factor of R."""
    if solution.sigma is None or np.isnan(solution.gain).any():
        raise InputError("solution must have known noise, and a MAP for every coefficient")
    cov = solution.given.noise_cov
    noise = np.diag(solution.sigma) if cov is None else np.linalg.cholesky(cov)
    return solution.fit.design.hi, np.asarray(noise, dtype=float)
