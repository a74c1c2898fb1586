"""A polynomial."""

from functools import partial

from numpy.typing import ArrayLike

from bothways.results import flat_names
from bothways.solvers.linear.likelihood import rank_of_powers
from bothways.solvers.linear.solution import LinearSolution
from bothways.solvers.linear.twofold import powers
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

    Returns a Solution for `coefficient`, and `sigma` if no errors are given. It also has
    `least_squares`, `chi2`, `p_value` and `predict`.

    >>> print(bw.analytic.polynomial(x, y, 2, sigma=0.3).least_squares)
    """
    given = polynomial_arguments(x, y, degree, sigma, noise_cov, prior_mean, prior_cov)
    names, design = flat_names("coefficient", [given.k]), partial(powers, degree=given.k - 1)
    return LinearSolution.solve(given, names, design, rank=rank_of_powers(given.x, given.k - 1))
