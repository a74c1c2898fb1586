"""The chances of several outcomes, from how often each was seen."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.counting import multinomial_input


def multinomial(counts: ArrayLike, prior: ArrayLike = 1) -> pm.Model:
    """counts ~ Multinomial(n, p), with p ~ Dirichlet(prior): one number, or one for each cell.

    Returns a `pm.Model` of `p`.

    >>> bw.models.multinomial([9, 4, 2, 1, 0])
    """
    counts, prior = multinomial_input(counts, prior)
    with pm.Model() as model:
        p = pm.Dirichlet("p", a=pm.Data("prior", prior), shape=len(counts))
        pm.Multinomial(
            "observed", n=pm.Data("n", counts.sum()), p=p, observed=pm.Data("counts", counts)
        )
    return model
