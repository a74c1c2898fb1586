"""A fitted curve over its data, and the residuals."""

from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from bothways.errors import InputError
from bothways.figures.canvas import (
    BAYESIAN,
    FREQUENTIST,
    GREY,
    INK,
    Panels,
    label,
    legend,
    new_axes,
    panels,
)
from bothways.figures.fitted import fitted_data_of
from bothways.figures.ranges import enclosing
from bothways.figures.sides import level_of, refusal
from bothways.results import Array, FittedData, Prediction
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent
from bothways.validate.arrays import same_length, vector

MOST_ERROR_BARS = 300
MOST_DOTS = 10_000
CELLS = (240, 120)
RESIDUAL_GROUPS = 40
# Safe for colour-blind readers, and unlike the two schools' colours.
GROUP_COLOURS = "#332288", "#117733", "#CC6677", "#999933", "#AA4499", "#44AA99", "#882255"
# It starts well short of white, so that a lone outlier among a million points still shows.
SHADES = LinearSegmentedColormap.from_list("counts", ["#C8C8C8", "#555555"])


def band(
    x: Any,
    y: ArrayLike | None = None,
    prediction: Prediction | None = None,
    *,
    sigma: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
    uncorrelated: bool = False,
    curves: Array | None = None,
    level: float | None = None,
    dof: int | None = None,
    colour: str | None = None,
    x_label: str | None = None,
    y_label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The data, the fitted curve and its band. Returns the axes.

    Pass a fit, or the solution or comparison of a line, polynomial or curve. A `prediction` sets
    another range. Or pass the data and a `prediction`, with `dof` for Student's band if the noise
    was estimated. `uncorrelated` adds the band that ignores correlations, and `curves` are other
    fits at `prediction.x`.

    >>> bw.plots.band(exact, level=0.95)
    >>> bw.plots.band(exact, prediction=exact.predict(np.linspace(0, 5)), uncorrelated=True)
    """
    if y is None:
        data = _with(fitted_data_of("band", x), prediction=prediction)
    elif isinstance(prediction, Prediction):
        data = _from_arrays(x, y, prediction, np.zeros(0))
    else:
        raise refusal("band", "a result alone, or x, y and solution.predict(x)", prediction)
    data = _with(data, sigma=sigma, x_sigma=x_sigma, dof=dof, x_label=x_label, y_label=y_label)
    ax = ax or new_axes()
    _draw_band(ax, _on_one_axis(data), level_of(level, x), uncorrelated, curves, colour)
    legend(ax)
    return ax


def residuals(
    x: Any,
    residuals: ArrayLike | None = None,
    *,
    sigma: ArrayLike | None = None,
    x_label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Data minus fit, from a result that `band` takes or from two arrays. Returns the axes.

    With many points, the means of groups show any trend that is left.

    >>> bw.plots.residuals(exact)
    """
    if residuals is None:
        data = fitted_data_of("residuals", x)
    else:
        data = _from_arrays(x, residuals, None, np.zeros(np.size(residuals)))
    if not np.isfinite(data.fitted).all():
        raise InputError("residuals needs a fitted curve, and this fit found none")
    ax = ax or new_axes(size=(7, 2.5))
    data = data if residuals is not None else _on_one_axis(data)
    _draw_residuals(ax, _with(data, sigma=sigma, x_label=x_label))
    return ax


def fit(
    x: Any,
    y: ArrayLike | None = None,
    prediction: Prediction | None = None,
    fitted: ArrayLike | None = None,
    *,
    sigma: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
    uncorrelated: bool = False,
    curves: Array | None = None,
    level: float | None = None,
    dof: int | None = None,
    colour: str | None = None,
    x_label: str | None = None,
    y_label: str | None = None,
    axes: Any = None,
) -> Panels:
    """`band` above `residuals`. Returns an array of the two axes.

    Pass a result that `band` takes, or arrays, where `fitted` is the curve at `x`. A fit to several
    columns has no `prediction`, and is drawn against its fitted values.

    >>> bw.plots.fit(comparison, x_label="time (s)")
    """
    if y is None:
        data = _with(fitted_data_of("fit", x), prediction=prediction)
    elif isinstance(prediction, Prediction | None) and fitted is not None:
        same_length(y=vector("y", y), fitted=(fitted := vector("fitted", fitted)))
        data = _from_arrays(fitted if prediction is None else x, y, prediction, fitted)
    else:
        raise InputError("fit needs a result alone, or x, y, solution.predict(x) and fitted values")
    data = _with(data, sigma=sigma, x_sigma=x_sigma, dof=dof, x_label=x_label, y_label=y_label)
    data, found = _on_one_axis(data), np.isfinite(data.fitted).all()
    if found or axes is not None:
        grid = panels(axes, 2, sharex=True, height_ratios=(3, 1.2), size=(7, 5.4))
    else:
        grid = panels(None, 1)
    _draw_band(grid[0], data, level_of(level, x), uncorrelated, curves, colour)
    if found:
        label(grid[0], "")
        _draw_residuals(grid[1], data)
    legend(grid)
    return grid


def _from_arrays(x: Any, y: Any, prediction: Prediction | None, fitted: Array) -> FittedData:
    return FittedData(x=vector("x", x), y=vector("y", y), fitted=fitted, prediction=prediction)


def _with(data: FittedData, **given: Any) -> FittedData:
    return replace(data, **{name: value for name, value in given.items() if value is not None})


def _on_one_axis(data: FittedData) -> FittedData:
    """A fit to several columns is drawn against its fitted values, with no band."""
    curves = [own.prediction for own in (data, *data.groups.values())]
    if any(curves) or not np.isfinite(data.fitted).all():
        return data
    ends, unknown = np.array(enclosing(data.fitted)), np.full(2, np.nan)
    line = Prediction(ends, ends, unknown, unknown)
    moved = replace(data, x=data.fitted, prediction=line, x_label=f"fitted {data.y_label}")
    return replace(moved, x_sigma=None, left_out=None, groups={}, rival=None)


def _draw_band(
    ax: Axes,
    data: FittedData,
    level: float,
    uncorrelated: bool,
    curves: Array | None,
    colour: str | None,
) -> None:
    if data.groups:
        _draw_groups(ax, data, level)
        return
    prediction, colour = data.prediction, colour or (BAYESIAN if data.bayesian else FREQUENTIST)
    words = "data" if prediction else "data (there is no fit to draw)"
    if data.edges is None:
        draw_points(ax, data.x, data.y, data.sigma, data.x_sigma, words)
    else:
        ax.stairs(data.y, data.edges, fill=True, color=GREY, alpha=0.35, label=words, zorder=1)
    label(ax, data.x_label, data.y_label)
    _draw_extras(ax, data)
    if prediction is None:
        return
    z = _half_width(data, level)
    order = np.argsort(prediction.x)
    grid, value = prediction.x[order], prediction.value[order]
    if curves is not None and len(curves):
        lines = ax.plot(
            grid, np.asarray(curves)[:, order].T, color=GREY, lw=0.5, alpha=0.4, zorder=1
        )
        lines[0].set_label("fits to other data sets")
    ax.plot(grid, value, color=colour, label="fit", zorder=3)
    for (name, part), dashes in zip(data.components.items(), cycle(["--", ":", "-."])):
        ax.plot(grid, part[order], dashes, color=colour, linewidth=1.2, label=name, zorder=3)
    if np.isfinite(half := z * prediction.sd[order]).any():
        words = f"{percent(level)} band"
        ax.fill_between(
            grid, value - half, value + half, color=colour, alpha=0.25, lw=0, label=words, zorder=2
        )
    if data.edges is not None:  # a density may have a pole at an end
        ax.set_ylim(0, min(ax.get_ylim()[1], 3 * max(data.y.max(), data.fitted.max())))
    if uncorrelated:
        # Far from x = 0 the wrong band is so wide that it would flatten everything else.
        room = enclosing(ax.get_ylim(), margin=1)
        for side in -z, z:
            edge = value + side * prediction.sd_uncorrelated[order]
            words = "band if the correlation is ignored (wrong)"
            ax.plot(grid, edge, color=GREY, linestyle="--", linewidth=1.2, label=words)
        ax.set_ylim(*np.clip(enclosing(ax.dataLim.intervaly, margin=0.05), *room))


def _half_width(data: FittedData, level: float) -> float:
    return normal_quantile(level) if data.dof is None else float(stdtrit(data.dof, (1 + level) / 2))


def _in_colours(data: FittedData) -> list[tuple[str | None, FittedData, Any]]:
    """Each group with its colour. Of very many, the legend names a few along a scale."""
    count = len(data.groups)
    colours = (
        GROUP_COLOURS
        if count <= len(GROUP_COLOURS)
        else colormaps["viridis"](np.linspace(0, 0.9, count))
    )
    named = np.linspace(0, count - 1, len(GROUP_COLOURS)).round()
    return [
        (name if i in named else None, own, colours[i])
        for i, (name, own) in enumerate(data.groups.items())
    ]


def _draw_groups(ax: Axes, data: FittedData, level: float) -> None:
    for name, own, colour in _in_colours(data):
        draw_points(ax, own.x, own.y, own.sigma, own.x_sigma, name, colour)
        _draw_extras(ax, own)
        if (curve := own.prediction) is not None:
            half = _half_width(own, level) * curve.sd
            ax.plot(curve.x, curve.value, color=colour, zorder=3)
            ax.fill_between(
                curve.x, curve.value - half, curve.value + half, color=colour, alpha=0.2, lw=0
            )
    label(ax, data.x_label, data.y_label)


def _draw_extras(ax: Axes, data: FittedData) -> None:
    """Rings on outliers, the points that were left out, and a rival's curve."""
    if data.outlying is not None and data.outlying.any():
        ringed = data.x[data.outlying], data.y[data.outlying]
        ax.plot(*ringed, "o", color=INK, markersize=11, fillstyle="none", label="outlier")
    if data.left_out is not None and (count := len(data.left_out[0])):
        few = count <= MOST_ERROR_BARS
        faint: dict[str, Any] = {"color": GREY, "alpha": 0.45, "zorder": 0.5, "rasterized": not few}
        shown = slice(None, None, count // MOST_DOTS + 1)
        x, y = (own[shown] for own in data.left_out)
        ax.plot(x, y, "x" if few else ".", markersize=5 if few else 2, label="left out", **faint)
    if data.rival is not None and np.isfinite(data.rival.value).any():
        ax.plot(data.rival.x, data.rival.value, "--", color=GREY, linewidth=1.2, label="rival")


def _draw_residuals(ax: Axes, data: FittedData) -> None:
    x, misses = data.x, data.y - data.fitted
    for _, own, colour in _in_colours(data) or [(None, data, INK)]:
        draw_points(ax, own.x, own.y - own.fitted, own.sigma, colour=colour)
    ax.axhline(0, color=BAYESIAN if data.bayesian else FREQUENTIST, linewidth=1, zorder=3)
    if len(x) > MOST_ERROR_BARS:
        group = np.digitize(x, np.linspace(x.min(), x.max(), RESIDUAL_GROUPS + 1)[1:-1])
        counts = np.bincount(group)
        means = [np.bincount(group, own)[counts > 0] / counts[counts > 0] for own in (x, misses)]
        ax.plot(*means, "o", color=INK, markerfacecolor="white", markersize=4, zorder=4)
    label(ax, data.x_label, "data − fit")


def draw_points(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
    words: str | None = None,
    colour: str = INK,
) -> tuple[Array, Array]:
    """Error bars for a few points, dots for more, and a map of their density for very many."""
    x, y = vector("x", x), vector("y", y)
    same_length(x=x, y=y)
    if len(x) <= MOST_ERROR_BARS:
        size = 4 if len(x) <= 60 else 2.5
        style: dict[str, Any] = {
            "color": colour,
            "markersize": size,
            "elinewidth": size / 5,
            "zorder": 2.5,
        }
        ax.errorbar(x, y, sigma, x_sigma, "o", label=words, **style)
    elif len(x) <= MOST_DOTS:
        dots = GREY if colour is INK else colour
        ax.plot(x, y, ".", color=dots, markersize=2.5, zorder=1, rasterized=True, label=words)
    else:
        ranges = enclosing(x, margin=0.01), enclosing(y, margin=0.02)
        counts, x_edges, y_edges = np.histogram2d(x, y, CELLS, ranges)
        shading: dict[str, Any] = {
            "cmap": SHADES,
            "norm": LogNorm(1, max(counts.max(), 2)),
            "rasterized": True,
        }
        ax.pcolormesh(x_edges, y_edges, np.ma.masked_equal(counts.T, 0), **shading)
        ax.plot([], [], "s", color=GREY, label=words and f"{words}: {len(x):,} points")
    return x, y
