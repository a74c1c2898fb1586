"""The figures of a fit."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from bothways import plots

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

# In inches: a phone shows this at about its true size.
NARROW = 3.9
MOST_STACKED = 6


def figures_of(result: "FitResult") -> dict[str, Figure]:
    drawn = {
        "fit": plots.fit(result),
        "posterior": _posterior(result),
        "contours": _contours(result),
    }
    return {name: axes.figure for name, axes in drawn.items() if axes is not None}


def narrow_figures_of(result: "FitResult") -> dict[str, Figure]:
    """The same for a phone: drawn small, so that their text stays legible, and in one column."""
    drawn: dict[str, Any] = {}
    if np.isfinite(result.fitted).all():
        axes = plots.new_axes(2, size=(NARROW, 4.8), sharex=True, height_ratios=(3, 1.2))
        drawn["fit"] = plots.fit(result, axes=axes)
    else:
        drawn["fit"] = plots.band(result, ax=plots.new_axes(size=(NARROW, NARROW)))
    if "posterior" in result.figures and result.posterior is not None:
        names = result.posterior.names[:MOST_STACKED]
        axes = plots.new_axes(len(names), size=(NARROW, 1.5 + 1.8 * len(names)))
        drawn["posterior"] = plots.both_ways(result, names=names, axes=axes)
    if "contours" in result.figures:
        drawn["contours"] = _contours(result, plots.new_axes(size=(NARROW, 4.6)))
    return {name: axes.figure for name, axes in drawn.items()}


def _posterior(result: "FitResult") -> Any:
    exact = result.analytic
    if result.draws is not None:
        return plots.corner(result)
    return plots.both_ways(result) if exact is not None and exact.posterior.proper else None


def _contours(result: "FitResult", ax: Any = None) -> Any:
    """The likelihood's joint regions for the most correlated pair of parameters."""
    fit, side = result.least_squares, result.analytic or result.pymc
    if len(fit.names) < 2 or not np.all(fit.sd > 0) or side is None or side.mle.raised:
        return None
    strength = np.abs(fit.correlation)
    pair = max(combinations(range(len(fit.names)), 2), key=lambda pair: strength[pair])
    a, b = (fit.names[i] for i in pair)
    return plots.contours(result, a, b, of="likelihood", ax=ax)
