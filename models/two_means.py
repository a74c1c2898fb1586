"""Two Gaussian samples of unequal spread, and the difference of their means."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.samples import two_means_input


def two_means(a: ArrayLike, b: ArrayLike) -> pm.Model:
    """a ~ N(mu[0], sigma[0]²) and b ~ N(mu[1], sigma[1]²), with flat priors on mu and 1/σ on sigma.

    Returns a `pm.Model` of `mu` and `sigma`, with the Deterministic `difference`, mu[1] − mu[0].

    >>> bw.models.two_means([5.1, 4.9, 5.6, 5.8, 6.0, 5.4], [6.9, 4.8, 7.7, 8.1, 6.1])
    """
    a, b = two_means_input(a, b)
    with pm.Model() as model:
        mu = pm.Flat("mu", shape=2)
        sigma = pm.HalfFlat("sigma", shape=2)
        pm.Potential("prior_sigma", -pm.math.log(sigma).sum())
        pm.Deterministic("difference", mu[1] - mu[0])
        pm.Normal("first", mu[0], sigma[0], observed=pm.Data("a", a))
        pm.Normal("second", mu[1], sigma[1], observed=pm.Data("b", b))
    return model
