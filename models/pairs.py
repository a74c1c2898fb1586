"""Many things, each measured twice with one instrument."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.groups import pairs_input


def pairs(y: ArrayLike) -> pm.Model:
    """Both readings in row i of `y` are N(μᵢ, σ²), with a flat prior on each μᵢ and 1/σ on σ.

    Returns a `pm.Model` of `mu` and `sigma`.

    >>> bw.models.pairs([(9.8, 10.4), (12.1, 11.3), (7.7, 8.1)])
    """
    y = pairs_input(y)
    with pm.Model() as model:
        readings = pm.Data("y", y)
        mu = pm.Flat("mu", shape=readings.shape[0])
        sigma = pm.HalfFlat("sigma")
        pm.Potential("prior_sigma", -pm.math.log(sigma))
        pm.Normal("readings", mu[:, None], sigma, observed=readings)
    return model
