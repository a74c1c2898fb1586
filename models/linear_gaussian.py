"""The linear Gaussian model."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.models._linear import coefficients, noise_sd
from bothways.validate.linear import design_arguments


def linear_gaussian(
    design: ArrayLike,
    y: ArrayLike,
    *,
    sigma: ArrayLike | None = None,
    noise_cov: ArrayLike | None = None,
    prior_mean: ArrayLike | None = None,
    prior_cov: ArrayLike | None = None,
) -> pm.Model:
    """y = design·alpha + Gaussian noise, with a flat or a Gaussian prior on alpha.

    Returns a `pm.Model` of `alpha`, and `sigma` if no errors are given.

    >>> bw.models.linear_gaussian([[1], [1]], [1.2, 0.9], sigma=1, prior_cov=[[1]])
    """
    given = design_arguments(design, y, sigma, noise_cov, prior_mean, prior_cov)
    with pm.Model() as model:
        y = pm.Data("y", given.y)
        alpha = coefficients("alpha", given)
        mean = pm.Data("design", given.x) @ alpha
        if given.noise_cov is None:
            pm.Normal("observed", mean, noise_sd(given), observed=y)
        else:
            pm.MvNormal("observed", mean, pm.Data("noise_cov", given.noise_cov), observed=y)
    return model
