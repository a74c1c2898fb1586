"""Groups whose chances of success are drawn from one Beta distribution."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.groups import pooled_proportions_input


def pooled_proportions(k: ArrayLike, n: ArrayLike) -> pm.Model:
    """kᵢ ~ Binomial(nᵢ, pᵢ), pᵢ ~ Beta(a, b), with the prior (a + b)^(−5/2).

    The parameters are mu = a/(a + b) and log_size = ln(a + b), in which that prior is
    exp(−log_size/2).

    Returns a `pm.Model` of `mu`, `log_size` and `p`, with the Deterministics `a` and `b`.

    >>> bw.models.pooled_proportions([1, 9, 4, 0, 12], n=20)
    """
    k, n = pooled_proportions_input(k, n)
    with pm.Model() as model:
        mu, log_size = pm.Uniform("mu", 0, 1), pm.Flat("log_size")
        pm.Potential("prior_size", -log_size / 2)
        a = pm.Deterministic("a", mu * pm.math.exp(log_size))
        b = pm.Deterministic("b", (1 - mu) * pm.math.exp(log_size))
        trials = pm.Data("n", n)
        p = pm.Beta("p", a, b, shape=trials.shape)
        pm.Binomial("successes", n=trials, p=p, observed=pm.Data("k", k))
    return model
