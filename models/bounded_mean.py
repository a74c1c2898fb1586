"""A mean that cannot be negative, from readings that can."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.readings import readings


def bounded_mean(y: ArrayLike, sigma: ArrayLike) -> pm.Model:
    """yᵢ ~ N(μ, σᵢ²), with a flat prior on μ ≥ 0."""
    y, sigma = readings(y, sigma)
    with pm.Model() as model:
        mu = pm.HalfFlat("mu")
        pm.Normal("readings", mu=mu, sigma=pm.Data("sigma", sigma), observed=pm.Data("y", y))
    return model
