"""One quantity, from measurements with correlated errors."""

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bothways.validate.readings import combine_input


def combine(values: ArrayLike, cov: ArrayLike) -> pm.Model:
    """values ~ N(μ·1, cov), with a flat prior on μ."""
    values, cov = combine_input(values, cov)
    with pm.Model() as model:
        mu = pm.Flat("mu")
        errors = pm.Data("cov", cov)
        mean = mu * pt.ones(errors.shape[0])
        pm.MvNormal("measurements", mu=mean, cov=errors, observed=pm.Data("values", values))
    return model
