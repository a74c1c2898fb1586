"""A start for a linear mixed model that leaves only the ratios of its scales to be searched for."""

import numpy as np

from bothways.inference.marginal.density import Marginal
from bothways.results import Array

# The share by which the cost may depart from the form that the rescaling takes for granted.
MISMATCH = 1e-6


@np.errstate(all="ignore")
def rough_start(marginal: Marginal) -> Array:
    """The best coefficients at the model's start, and then the best common factor of the scales.

    With the logarithm of that factor u, the cost is n·u + Q·exp(−2u)/2.
    """
    start, linear, graphs = marginal.start, marginal.linear, marginal.graphs
    if any(not isinstance(graphs.parts.starts[rv], str | None) for rv in graphs.free):
        return start
    point = start.copy()
    if linear.any():
        steps = np.diag(np.maximum(np.abs(start), 1))[linear]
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
