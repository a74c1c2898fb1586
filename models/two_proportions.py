"""Two proportions, and their difference."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.counting import two_proportions_input


def two_proportions(k: ArrayLike, n: ArrayLike, prior: ArrayLike = (1, 1)) -> pm.Model:
    """kᵢ ~ Binomial(nᵢ, pᵢ) in two groups, with the prior Beta(a, b) on each pᵢ.

    Returns a `pm.Model` of `p`, with the Deterministic `difference`, p[1] − p[0].

    >>> bw.models.two_proportions([7, 14], 20)
    """
    k, n, prior = two_proportions_input(k, n, prior)
    with pm.Model() as model:
        shapes = pm.Data("prior", prior)
        p = pm.Beta("p", alpha=shapes[0], beta=shapes[1], shape=2)
        pm.Deterministic("difference", p[1] - p[0])
        pm.Binomial("successes", n=pm.Data("n", n), p=p, observed=pm.Data("k", k))
    return model
