"""A series in which each value is a share of the last, plus noise."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.signals import series


def autoregression(y: ArrayLike) -> pm.Model:
    """yₜ ~ N(rho·yₜ₋₁, sigma²) given y₀, with a flat prior on rho and 1/σ on sigma.

    A simulated series starts from the same y₀, the Data `first`, and goes on from its own values.

    Returns a `pm.Model` of `rho` and `sigma`.

    >>> bw.models.autoregression([0.4, 1.1, 0.9, -0.2, -0.8, -0.3, 0.6])
    """
    values = series(y)
    with pm.Model() as model:
        rho = pm.Flat("rho")
        sigma = pm.HalfFlat("sigma")
        pm.Potential("prior_sigma", -pm.math.log(sigma))
        y = pm.Data("y", values)
        first = pm.DiracDelta.dist(pm.Data("first", values[0]))
        pm.AR("series", [rho], sigma, init_dist=first, observed=y)
    return model
