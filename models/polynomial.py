"""A polynomial."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.models._linear import coefficients, noise_sd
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
) -> pm.Model:
    """y = Σ coefficient[j]·xʲ + Gaussian noise.

    Returns a `pm.Model` of `coefficient`, and `sigma` if no errors are given.

    >>> bw.models.polynomial(x, y, 2, sigma=0.3)
    """
    given = polynomial_arguments(x, y, degree, sigma, noise_cov, prior_mean, prior_cov)
    with pm.Model() as model:
        x, y = pm.Data("x", given.x), pm.Data("y", given.y)
        coefficient = coefficients("coefficient", given)
        mean = pm.math.zeros_like(x)
        for power in reversed(range(given.k)):  # Horner's rule
            mean = mean * x + coefficient[power]
        if given.noise_cov is None:
            pm.Normal("observed", mean, noise_sd(given), observed=y)
        else:
            pm.MvNormal("observed", mean, pm.Data("noise_cov", given.noise_cov), observed=y)
    return model
