"""The time before which nothing can fail, from the times at which things did."""

import pymc as pm
from numpy.typing import ArrayLike
from pymc.distributions.transforms import Interval

from bothways.validate.irregular import guarantee_input


def guarantee(x: ArrayLike, scale: float = 1) -> pm.Model:
    """xᵢ = θ + an exponential wait of mean `scale`, with a flat prior on θ.

    The likelihood is zero above the least x, and NUTS cannot see such a wall coming. So θ is
    sampled through a transform that ends there. That follows the data, and is no prior.

    Returns a `pm.Model` of `theta`.

    >>> bw.models.guarantee([12, 14, 16])
    """
    x, scale = guarantee_input(x, scale)
    with pm.Model() as model:
        times, wait = pm.Data("x", x), pm.Data("scale", scale)
        theta = pm.CustomDist(
            "theta",
            times.min(),
            wait,
            logp=lambda theta, least, wait: pm.math.zeros_like(theta),
            support_point=lambda theta, size, least, wait: least - wait,
            default_transform=Interval(bounds_fn=lambda rng, size, least, wait: (None, least)),
        )
        pm.CustomDist(
            "failures",
            theta,
            wait,
            dist=lambda theta, wait, size: theta + pm.Exponential.dist(scale=wait, size=size),
            observed=times,
        )
    return model
