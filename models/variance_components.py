"""Repeated readings of groups that are drawn from one population."""

import pymc as pm
from numpy.typing import ArrayLike

from bothways.validate.groups import variance_components_input


def variance_components(y: ArrayLike, group: ArrayLike) -> pm.Model:
    """yᵢ ~ N(μ + effect[groupᵢ], σ²), effect ~ N(0, τ²), with flat priors on μ and τ, and 1/σ.

    `group` has a label for each reading. The effects follow the sorted labels.

    Returns a `pm.Model` of `mu`, `tau`, `sigma` and `effect`.

    >>> bw.models.variance_components([5.1, 5.5, 6.9, 6.4, 4.2, 4.9], group=list("AABBCC"))
    """
    y, index, labels = variance_components_input(y, group)
    with pm.Model(coords={"label": labels}) as model:
        mu, tau, sigma = pm.Flat("mu"), pm.HalfFlat("tau"), pm.HalfFlat("sigma")
        pm.Potential("prior_sigma", -pm.math.log(sigma))
        effect = pm.Normal("effect", 0, tau, dims="label")
        pm.Normal("readings", mu + effect[pm.Data("group", index)], sigma, observed=pm.Data("y", y))
    return model
