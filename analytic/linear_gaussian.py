"""The linear Gaussian model."""

from numpy.typing import ArrayLike

from bothways.results import flat_names
from bothways.solvers.linear.solution import LinearSolution
from bothways.validate.linear import design_arguments


def linear_gaussian(
    design: ArrayLike,
    y: ArrayLike,
    *,
    sigma: ArrayLike | None = None,
    noise_cov: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
) -> LinearSolution:
    """y = Hα + n, with noise n ~ N(0, R) and a prior α ~ N(μ, A), or a flat one.

        posterior covariance   P = (HᵀR⁻¹H + A⁻¹)⁻¹
        MAP and mean           Ky + PA⁻¹μ, with the gain K = PHᵀR⁻¹
        MLE                    the same with A⁻¹ = 0

    H is `design`, μ is `prior_mean` (zero if left out) and A is `prior_cov`. R is `noise_cov`,
    or diagonal with the errors `sigma`. With neither, R = σ²I with the prior 1/σ: the posterior
    is then Student's t under a flat prior, and found by quadrature over σ under a Gaussian one.

    Returns a Solution for `alpha`, and `sigma` if no errors are given. It also has `least_squares`,
    `gain`, `offset` and `predict`.

    >>> print(bw.analytic.linear_gaussian([[1], [1]], [1.2, 0.9], sigma=1, prior_cov=[[1]]).gain)
    """
    given = design_arguments(design, y, sigma, noise_cov, prior_mean, prior_cov)
    return LinearSolution.solve(given, flat_names("alpha", [given.k]))
