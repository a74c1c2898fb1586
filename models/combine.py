"""One quantity, from measurements with correlated errors."""

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bothways.validate.readings import combine_input


def combine(values: ArrayLike, cov: ArrayLike) -> pm.Model:
    """values ~ N(μ·1, cov), with a flat prior on μ.

    Returns a `pm.Model` of `mu`.

    >>> bw.models.combine([10.3, 11.1], [[0.25, 0.44], [0.44, 1.21]])
    """
    values, cov = combine_input(values, cov)
    with pm.Model() as model:
        mu = pm.Flat("mu")
        errors = pm.Data("cov", cov)
        mean = mu * pt.ones(errors.shape[0])
        pm.MvNormal("measurements", mu=mean, cov=errors, observed=pm.Data("values", values))
    return model
