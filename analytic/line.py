"""A straight line."""

from numpy.typing import ArrayLike

from bothways.results import Array
from bothways.solvers.linear.curves import CurveSolution
from bothways.solvers.linear.likelihood import rank_of_powers
from bothways.solvers.linear.solution import LinearSolution
from bothways.solvers.linear.twofold import Twofold, powers
from bothways.solvers.linear.york import york
from bothways.validate.linear import line_arguments

NAMES = ["intercept", "slope"]


def line(
    x: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
) -> CurveSolution:
    """y = intercept + slope·x + noise: `linear_gaussian` with the columns 1 and x.

    With weights w = 1/σ², weighted means x̄ and ȳ, and a flat prior:

        slope       Σw(x − x̄)(y − ȳ) / Σw(x − x̄)²     variance V = 1 / Σw(x − x̄)²
        intercept   ȳ − slope·x̄                        variance 1/Σw + x̄²V, covariance −x̄V

    With errors `x_sigma` on x, removing the unknown true x leaves the likelihood exp(−χ²/2), with
    χ² = Σ(y − intercept − slope·x)² / (σ² + slope²·x_sigma²). Its minimum is York's line.
    """
    given = line_arguments(x, y, x_sigma, sigma, noise_cov, prior_mean, prior_cov)
    if given.x_sigma is None:
        return LinearSolution.solve(given, NAMES, _design, rank=rank_of_powers(given.x, degree=1))
    return york(given, NAMES, _design)


def _design(x: Array) -> Twofold:
    """The mean is intercept·1 + slope·x."""
    return powers(x, degree=1)
