"""A chance of success that rises or falls with x."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.counting import logistic_input


def logistic(x: ArrayLike, k: ArrayLike, n: ArrayLike) -> pm.Model:
    """kᵢ ~ Binomial(nᵢ, pᵢ), where logit pᵢ = intercept + slope·xᵢ, with a flat prior.

    Returns a `pm.Model` of `intercept` and `slope`.

    >>> bw.models.logistic([-0.86, -0.3, -0.05, 0.73], [0, 1, 3, 5], n=5)
    """
    x, k, n = logistic_input(x, k, n)
    with pm.Model() as model:
        intercept, slope = pm.Flat("intercept"), pm.Flat("slope")
        logit = intercept + slope * pm.Data("x", x)
        pm.Binomial("successes", n=pm.Data("n", n), logit_p=logit, observed=pm.Data("k", k))
    return model
