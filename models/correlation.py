"""Pairs from a Gaussian of two variables, and their correlation."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.samples import correlation_input


def correlation(x: ArrayLike, y: ArrayLike) -> pm.Model:
    """Gaussian pairs, with flat priors on mu and Jeffreys's 1/(σ₀σ₁(1 − ρ²)^(3/2)) on the rest.

    Returns a `pm.Model` of `mu`, `sigma` and `rho`.

    >>> bw.models.correlation([1.2, 2.3, 2.9, 4.1, 5.2], [2.0, 1.7, 3.9, 3.1, 4.8])
    """
    x, y = correlation_input(x, y)
    with pm.Model() as model:
        mu = pm.Flat("mu", shape=2)
        sigma = pm.HalfFlat("sigma", shape=2)
        rho = pm.Uniform("rho", -1, 1)
        unexplained = (1 - rho) * (1 + rho)
        pm.Potential("prior_jeffreys", -pm.math.log(sigma).sum() - 1.5 * pm.math.log(unexplained))
        # The density of a pair is that of x, times that of y given x.
        first = pm.Normal("first", mu[0], sigma[0], observed=pm.Data("x", x))
        line = mu[1] + rho * sigma[1] / sigma[0] * (first - mu[0])
        pm.Normal("second", line, sigma[1] * pm.math.sqrt(unexplained), observed=pm.Data("y", y))
    return model
