"""A mean that cannot be negative, from readings that can."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.readings import readings


def bounded_mean(y: ArrayLike, sigma: ArrayLike) -> pm.Model:
    """yᵢ ~ N(μ, σᵢ²), with a flat prior on μ ≥ 0.

    Returns a `pm.Model` of `mu`.

    >>> bw.models.bounded_mean([-0.8, -0.2, -0.6], sigma=1)
    """
    y, sigma = readings(y, sigma)
    with pm.Model() as model:
        mu = pm.HalfFlat("mu")
        pm.Normal("readings", mu=mu, sigma=pm.Data("sigma", sigma), observed=pm.Data("y", y))
    return model
