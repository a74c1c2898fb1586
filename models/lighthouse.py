"""Where a lighthouse stands, from where its flashes strike a straight shore."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.readings import lighthouse_input


def lighthouse(x: ArrayLike, position_range: ArrayLike, distance_range: ArrayLike) -> pm.Model:
    """xᵢ ~ Cauchy(position, distance), with a uniform prior on each range.

    Returns a `pm.Model` of `position` and `distance`.

    >>> bw.models.lighthouse([0.3, 1.9, -2.4, 1.1, 7.5], (-5, 5), (0, 5))
    """
    x, position_range, distance_range = lighthouse_input(x, position_range, distance_range)
    with pm.Model() as model:
        along = pm.Data("position_range", position_range)
        out = pm.Data("distance_range", distance_range)
        position = pm.Uniform("position", lower=along[0], upper=along[1])
        distance = pm.Uniform("distance", lower=out[0], upper=out[1])
        pm.Cauchy("flashes", alpha=position, beta=distance, observed=pm.Data("x", x))
    return model
