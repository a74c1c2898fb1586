"""A sample from a Gaussian of unknown mean and width."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.linear import sample


def gaussian(y: ArrayLike) -> pm.Model:
    """Values from N(mu, sigma²), with a flat prior on mu and 1/σ on sigma.

    Returns a `pm.Model` of `mu` and `sigma`.

    >>> bw.models.gaussian([4.1, 5.3, 4.8, 6.2, 5.0])
    """
    values = sample(y)
    with pm.Model() as model:
        mu = pm.Flat("mu")
        sigma = pm.HalfFlat("sigma")
        pm.Potential("prior_sigma", -pm.math.log(sigma))
        pm.Normal("observed", mu, sigma, observed=pm.Data("y", values))
    return model
