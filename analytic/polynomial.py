"""A polynomial."""

from numpy.typing import ArrayLike

from bothways.analytic._linear import solve_polynomial
from bothways.analytic._linear_solution import LinearSolution
from bothways.results import flat_names
from bothways.validate.linear import polynomial_arguments


def polynomial(
    x: ArrayLike,
    y: ArrayLike,
    degree: int,
    sigma: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
) -> LinearSolution:
    """y = Σ coefficient[j]·xʲ + noise: `linear_gaussian` with the columns 1, x, x², …

    The powers are kept to twice the usual digits, since rounding them would lose the fit's.
    """
    given = polynomial_arguments(x, y, degree, sigma, noise_cov, prior_mean, prior_cov)
    return solve_polynomial(given, flat_names("coefficient", [given.k]))
