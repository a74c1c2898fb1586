"""Pictures of the problems whose likelihood has a cliff, a pole or steps."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bothways.analytic.guarantee import Guarantee
from bothways.analytic.ratio import Ratio
from bothways.figures.canvas import BAYESIAN, FREQUENTIST, GREY, INK, label, legend, new_axes
from bothways.figures.ranges import Limits, bar, enclosing
from bothways.figures.sides import level_of, solution_of
from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent

POINTS = 400
MOST_MARKS = 200
# The intervals lie in rows beneath the axis, this share of the curve's height apart.
ROW = 0.08
# A ratio is drawn this far beyond its posterior's quartiles.
QUARTILE_WIDTHS = 6


def failure_times(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The first failures, the posterior of the guaranteed time, and its three shortest intervals.

    Takes a solution of `guarantee`, or a comparison with one. Returns the axes.

    >>> bw.plots.failure_times(bw.examples.get("guarantee").exact(), level=0.9)
    """
    exact = solution_of("failure_times", solution, Guarantee, "guarantee")
    level = level_of(level, solution)
    ax, first = ax or new_axes(), np.sort(exact.x)[:MOST_MARKS]
    from_mean, start = exact.from_mean(level), exact.posterior.quantile(0, (1 - level) / 20)
    limits = enclosing(first[:5], from_mean, start, margin=0.05)
    theta = np.r_[limits[0], np.linspace(start, first[0], POINTS)]
    density = exact.posterior.pdf(0, theta)
    ax.plot(np.r_[theta, first[0]], np.r_[density, 0], color=BAYESIAN, label="posterior")
    ax.axvspan(first[0], limits[1], color=GREY, alpha=0.15, lw=0, label="theta cannot be here")
    ax.plot(first, 0 * first, "x", color=INK, label="failures")
    share = percent(level)
    intervals = {
        f"{share} confidence, from the mean": (from_mean, INK),
        f"{share} confidence, from the minimum": (exact.from_minimum(level), FREQUENTIST),
        f"{share} credible": (exact.shortest_credible(level), BAYESIAN),
    }
    return _with_intervals(ax, intervals, limits, density[-1], "theta", "density")


def fieller(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """A ratio's profile likelihood and posterior, with Fieller's set and two other intervals.

    Takes a solution of `ratio`, or a comparison with one. Returns the axes.

    >>> bw.plots.fieller(bw.examples.get("ratio").exact(), level=0.95)
    """
    exact = solution_of("fieller", solution, Ratio, "ratio")
    level = level_of(level, solution)
    ax, share = ax or new_axes(), percent(level)
    # Near a pole the ends may be very far out, so the range is the posterior's.
    quartiles = exact.posterior.quantile("ratio", [0.25, 0.75])
    limits = enclosing(quartiles, margin=QUARTILE_WIDTHS)
    values = np.linspace(*limits, 2 * POINTS)
    density = exact.posterior.pdf("ratio", values)
    peak = density.max()
    likelihood, cut = (
        np.exp(-exact.deviance(values) / 2),
        np.exp(-(normal_quantile(level) ** 2) / 2),
    )
    ax.plot(values, peak * likelihood, "--", color=FREQUENTIST, label="profile likelihood, scaled")
    ax.axhline(peak * cut, color=GREY, linestyle=":", label=f"its {share} level")
    ax.plot(values, density, color=BAYESIAN, label="posterior")
    intervals = {
        f"{share} confidence, Fieller's": (exact.fieller(level), FREQUENTIST),
        f"{share} by propagated errors": (exact.propagated(level), INK),
        f"{share} credible": (exact.credible(level), BAYESIAN),
    }
    return _with_intervals(ax, intervals, limits, peak, "ratio", "density")


def _with_intervals(
    ax: Axes,
    intervals: dict[str, tuple[Array, str]],
    limits: Limits,
    peak: float,
    *labels: str,
) -> Axes:
    """Finish a curve of height `peak`, with each interval as a bar of its colour beneath."""
    for row, (words, (ends, colour)) in enumerate(intervals.items(), start=1):
        x = bar(ends, limits)
        y = np.full(len(x), -ROW * row * peak)
        ax.plot(x, y, color=colour, linewidth=3.5, solid_capstyle="butt", label=words)
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.set(xlim=limits, ylim=(-ROW * (len(intervals) + 1) * peak, 1.1 * peak), yticks=[])
    label(ax, *labels)
    legend(ax)
    return ax
