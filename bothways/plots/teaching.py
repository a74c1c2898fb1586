"""Figures that follow a slider."""

import math
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from bothways.analytic.quadratic_density import Trials
from bothways.diagnostics.draws import read_draws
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
from bothways.figures.chains import traces
from bothways.figures.promises import promised
from bothways.figures.ranges import enclosing
from bothways.figures.sides import refusal, sides_of
from bothways.results import Array
from bothways.results.rounding import percent

MOST_TRIALS = 3000
MOST_DOTS = 1000
PALE = "#C4C4C4"
POINTS = 200
STEPS_TRACED = 200
# Draws that are stuck in one place make a spike, which is cut at this many times the exact peak.
TALLEST_BAR = 3.0


def sweep(
    x: ArrayLike,
    curves: Mapping[str, tuple[ArrayLike, str]],
    *,
    at: float | None = None,
    level: float | None = None,
    log: bool = False,
    x_label: str = "x",
    y_label: str = "y",
    ax: Axes | None = None,
) -> Axes:
    """`curves` maps a label to values at `x` and a colour. `at` marks the present setting.

    With `level` the values are coverages, and the level is drawn as the promise.

    Returns the axes.

    >>> n = np.arange(1, 30)
    >>> bw.plots.sweep(n, {"error of a mean": (n**-0.5, bw.plots.FREQUENTIST)}, at=10)
    """
    ax, x = ax or new_axes(), np.asarray(x, dtype=float)
    dashes = {colour: cycle(["-", "--", "-."]) for _, colour in curves.values()}
    for words, (values, colour) in curves.items():
        y = np.broadcast_to(np.asarray(values, dtype=float), x.shape)
        ax.plot(x, y, color=colour, linestyle=next(dashes[colour]), label=words)
        if at is not None:
            ax.plot(at, np.interp(at, x, y), "o", color=colour, mfc="white", clip_on=False)
    if at is not None:
        ax.axvline(at, color=GREY, linewidth=0.8, zorder=1, label="your setting")
    if level is not None:
        promised(ax, level)
    if log:
        ax.set_xscale("log")
        ax.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    ax.set_xlim(x.min(), x.max())
    label(ax, x_label, y_label)
    legend(ax)
    return ax


def intervals(
    confidence: Mapping[str, ArrayLike],
    credible: Mapping[str, ArrayLike],
    *,
    naive: Mapping[str, ArrayLike] | None = None,
    x_label: str = "x",
    ax: Axes | None = None,
) -> Axes:
    """Named intervals (low, high) for one quantity, each under its name. `naive` ones are grey.

    Returns the axes.

    >>> counted = bw.analytic.binomial(3, 12)
    >>> bw.plots.intervals({"Wilson": counted.wilson()}, {"Jeffreys": counted.jeffreys()})
    """
    ax = ax or new_axes()
    rows = [(*row, GREY) for row in (naive or {}).items()]
    rows += [(*row, FREQUENTIST) for row in confidence.items()]
    rows += [(*row, BAYESIAN) for row in credible.items()]
    for place, (words, ends, colour) in enumerate(rows):
        ax.plot(ends, [place, place], "|-", color=colour, lw=3, ms=9, mew=2, solid_capstyle="butt")
        where = ax.get_yaxis_transform()
        ax.text(0.03, place - 0.2, words, fontsize=9, transform=where, parse_math=False)
    ax.axvline(0, color=GREY, linewidth=0.6, linestyle=":", zorder=1)
    ax.set(ylim=(len(rows) - 0.6, -0.7), yticks=[])
    ax.spines["left"].set_visible(False)
    label(ax, x_label)
    return ax


