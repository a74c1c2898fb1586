"""A fitted curve over its data, and the residuals."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.figures.band import draw_band, in_colours, ring_outliers
from bothways.figures.canvas import (
    BAYESIAN,
    FREQUENTIST,
    GREY,
    INK,
    Panels,
    heading,
    label,
    legend,
    log_scale,
    new_axes,
    panels,
)
from bothways.figures.fitted import fitted_data_of
from bothways.figures.points import MOST_ERROR_BARS, are_log, draw_points, spaced
from bothways.figures.ranges import enclosing
from bothways.figures.sides import level_of, refusal
from bothways.results import Array, FittedData, Prediction
from bothways.validate.arrays import same_length, vector

RESIDUAL_GROUPS = 40
UNNAMED = "x", "row"  # the labels that an axis has by default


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
    log_x: bool | None = None,
    log_y: bool | None = None,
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
    data, ax = _on_one_axis(_with(data, log_x=log_x, log_y=log_y)), ax or new_axes()
    _set_scales(ax, data, data.log_y)
    draw_band(ax, data, level_of(level, x), uncorrelated, curves, colour)
    legend(ax)
    return ax


def residuals(
    x: Any,
    residuals: ArrayLike | None = None,
    *,
    sigma: ArrayLike | None = None,
    x_label: str | None = None,
    pulls: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Data minus fit, from a result that `band` takes or from two arrays. Returns the axes.

    `pulls` divides them by their errors. With many points, the means of groups show any trend
    that is left.

    >>> bw.plots.residuals(exact)
    """
    if residuals is None:
        data = fitted_data_of("residuals", x)
    else:
        data = _from_arrays(x, residuals, None, np.zeros(np.size(residuals)))
    if not np.isfinite(data.fitted).any():
        raise InputError("residuals needs a fitted curve, and this fit found none")
    ax = ax or new_axes(size=(7, 2.5))
    data = data if residuals is not None else _on_one_axis(data)
    _draw_residuals(ax, _with(data, sigma=sigma, x_label=x_label), pulls)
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
    log_x: bool | None = None,
    log_y: bool | None = None,
    pulls: bool | None = None,
    summary: bool = True,
    axes: Any = None,
) -> Panels:
    """`band` above `residuals`. Returns an array of the two axes.

    Pass a result that `band` takes, or arrays, where `fitted` is the curve at `x`. A fit to several
    columns has no `prediction`, and is drawn against its fitted values. For a result of `bw.fit`,
    the `summary` above the panels has the numbers to quote, and the lower panel has the `pulls`
    if errors were given.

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
    data = _on_one_axis(_with(data, log_x=log_x, log_y=log_y))
    found, said = np.isfinite(data.fitted).any(), data.summary * summary
    if found or axes is not None:
        size = 7, 5.4 + 0.5 * bool(said)
        grid = panels(axes, 2, sharex=True, height_ratios=(3, 1.2), size=size)
    else:
        grid = panels(None, 1)
    hidden = _set_scales(grid[0], data, data.log_y)
    draw_band(grid[0], data, level_of(level, x), uncorrelated, curves, colour)
    heading(grid[0], [*said, *hidden])
    if found:
        label(grid[0], "")
        has_pulls = data.pulls is not None and data.sigma is not None
        _draw_residuals(grid[1], data, has_pulls if pulls is None else pulls)
    legend(grid)
    return grid


def _from_arrays(x: Any, y: Any, prediction: Prediction | None, fitted: Array) -> FittedData:
    return FittedData(x=vector("x", x), y=vector("y", y), fitted=fitted, prediction=prediction)


def _with(data: FittedData, **given: Any) -> FittedData:
    return replace(data, **{name: value for name, value in given.items() if value is not None})


def _on_one_axis(data: FittedData) -> FittedData:
    """A fit to several columns, none of which is its x, is drawn against its fitted values."""
    has_x = any(own.prediction or own.along_x for own in (data, *data.groups.values()))
    if has_x or not np.isfinite(data.fitted).all():
        return data
    ends, unknown = np.array(enclosing(data.fitted)), np.full(2, np.nan)
    if (data.log_x or data.log_y) and (data.fitted > 0).any():
        ends = spaced(data.fitted, RESIDUAL_GROUPS, log=True)
        unknown = ends * np.nan
    return replace(
        data,
        x=data.fitted,
        prediction=None if data.groups else Prediction(ends, ends, unknown, unknown),
        x_label=f"fitted {data.y_label}" if data.x_label in UNNAMED else data.x_label,
        x_sigma=None,
        left_out=None,
        groups={name: _on_one_axis(own) for name, own in data.groups.items()},
        rival=None,
    )


def _set_scales(ax: Axes, data: FittedData, log_y: bool) -> list[tuple[str]]:
    """An axis with nothing positive stays linear. Returns a line on any points that are lost."""
    lost = np.zeros(len(data.x), dtype=bool)
    for name, wanted, values in ("x", data.log_x, data.x), ("y", log_y, data.y):
        if wanted and (values > 0).any():
            log_scale(ax, name)
            lost |= values <= 0
    if data.edges is not None or not lost.any():  # an empty bin is seen to be empty
        return []
    return [(f"Not drawn, as not positive: {lost.sum():,} of {len(lost):,} points.",)]


def _draw_residuals(ax: Axes, data: FittedData, pulls: bool) -> None:
    _set_scales(ax, data, log_y=False)
    drawn = []
    for _, own, colour in in_colours(data):
        misses, bars = own.y - own.fitted, _errors_of_residuals(own)
        if pulls and own.pulls is None and bars is None:
            raise InputError("pulls need the errors: give sigma")
        if pulls:
            misses, bars = misses / np.asarray(bars) if own.pulls is None else own.pulls, None
        if (known := np.isfinite(misses)).any():
            bars = None if bars is None else np.broadcast_to(bars, len(known))[known]
            drawn.append(draw_points(ax, own.x[known], misses[known], bars, colour=colour))
            ring_outliers(ax, own, misses)
    ax.axhline(0, color=BAYESIAN if data.bayesian else FREQUENTIST, linewidth=1, zorder=2)
    ax.margins(y=0.12)  # room for a ring
    if pulls:
        ax.axhspan(-1, 1, color=GREY, alpha=0.15, lw=0, zorder=0.5)
        low, high = ax.get_ylim()
        ax.set_ylim(min(low, -2.2), max(high, 2.2))
    if data.edges is None and sum(len(x) for x, _ in drawn) > MOST_ERROR_BARS:
        _draw_means(ax, *np.concatenate(drawn, axis=1))
    label(ax, data.x_label, "pull" if pulls else "data − fit")


def _errors_of_residuals(data: FittedData) -> Array | None:
    """An error on x moves the curve too, by its slope."""
    if data.sigma is None or data.x_sigma is None or data.prediction is None:
        return data.sigma
    x, first = np.unique(data.prediction.x, return_index=True)
    if len(x) < 2:
        return data.sigma
    slope = np.interp(data.x, x, np.gradient(data.prediction.value[first], x))
    return np.asarray(np.hypot(data.sigma, np.nan_to_num(slope) * data.x_sigma))


def _draw_means(ax: Axes, x: Array, misses: Array) -> None:
    log = are_log(ax)[0]
    x, misses = (own[(x > 0) | (not log)] for own in (x, misses))
    group = np.digitize(x, spaced(x, RESIDUAL_GROUPS, log)[1:-1])
    counts = np.bincount(group)
    means = [np.bincount(group, own)[counts > 0] / counts[counts > 0] for own in (x, misses)]
    ax.plot(*means, "o", color=INK, markerfacecolor="white", markersize=4, zorder=4)
