"""The deviance: twice the fall in ln L from the saturated model, which fits every observation."""

from collections.abc import Callable
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from bothways.assessment.pointwise import Pointwise
from bothways.inference import Density, Variable, lowered, with_gammas_paired

# From the data and a distribution's parameters, those with its centre at the data.
SATURATED: dict[Any, Callable[..., tuple[Any, ...]]] = {
    **dict.fromkeys(
        [pm.Normal, pm.MvNormal, pm.Laplace, pm.Cauchy, pm.Logistic],
        lambda y, centre, width: (y, width),
    ),
    pm.StudentT: lambda y, nu, centre, width: (nu, y, width),
    pm.LogNormal: lambda y, centre, width: (pt.log(y), width),
    pm.Poisson: lambda y, mean: (y,),
    pm.Exponential: lambda y, scale: (y,),
    pm.Gamma: lambda y, shape, scale: (shape, y / shape),
    pm.Binomial: lambda y, n, p: (n, y / pt.maximum(n, 1)),
    pm.NegativeBinomial: lambda y, n, p: (n, n / (n + y)),
    pm.Multinomial: lambda y, n, p: (n, y / pt.maximum(y.sum(axis=-1, keepdims=True), 1)),
}


def deviance_of(density: Density) -> tuple[Pointwise, list[str]]:
    """With the names of the variables that have no saturated model, and so give −2 ln L."""
    parts = density.graphs.parts
    saturated = {rv: _saturated(density, rv) for rv in parts.observed}
    falls = [(0 if best is None else best) - parts.factors[rv] for rv, best in saturated.items()]
    plain = [rv.name for rv, best in saturated.items() if best is None]
    total = [2 * sum(fall.sum() for fall in falls)]
    moving = [parts.values[rv] for rv in parts.parameters]
    return Pointwise(density, with_gammas_paired(lowered(total), moving)), plain


def _saturated(density: Density, rv: Variable) -> Variable | None:
    parts, node = density.graphs.parts, rv.owner
    for family, at_the_data in SATURATED.items():
        if isinstance(node.op, family):
            y, *given = parts.in_values([rv, *node.op.dist_params(node)])
            return family.logp(y, *at_the_data(y.astype("float64"), *given))
    return None
