"""A proportion, from successes among trials."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.counting import binomial_input


def binomial(k: ArrayLike, n: ArrayLike, prior: ArrayLike = (1, 1)) -> pm.Model:
    """k ~ Binomial(n, p), with the prior p ~ Beta(a, b).

    Returns a `pm.Model` of `p`.

    >>> bw.models.binomial(3, 12)
    """
    k, n, prior = binomial_input(k, n, prior)
    with pm.Model() as model:
        shapes = pm.Data("prior", prior)
        p = pm.Beta("p", alpha=shapes[0], beta=shapes[1])
        pm.Binomial("successes", n=pm.Data("n", n), p=p, observed=pm.Data("k", k))
    return model
