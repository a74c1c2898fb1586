"""A rate, from counts."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.counting import poisson_input


def poisson(counts: ArrayLike, exposure: ArrayLike = 1, prior: ArrayLike = (1, 0)) -> pm.Model:
    """countsᵢ ~ Poisson(rate·exposureᵢ), with a Gamma prior of shape a and rate b.

    Returns a `pm.Model` of `rate`.

    >>> bw.models.poisson([3, 5], exposure=2)
    """
    counts, exposure, prior = poisson_input(counts, exposure, prior)
    with pm.Model() as model:
        gamma = pm.Data("prior", prior)
        a, b = gamma[0], gamma[1]
        if prior.all():
            rate = pm.Gamma("rate", alpha=a, beta=b)
        else:  # With a zero in it the Gamma is improper, and PyMC's refuses.
            rate = pm.HalfFlat("rate")
            pm.Potential("prior_rate", (a - 1) * pm.math.log(rate) - b * rate)
        mean = rate * pm.Data("exposure", exposure)
        pm.Poisson("events", mu=mean, observed=pm.Data("counts", counts))
    return model
