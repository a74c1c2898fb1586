"""A fitted curve over its data, and the residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from bothways.figures.canvas import FREQUENTIST, GREY, INK, Panels, label, legend, new_axes, panels
from bothways.figures.ranges import enclosing
from bothways.results import DEFAULT_LEVEL, Array, Prediction
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent
from bothways.validate.arrays import same_length, vector

MOST_ERROR_BARS = 300
MOST_DOTS = 10_000
CELLS = (240, 120)
RESIDUAL_GROUPS = 40
# It starts well short of white, so that a lone outlier among a million points still shows.
SHADES = LinearSegmentedColormap.from_list("counts", ["#C8C8C8", "#555555"])


def band(
    x: ArrayLike,
    y: ArrayLike,
    prediction: Prediction,
    *,
    sigma: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
    uncorrelated: bool = False,
    curves: Array | None = None,
    level: float = DEFAULT_LEVEL,
    dof: int | None = None,
    colour: str = FREQUENTIST,
    x_label: str = "x",
    y_label: str = "y",
    ax: Axes | None = None,
) -> Axes:
    """The data, the fit and its band; `uncorrelated` adds the band that ignores correlations.

    `curves` are other fits at `prediction.x`. With `dof` the band is Student's t, as it should be
    when the noise was estimated.
    """
    ax = ax or new_axes()
    z = normal_quantile(level) if dof is None else float(stdtrit(dof, (1 + level) / 2))
    order = np.argsort(prediction.x)
    grid, value = prediction.x[order], prediction.value[order]
    draw_points(ax, x, y, sigma, x_sigma, "data")
    if curves is not None and len(curves):
        lines = ax.plot(
            grid, np.asarray(curves)[:, order].T, color=GREY, lw=0.5, alpha=0.4, zorder=1
        )
        lines[0].set_label("fits to other data sets")
    ax.plot(grid, value, color=colour, label="fit", zorder=3)
    if np.isfinite(half := z * prediction.sd[order]).any():
        words = f"{percent(level)} band"
        ax.fill_between(
            grid, value - half, value + half, color=colour, alpha=0.25, lw=0, label=words, zorder=2
        )
    if uncorrelated:
        # Far from x = 0 the wrong band is so wide that it would flatten everything else.
        room = enclosing(ax.get_ylim(), margin=1)
        for side in -z, z:
            edge = value + side * prediction.sd_uncorrelated[order]
            words = "band if the correlation is ignored (wrong)"
            ax.plot(grid, edge, color=GREY, linestyle="--", linewidth=1.2, label=words)
        ax.set_ylim(*np.clip(enclosing(ax.dataLim.intervaly, margin=0.05), *room))
    label(ax, x_label, y_label)
    legend(ax)
    return ax


def residuals(
    x: ArrayLike,
    residuals: ArrayLike,
    *,
    sigma: ArrayLike | None = None,
    x_label: str = "x",
    ax: Axes | None = None,
) -> Axes:
    """Data minus fit. With many points, the means of groups show any trend that is left."""
    ax = ax or new_axes(size=(7, 2.5))
    x, misses = draw_points(ax, x, residuals, sigma)
    ax.axhline(0, color=FREQUENTIST, linewidth=1, zorder=3)
    if len(x) > MOST_ERROR_BARS:
        group = np.digitize(x, np.linspace(x.min(), x.max(), RESIDUAL_GROUPS + 1)[1:-1])
        counts = np.bincount(group)
        means = [np.bincount(group, own)[counts > 0] / counts[counts > 0] for own in (x, misses)]
        ax.plot(*means, "o", color=INK, markerfacecolor="white", markersize=4, zorder=4)
    label(ax, x_label, "data − fit")
    return ax


def fit(
    x: ArrayLike,
    y: ArrayLike,
    prediction: Prediction | None,
    fitted: ArrayLike,
    *,
    sigma: ArrayLike | None = None,
    x_label: str = "x",
    y_label: str = "y",
    axes: Any = None,
    **options: Any,
) -> Panels:
    """`band` above `residuals`, where `fitted` is the curve at `x`; `options` go to `band`.

    With no `prediction`, as for a fit to several columns, `fitted` takes the place of `x`.
    """
    y, fitted = vector("y", y), vector("fitted", fitted)
    same_length(y=y, fitted=fitted)
    grid = panels(axes, 2, sharex=True, height_ratios=(3, 1.2), size=(7, 5.4))
    if prediction is None:
        x, x_label, unknown = fitted, f"fitted {y_label}", np.full(2, np.nan)
        ends = np.array(enclosing(fitted))
        prediction, options = Prediction(ends, ends, unknown, unknown), {}
    band(x, y, prediction, sigma=sigma, x_label="", y_label=y_label, ax=grid[0], **options)
    residuals(x, y - fitted, sigma=sigma, x_label=x_label, ax=grid[1])
    legend(grid)
    return grid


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
        ax.plot(x, y, ".", color=GREY, markersize=2.5, zorder=1, rasterized=True, label=words)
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