def limit(
    posterior: Any,
    reach: float | None = None,
    *,
    name: str | int = 0,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """The posterior of a positive parameter from 0 to `reach`, shaded up to its upper limit.

    Returns the axes.

    >>> bw.plots.limit(bw.analytic.signal_over_background(2, 3).posterior, 10, level=0.9)
    """
    sides = sides_of("limit", posterior)
    name, shown = sides.names.one(name)
    posterior = sides.posterior_of(name)
    if posterior is None or posterior.cdf(name, 0) > 0:
        raise InputError(f"limit needs a proper exact posterior that keeps {shown} positive")
    reach = reach or float(posterior.quantile(name, 1 - (1 - level) / 100))
    ax, x = ax or new_axes(), np.linspace(0, reach, POINTS)
    below = np.linspace(0, posterior.quantile(name, level), POINTS)
    ax.plot(x, posterior.pdf(name, x), color=BAYESIAN, label="exact posterior")
    shade: dict[str, Any] = {"color": BAYESIAN, "alpha": 0.25, "linewidth": 0}
    words = f"its lowest {percent(level)}"
    ax.fill_between(below, posterior.pdf(name, below), label=words, **shade)
    ax.set(xlim=(0, reach), ylim=(0, None), yticks=[])
    label(ax, shown, "density")
    legend(ax)
    return ax


def sampler(
    draws: Any, exact: Any = None, name: str | int = 0, *, against: str | int = 1, axes: Any = None
) -> Panels:
    """Three views of one parameter's draws: the chains' starts, a histogram, and a scatter.

    Returns an array of the three axes.

    >>> bw.plots.sampler(comparison.draws, exact.posterior, "slope", against="intercept")
    """
    sides = sides_of("sampler", draws, exact)
    (name, _), (against, _) = sides.names.one(name), sides.names.one(against)
    exact = sides.posterior_of(name, against)
    if exact is None or sides.draws is None or name == against:
        raise InputError("sampler needs draws of two parameters, and their exact posterior")
    grid, read = panels(axes, 1, 3), read_draws(sides.draws, [name, against])
    x = np.linspace(*enclosing(exact.quantile(name, [1e-4, 1 - 1e-4]), read.values[0]), POINTS)
    traces({name: read.values[0][:, :STEPS_TRACED]}, axes=grid[:1])
    label(grid[0], "draw" + f" (the first {STEPS_TRACED})" * (read.values.shape[2] > STEPS_TRACED))
    _draws_under(grid[1], read.points[:, 0], x, exact.pdf(name, x))
    label(grid[1], name, "density")
    others = exact.draw(MOST_DOTS, seed=0)[:, [exact.index(name), exact.index(against)]]
    grid[2].plot(*others.T, ".", color=PALE, markersize=4, zorder=0, label="exact draws")
    some = read.points[:: math.ceil(len(read.points) / MOST_DOTS)]
    size = _dot_size(len(np.unique(some[:, 0])))
    grid[2].plot(*some.T, ".", color=BAYESIAN, markersize=size, markeredgewidth=0)
    label(grid[2], name, against)
    legend(grid)
    return grid


def accept_reject(trials: Trials, *, ax: Axes | None = None) -> Axes:
    """The first points thrown into the box. Those under the density are kept as events.

    Returns the axes.

    >>> bw.plots.accept_reject(bw.analytic.quadratic_density.accept_reject(500, 0.5, 0.5, seed=1))
    """
    if not isinstance(trials, Trials):
        raise refusal("accept_reject", "a result of quadratic_density.accept_reject", trials)
    ax, shown = ax or new_axes(), slice(MOST_TRIALS)
    x, height, kept = trials.x[shown], trials.height[shown], trials.accepted[shown]
    size = _dot_size(len(x))
    ax.plot(x[kept], height[kept], ".", color=INK, ms=size, label="kept")
    ax.plot(x[~kept], height[~kept], ".", color=GREY, alpha=0.4, ms=size, label="rejected")
    ax.set(xlim=(-1, 1), ylim=(0, trials.ceiling))
    label(ax, "x", "random height")
    legend(ax)
    return ax


def _draws_under(ax: Axes, draws: Array, x: Array, density: Array) -> None:
    """The bins span the axis, so that a spike of draws has a width that can be seen."""
    bins = int(3 * len(draws) ** (1 / 3))
    heights, edges = np.histogram(draws, bins, (x[0], x[-1]), density=True)
    tallest = TALLEST_BAR * density.max()
    words = "all draws" + ", cut off at the top" * bool(heights.max() > tallest)
    ax.stairs(heights, edges, fill=True, color=BAYESIAN, alpha=0.3, linewidth=0, label=words)
    ax.plot(x, density, color=INK, linewidth=1.2, label="exact posterior")
    top = 1.05 * np.clip(heights.max(), density.max(), tallest)
    ax.set(xlim=(x[0], x[-1]), ylim=(0, top), yticks=[])


def _dot_size(count: int) -> float:
    return float(np.clip(100 / np.sqrt(count), 2.5, 6))
