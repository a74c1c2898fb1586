"""Measured points, however many, on axes that may be logarithmic."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from numpy.typing import ArrayLike

from bothways.figures.canvas import GREY, INK
from bothways.figures.ranges import Limits, enclosing
from bothways.results import Array
from bothways.validate.arrays import same_length, vector

MOST_ERROR_BARS = 300
MOST_DOTS = 10_000
CELLS = (240, 120)
# It starts well short of white, so that a lone outlier among a million points still shows.
SHADES = LinearSegmentedColormap.from_list("counts", ["#C8C8C8", "#555555"])


def draw_points(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    x_sigma: ArrayLike | None = None,
    words: str | None = None,
    colour: Any = INK,
) -> tuple[Array, Array]:
    """Error bars for a few points, dots for more, and a map of their density for very many."""
    x, y = vector("x", x), vector("y", y)
    same_length(x=x, y=y)
    log_x, log_y = are_log(ax)
    shown = ((x > 0) | (not log_x)) & ((y > 0) | (not log_y))
    if len(x) <= MOST_ERROR_BARS:
        size = 4 if len(x) <= 60 else 2.5
        style = {"color": colour, "markersize": size, "elinewidth": size / 5, "zorder": 2.5}
        own = np.where(shown, [x, y], np.nan)
        ax.errorbar(own[0], own[1], sigma, x_sigma, "o", label=words, **style)
    elif len(x) <= MOST_DOTS or colour is not INK:  # one group's map would hide another's
        dots, some = GREY if colour is INK else colour, len(x) // MOST_DOTS + 1
        style = {"color": dots, "markersize": 2.5, "zorder": 1, "rasterized": True}
        ax.plot(x[shown][::some], y[shown][::some], ".", label=words, **style)
    else:
        edges = spaced(x, CELLS[0], log_x, 0.01), spaced(y, CELLS[1], log_y, 0.02)
        counts = np.histogram2d(x, y, edges)[0]
        style = {"cmap": SHADES, "norm": LogNorm(1, max(counts.max(), 2)), "rasterized": True}
        ax.pcolormesh(*edges, np.ma.masked_equal(counts.T, 0), **style)
        ax.plot([], [], "s", color=GREY, label=words and f"{words}: {len(x):,} points")
    return x, y


def are_log(ax: Axes) -> tuple[bool, bool]:
    return ax.get_xscale() == "log", ax.get_yscale() == "log"


def around(values: Array, log: bool, margin: float) -> Limits:
    """`enclosing`, for those values that the axis can show."""
    if not log:
        return enclosing(values, margin=margin)
    low, high = np.exp(enclosing(np.log(values[values > 0]), margin=margin))
    return float(low), float(high)


def spaced(values: Array, cells: int, log: bool, margin: float = 0.0) -> Array:
    """The edges of cells that look equal on the axis."""
    return np.asarray(
        (np.geomspace if log else np.linspace)(*around(values, log, margin), cells + 1)
    )
