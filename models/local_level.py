"""A level that wanders at random, read with noise."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.readings import local_level_input


def local_level(
    y: ArrayLike, sigma: ArrayLike, drift: float, prior_mean: float, prior_sd: float
) -> pm.Model:
    """yᵢ ~ N(levelᵢ, σᵢ²), levelᵢ₊₁ ~ N(levelᵢ, drift²), level₀ ~ N(prior_mean, prior_sd²).

    Returns a `pm.Model` of `level`.

    >>> bw.models.local_level(y, 0.3, drift=0.2, prior_mean=3, prior_sd=1)
    """
    y, sigma, drift, prior_mean, prior_sd = local_level_input(y, sigma, drift, prior_mean, prior_sd)
    with pm.Model() as model:
        start = pm.Data("prior_mean", prior_mean), pm.Data("prior_sd", prior_sd)
        step, first = pm.Data("drift", drift), pm.Normal.dist(*start)
        if len(y) > 1:
            level = pm.GaussianRandomWalk("level", sigma=step, init_dist=first, shape=len(y))
        else:  # PyMC has no density for a walk of no steps.
            level = pm.Normal("level", *start, shape=1)
        pm.Normal("readings", mu=level, sigma=pm.Data("sigma", sigma), observed=pm.Data("y", y))
    return model
