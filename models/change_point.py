"""The time at which a rate of counts changed."""

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bothways.validate.irregular import change_point_input


def change_point(counts: ArrayLike, prior: ArrayLike = (1, 1)) -> pm.Model:
    """The first `change` counts are Poisson(early), and the rest Poisson(late).

    Each change from 1 to n − 1 is equally likely, and each rate has a Gamma(shape, rate) prior.

    Returns a `pm.Model` of the whole number `change`, and of `early` and `late`.

    >>> bw.models.change_point([4, 5, 3, 6, 1, 0, 2, 1])
    """
    counts, prior = change_point_input(counts, prior)
    with pm.Model() as model:
        series, gamma = pm.Data("counts", counts), pm.Data("prior", prior)
        change = pm.DiscreteUniform("change", 1, series.size - 1)
        early = pm.Gamma("early", alpha=gamma[0], beta=gamma[1])
        late = pm.Gamma("late", alpha=gamma[0], beta=gamma[1])
        rate = pt.where(pt.arange(series.size) < change, early, late)
        pm.Poisson("events", mu=rate, observed=series)
    return model
