"""The figures of a fit."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from bothways import plots
from bothways.results.rounding import percent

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
        drawn["fit"] = plots.fit(result, summary=False, axes=axes)
    else:
        drawn["fit"] = plots.band(result, ax=plots.new_axes(size=(NARROW, NARROW)))
    if "posterior" in result.figures and result.posterior is not None:
        names = result.posterior.names[:MOST_STACKED]
        axes = plots.new_axes(len(names), size=(NARROW, 1.5 + 1.8 * len(names)))
        drawn["posterior"] = plots.both_ways(result, names=names, axes=axes)
    if "contours" in result.figures:
        drawn["contours"] = _contours(result, plots.new_axes(size=(NARROW, 4.6)))
    return {name: axes.figure for name, axes in drawn.items()}


def caption_of(result: "FitResult") -> str:
    """What the figure `fit` shows."""
    curve, data = result.problem.curve, result.fitted_data
    parts = list(data.groups.values()) or [data]
    shown = "A histogram of the events" if curve.events else "The data"
    if not np.isfinite(data.fitted).all():
        return f"{shown}. There is no fit to draw."
    has_band = any(own.prediction is not None for own in parts)
    fit = f"the {'least-squares' if curve.is_gaussian else 'maximum-likelihood'} fit"
    said = [f"{shown} and {fit}."]
    if curve.events and not curve.events.bins:
        said.append("The fit uses each event's own value, and not these bins.")
    if has_band:
        said.append(
            f"Any band is the curve's own {percent(result.level)} interval at each place, to first "
            "order and with the parameters' correlations included."
        )
    elif data.along_x:
        said.append("The formula has other columns too, so the fit is marked at each row.")
    else:
        said.append("The formula has several columns, so the data are drawn against the fit.")
    below = "the residuals" if data.sigma is None else "the pulls: data − fit, over its error"
    if curve.events:
        below = "the pulls: how many Poisson errors each bin is from the fit, by its deviance"
    said.append(f"Below are {below}." + " The strip spans ±1." * (data.sigma is not None))
    if any(own.left_out is not None and len(own.left_out[0]) for own in parts) and data.along_x:
        said.append("Faint points were left out of the fit.")
    if result.outlying_rows:
        said.append("Rings mark the outliers.")
    return " ".join(said)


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
