"""The upper end of a uniform distribution."""

import pymc as pm
from numpy.typing import ArrayLike
from pymc.distributions.transforms import Interval

from bothways.validate.counting import magnitudes


def uniform_max(x: ArrayLike) -> pm.Model:
    """xᵢ ~ Uniform(0, θ), with the prior 1/θ.

    The likelihood is zero below the largest x, and NUTS cannot see such a wall coming. So θ is
    sampled through a transform that starts there. That follows the data, and is no prior.

    Returns a `pm.Model` of `theta`.

    >>> bw.models.uniform_max([2.3, 5.9, 0.7, 7.4])
    """
    x = magnitudes("x", x)
    with pm.Model() as model:
        values = pm.Data("x", x)
        theta = pm.CustomDist(
            "theta",
            values.max(),
            logp=lambda theta, largest: -pm.math.log(theta),
            support_point=lambda theta, size, largest: 2 * largest,
            default_transform=Interval(bounds_fn=lambda rng, size, largest: (largest, None)),
        )
        pm.Uniform("values", lower=0, upper=theta, observed=values)
    return model
