"""The figures of a fit."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from bothways import plots

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult


def figures_of(result: "FitResult") -> dict[str, Figure]:
    drawn = {
        "fit": plots.fit(result),
        "posterior": _posterior(result),
        "contours": _contours(result),
    }
    return {name: axes.figure for name, axes in drawn.items() if axes is not None}


def _posterior(result: "FitResult") -> Any:
    exact = result.analytic
    if result.draws is not None:
        return plots.corner(result)
    return plots.both_ways(result) if exact is not None and exact.posterior.proper else None


def _contours(result: "FitResult") -> Any:
    """The likelihood's joint regions for the most correlated pair of parameters."""
    fit, side = result.least_squares, result.analytic or result.pymc
    if len(fit.names) < 2 or not np.all(fit.sd > 0) or side is None or side.mle.raised:
        return None
    strength = np.abs(fit.correlation)
    pair = max(combinations(range(len(fit.names)), 2), key=lambda pair: strength[pair])
    a, b = (fit.names[i] for i in pair)
    return plots.contours(result, a, b, of="likelihood")
