"""Pictures of the problems whose likelihood has a cliff, a pole or steps."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bothways.analytic.change_point import ChangePoint
from bothways.analytic.guarantee import Guarantee
from bothways.analytic.ratio import Ratio
from bothways.analytic.tank import Tank
from bothways.figures.canvas import BAYESIAN, FREQUENTIST, GREY, INK, label, legend, new_axes
from bothways.figures.ranges import Limits, bar, enclosing, marginal_curve
from bothways.figures.sides import level_of, solution_of
from bothways.results import Array, PointEstimate
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent

POINTS = 400
MOST_MARKS = 200
# The intervals lie in rows beneath the axis, this share of the curve's height apart.
ROW = 0.08
# A ratio is drawn this far beyond its posterior's quartiles.
QUARTILE_WIDTHS = 6
# The posterior of a change lies beneath the counts, in this share of their height.
BENEATH = 0.5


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
    theta = np.union1d(*(np.linspace(low, first[0], POINTS) for low in (limits[0], start)))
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


def serial_numbers(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The serials, and the posterior of the size with its three estimates and two intervals.

    Takes a solution of `tank`, or a comparison with one. Returns the axes.

    >>> bw.plots.serial_numbers(bw.examples.get("tank").exact())
    """
    exact = solution_of("serial_numbers", solution, Tank, "tank")
    level = level_of(level, solution)
    ax, share, seen = ax or new_axes(), percent(level), np.sort(exact.serials)[-MOST_MARKS:]
    intervals = {
        f"{share} confidence, exact": (exact.exact_interval(level), FREQUENTIST),
        f"{share} credible, shortest": (exact.shortest_credible(level), BAYESIAN),
    }
    estimates: dict[str, tuple[float, str, Any]] = {
        "MLE": (seen[-1], FREQUENTIST, ":"),
        "unbiased": (exact.unbiased, FREQUENTIST, "--"),
        "posterior mean": (exact.posterior.value[0], BAYESIAN, "--"),
    }
    reach = 2 * max(exact.unbiased, *(ends[1] for ends, _ in intervals.values())) - seen[-1]
    limits = enclosing(seen[0] - 1, reach + 1, exact.posterior.value, margin=0.05)
    sizes, chances = marginal_curve(exact.posterior, "size", (seen[-1] - 1, limits[1]), POINTS)
    ax.plot(sizes, chances, color=BAYESIAN, label="posterior")
    ax.plot(seen, 0 * seen, "x", color=INK, label="serials")
    for words, (value, colour, style) in estimates.items():
        ax.vlines(value, 0, 1.1 * chances.max(), colour, style, label=words, linewidth=1.2)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return _with_intervals(ax, intervals, limits, chances.max(), "size", "probability")


def change_of_rate(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The counts and their best fit, over the posterior of the change and its likelihood set.

    Takes a solution of `change_point`, or a comparison with one. Returns the axes.

    >>> bw.plots.change_of_rate(bw.examples.get("change-point").exact())
    """
    exact = solution_of("change_of_rate", solution, ChangePoint, "change_point")
    level = level_of(level, solution)
    ax, n, top = ax or new_axes(), exact.n, max(exact.counts.max(), 1)
    # A change lies between the last early count and the next.
    changes, floor = np.arange(1, n), -BENEATH * top
    chances = exact.posterior.pdf("change", changes)
    heights = floor * (1 - 0.85 * chances / chances.max())
    words = f"posterior of the change, at most {chances.max():.2g}"
    ax.fill_between(
        np.arange(1, n + 1),
        floor,
        np.append(heights, floor),
        step="post",
        color=BAYESIAN,
        alpha=0.5,
        lw=0,
        label=words,
    )
    ax.plot(np.arange(1, n + 1), exact.counts, ".", color=INK, label="counts", rasterized=True)
    change, early, late = exact.mle.value
    if np.isfinite(change) and isinstance(exact.mle, PointEstimate):
        ax.stairs(
            [early, late],
            np.array([0, change, n]) + 0.5,
            baseline=None,
            color=FREQUENTIST,
            lw=1.5,
            zorder=3,
            label="MLE",
        )
        within = exact.mle.likelihood_set("change", level)
        words = f"{percent(level)} likelihood set of the change"
        ax.plot(
            within + 0.5, np.full(len(within), 1.12 * floor), "^", color=FREQUENTIST, label=words
        )
    ticks = np.asarray(MaxNLocator(6, integer=True).tick_values(0, top))
    ax.set(yticks=ticks[ticks >= 0], ylim=(1.25 * floor, 1.08 * top))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    label(ax, "step", "count")
    legend(ax)
    return ax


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
