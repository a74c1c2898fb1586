"""A start for a linear mixed model that leaves only the ratios of its scales to be searched for."""

import numpy as np

from bothways.errors import InputError
from bothways.inference.marginal.choice import likelihood_from
from bothways.inference.marginal.density import Marginal
from bothways.inference.model.density import Density
from bothways.results import Array

# The share by which the cost may depart from the form that the rescaling takes for granted.
MISMATCH = 1e-6
# Data within this factor of 1 are reached from the model's own start, which saves a compile.
FAR = 1e8


@np.errstate(all="ignore")
def rough_start(marginal: Marginal, unit: float = 1.0) -> Array:
    """The best coefficients at the model's start, and then the best common factor of the scales.

    With the logarithm of that factor u, the cost is n·u + Q·exp(−2u)/2. It is tried from `unit`.
    """
    start, linear, graphs = marginal.start, marginal.linear, marginal.graphs
    if any(not isinstance(graphs.parts.starts[rv], str | None) for rv in graphs.free):
        return start
    start = np.asarray(start + np.log(unit) * marginal.logarithmic, dtype=np.float64)
    point = start.copy()
    if linear.any():
        steps = np.diag(np.maximum(np.abs(start), unit))[linear]
        slope = marginal(start + np.vstack([0 * start, steps]))[1] @ steps.T
        if not np.isfinite(slope).all():
            return start
        point -= np.linalg.lstsq(slope[1:] - slope[0], slope[0], rcond=MISMATCH)[0] @ steps
    cost, slope = marginal(np.vstack([point + np.outer([0, 1, 2], marginal.logarithmic), start]))
    if not cost[0] <= cost[-1]:
        return start
    first, second, third = slope[:3] @ marginal.logarithmic
    squares = (second - first) / -np.expm1(-2)
    is_of_that_form = abs((third - second) * np.exp(2) / (second - first) - 1) < MISMATCH
    if is_of_that_form and np.isfinite(shift := np.log(squares / (first + squares)) / 2):
        point += shift * marginal.logarithmic
    return point


def start_in_scale(density: Density) -> Array | None:
    """For sampling a linear mixed model whose data are far from 1 in size, and otherwise None."""
    parts = density.graphs.parts
    observed = [density.data[own] for own in parts.observed.values() if own in density.data]
    size = max((np.abs(own).max(initial=0) for own in observed), default=0)
    if not size or 1 / FAR < size < FAR or parts.discrete or parts.missing:
        return None
    try:
        marginal = likelihood_from(density.graphs)
    except InputError:
        return None
    if not (isinstance(marginal, Marginal) and marginal.is_linear):
        return None
    whole = marginal.conditional(rough_start(marginal, size)[None]).points
    point = density.coordinates(marginal.joint.parameters(whole))[0]
    return point if np.isfinite(point).all() else None
