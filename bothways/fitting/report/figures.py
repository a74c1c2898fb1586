"""The figures of a fit."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from bothways import plots
from bothways.diagnostics import read_draws
from bothways.figures.canvas import label, legend
from bothways.figures.curves import draw_points
from bothways.figures.regions import LEVELS, dots
from bothways.results import Prediction

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

GRID = 1500


def figures_of(result: "FitResult") -> dict[str, Figure]:
    drawn = {"fit": _fit(result), "posterior": _posterior(result), "contours": _contours(result)}
    return {name: axes.figure for name, axes in drawn.items() if axes is not None}


def _fit(result: "FitResult") -> Any:
    columns, errors, fitted = result.columns, result.errors, result.fitted
    x, x_label = columns.selection.rows.astype(float), "row"
    if columns.x is not None:
        x, x_label = columns.selection.values[columns.x], columns.label(columns.x)
    if not np.isfinite(fitted).all():
        ax = plots.new_axes()
        sigma = errors.bars(columns.y) if errors.known else None
        draw_points(ax, x, columns.y, sigma, errors.x_sigma, "data (there is no fit to draw)")
        label(ax, x_label, columns.y_label)
        legend(ax)
        return ax
    return plots.fit(
        x,
        columns.y,
        _along(result, x),
        fitted,
        sigma=errors.bars(fitted) if errors.known else None,
        x_sigma=errors.x_sigma,
        dof=None if errors.known else result.least_squares.dof,
        x_label=x_label,
        y_label=columns.y_label,
    )


def _along(result: "FitResult", x: Any) -> Prediction | None:
    """The curve over the data and any places asked for; None if it depends on other columns."""
    inputs = result.columns.inputs
    if set(inputs.values()) - {result.columns.x}:
        return None
    reach = np.concatenate([x, *([] if result.places is None else result.places.data.values())])
    grid = np.linspace(reach.min(), reach.max(), GRID)
    found = result.solved.predict(dict.fromkeys(inputs, grid))
    value, sd = (
        np.where(np.isfinite(own), own, np.nan) + 0 * grid for own in (found.value, found.sd)
    )
    return Prediction(grid, value, sd, sd)


def _posterior(result: "FitResult") -> Any:
    exact = result.analytic
    if result.draws is not None:
        return plots.corner(result.draws, exact)
    return plots.both_ways(exact) if exact is not None and exact.posterior.proper else None


def _contours(result: "FitResult") -> Any:
    """The likelihood's joint regions for the most correlated pair of parameters."""
    fit, exact = result.least_squares, result.analytic
    mle = None if result.pymc is None else result.pymc.mle
    if len(fit.names) < 2 or not np.all(fit.sd > 0) or (mle is not None and mle.raised):
        return None
    strength = np.abs(fit.correlation)
    pair = max(combinations(range(len(fit.names)), 2), key=lambda pair: strength[pair])
    a, b = (fit.names[i] for i in pair)
    if exact is not None and len(exact.mle.names) == 2 and exact.log_likelihood is not None:
        return plots.contours(exact, a, b, draws=result.draws)
    if mle is None or not hasattr(mle, "contour"):
        return None
    ax = plots.new_axes(size=(6, 5))
    if result.draws is not None:
        dots(ax, read_draws(result.draws, [a, b]).points)
    return plots.outlines({level: mle.contour(a, b, level) for level in LEVELS}, mle, a, b, ax=ax)
