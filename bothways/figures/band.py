"""The upper panel of a fit: the data, the curve and its band."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy.special import stdtrit

from bothways.figures.canvas import BAYESIAN, FREQUENTIST, GREY, INK, label
from bothways.figures.points import MOST_DOTS, MOST_ERROR_BARS, are_log, around, draw_points
from bothways.figures.ranges import enclosing
from bothways.results import Array, FittedData, Prediction
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent

# Safe for colour-blind readers, and unlike the two schools' colours.
GROUP_COLOURS = "#332288", "#117733", "#CC6677", "#999933", "#AA4499", "#44AA99", "#882255"
# In ranges of the data. A misreading that was left out must not flatten the rest.
REACH_OF_LEFT_OUT = 3.0
# In the same, on a log axis, where a tail or an error bar may fall through a hundred decades.
REACH_ON_LOG = 2.0
TALLEST = 3.0  # times the fullest bin, since a density may have a pole at an end


def draw_band(
    ax: Axes,
    data: FittedData,
    level: float,
    uncorrelated: bool = False,
    curves: Array | None = None,
    colour: Any = None,
) -> None:
    each = in_colours(data)
    for name, own, its_colour in each:
        found = own.prediction is not None or np.isfinite(own.fitted).any()
        words = name if data.groups else "data" if found else "data (there is no fit to draw)"
        _draw_data(ax, own, words, its_colour)
        line = its_colour if data.groups else colour or (BAYESIAN if own.bayesian else FREQUENTIST)
        _draw_curve(ax, own, level, line, named=not data.groups)
    bands = [own.prediction.sd for own in data.groups.values() if own.prediction is not None]
    if any(np.isfinite(own).any() for own in bands):
        ax.fill_between([], [], color=GREY, alpha=0.25, lw=0, label=f"{percent(level)} band")
    seen = _draw_left_out(ax, each)
    for _, own, _ in each:
        _draw_rival(ax, own)
    if data.prediction is not None:
        _draw_alternatives(ax, data.prediction, _half_width(data, level) * uncorrelated, curves)
    _set_limits(ax, [own for _, own, _ in each], seen)
    label(ax, data.x_label, data.y_label)


def in_colours(data: FittedData) -> list[tuple[str | None, FittedData, Any]]:
    """Each group with its colour, or else the whole. Of very many, the key names only a few."""
    count = len(data.groups)
    few = count <= len(GROUP_COLOURS)
    colours = GROUP_COLOURS if few else colormaps["viridis"](np.linspace(0, 0.9, count))
    named = np.linspace(0, count - 1, len(GROUP_COLOURS)).round()
    # Matplotlib's key passes over a label that starts with an underscore.
    return [
        (" " * name.startswith("_") + name if i in named else None, own, colours[i])
        for i, (name, own) in enumerate(data.groups.items())
    ] or [(None, data, INK)]


def ring_outliers(ax: Axes, data: FittedData, heights: Array) -> None:
    if data.outlying is not None and data.outlying.any():
        ringed = data.x[data.outlying], heights[data.outlying]
        ax.plot(*ringed, "o", color=INK, markersize=11, fillstyle="none", label="outlier")


def _draw_data(ax: Axes, data: FittedData, words: str | None, colour: Any) -> None:
    if data.edges is None:
        draw_points(ax, data.x, data.y, data.sigma, data.x_sigma, words, colour)
    elif colour is INK:
        ax.stairs(data.y, data.edges, fill=True, color=GREY, alpha=0.35, label=words, zorder=1)
    else:
        ax.stairs(data.y, data.edges, color=colour, linewidth=0.8, label=words, zorder=1)
    ring_outliers(ax, data, data.y)


def _draw_curve(ax: Axes, data: FittedData, level: float, colour: Any, named: bool) -> None:
    if (curve := data.prediction) is None:
        words = "fit at each row" if named or data.along_x else None
        _draw_at_rows(ax, data.x, data.fitted, "_", colour, words)
        return
    order = np.argsort(curve.x)
    grid, value = curve.x[order], curve.value[order]
    ax.plot(grid, value, color=colour, label="fit" if named else None, zorder=3)
    for (name, part), dashes in zip(data.components.items(), cycle(["--", ":", "-."])):
        words = " " * name.startswith("_") + name if named else None
        ax.plot(grid, part[order], dashes, color=colour, linewidth=1.2, label=words, zorder=3)
    if np.isfinite(half := _half_width(data, level) * curve.sd[order]).any():
        words = f"{percent(level)} band" if named else None
        style = {"color": colour, "alpha": 0.25, "lw": 0, "label": words, "zorder": 2}
        ax.fill_between(grid, value - half, value + half, **style)


def _draw_at_rows(ax: Axes, x: Array, y: Array, mark: str, colour: Any, words: str | None) -> None:
    """A formula that has other columns too is no curve in x."""
    if np.isfinite(y).any():
        few, some = len(x) <= MOST_ERROR_BARS, slice(None, None, len(x) // MOST_DOTS + 1)
        style = {"color": colour, "markersize": 9 if few else 2, "rasterized": not few}
        ax.plot(x[some], y[some], mark, mew=1.5, label=words, zorder=3, **style)


def _draw_rival(ax: Axes, data: FittedData) -> None:
    if not isinstance(rival := data.rival, Prediction | None):
        _draw_at_rows(ax, data.x, rival, "1", GREY, "rival at each row")
    elif rival is not None and np.isfinite(rival.value).any():
        ax.plot(rival.x, rival.value, "--", color=GREY, linewidth=1.2, label="rival", zorder=2.2)


def _draw_left_out(ax: Axes, each: list[tuple[str | None, FittedData, Any]]) -> Array:
    """Returns the heights of those that are drawn."""
    omitted = [(own.left_out, colour) for _, own, colour in each if own.left_out is not None]
    if not (count := sum(len(points[0]) for points, _ in omitted)):
        return np.zeros(0)
    log_x, log_y = are_log(ax)
    low, high = around(np.concatenate([own.y for _, own, _ in each]), log_y, REACH_OF_LEFT_OUT)
    near = [(low <= y) & (y <= high) & ((x > 0) | (not log_x)) for (x, y), _ in omitted]
    beyond, few = count - sum(map(np.sum, near)), count <= MOST_ERROR_BARS
    faint: dict[str, Any] = {"alpha": 0.45, "zorder": 0.5, "markersize": 5 if few else 2}
    mark, some = "x" if few else ".", slice(None, None, count // MOST_DOTS + 1)
    for ((x, y), colour), own in zip(omitted, near, strict=True):
        shade = GREY if colour is INK else colour
        ax.plot(x[own][some], y[own][some], mark, color=shade, rasterized=not few, **faint)
    words = "left out" + f" ({beyond:,} off the plot)" * bool(beyond)
    ax.plot([], [], mark, color=GREY, label=words, **faint)
    return np.concatenate([y[own] for ((_, y), _), own in zip(omitted, near, strict=True)])


def _draw_alternatives(ax: Axes, curve: Prediction, z: float, curves: Array | None) -> None:
    """Other fits and, unless `z` is zero, the band that ignores correlations."""
    order = np.argsort(curve.x)
    if curves is not None and len(curves):
        style: dict[str, Any] = {"color": GREY, "lw": 0.5, "alpha": 0.4, "zorder": 1}
        lines = ax.plot(curve.x[order], np.asarray(curves)[:, order].T, **style)
        lines[0].set_label("fits to other data sets")
    if z:
        # Far from x = 0 the wrong band is so wide that it would flatten everything else.
        room = enclosing(ax.get_ylim(), margin=1)
        for side in -z, z:
            edge = (curve.value + side * curve.sd_uncorrelated)[order]
            words = "band if the correlation is ignored (wrong)"
            ax.plot(curve.x[order], edge, color=GREY, linestyle="--", linewidth=1.2, label=words)
        if not are_log(ax)[1]:
            ax.set_ylim(*np.clip(enclosing(ax.dataLim.intervaly, margin=0.05), *room))


def _set_limits(ax: Axes, each: list[FittedData], left_out: Array) -> None:
    heights = np.concatenate([left_out, *(own.y for own in each)])
    left = [own.left_out[0] for own in each if own.left_out is not None]
    places = np.concatenate([*left, *(own.x if own.edges is None else own.edges for own in each)])
    if are_log(ax)[0] and places.min() <= 0:  # the curve runs on towards zero
        ax.set_xlim(left=around(places, True, 0.05)[0])
    if are_log(ax)[1]:
        wanted = np.concatenate([heights, *map(_beyond_the_points, each)])
        within = np.clip(wanted[wanted > 0], *around(heights, True, REACH_ON_LOG))
        low, high = around(within, True, 0.06)
        # Empty bins lie below every count, and the shortest bar must still show.
        low = low if each[0].edges is None else min(low, heights[heights > 0].min() / 2)
        ax.set_ylim(low, high)
    elif each[0].edges is not None:
        fullest = np.nanmax(np.concatenate([heights, *(own.fitted for own in each)]))
        ax.set_ylim(0, min(ax.get_ylim()[1], TALLEST * fullest))


def _beyond_the_points(data: FittedData) -> Array:
    """The heights of the error bars' ends, and of a curve's peak and its part outside the data."""
    heights = [np.zeros(0)]
    if data.sigma is not None and data.edges is None:
        # A bar that reaches nearly to zero runs off the axis.
        heights += [data.y + data.sigma, np.maximum(data.y - data.sigma, data.y / 2)]
    if (curve := data.prediction) is not None:
        outside = (curve.x < data.x.min()) | (curve.x > data.x.max())
        heights.append(curve.value[(outside & (data.edges is None)) | (curve.value > data.y.max())])
    return np.concatenate(heights)


def _half_width(data: FittedData, level: float) -> float:
    return normal_quantile(level) if data.dof is None else float(stdtrit(data.dof, (1 + level) / 2))
