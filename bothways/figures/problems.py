"""Pictures that make one problem's point."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.special import expit

from bothways.figures.canvas import BAYESIAN, FREQUENTIST, GREY, INK, label, legend, new_axes
from bothways.figures.curves import draw_points
from bothways.figures.ranges import enclosing, limits_of
from bothways.results import DEFAULT_LEVEL, Array
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent

if TYPE_CHECKING:
    from bothways.analytic.combine import Combination
    from bothways.analytic.lighthouse import Lighthouse
    from bothways.analytic.local_level import LocalLevel
    from bothways.analytic.logistic import Logistic
    from bothways.analytic.quadratic_density import EventSolution
    from bothways.analytic.random_effects import RandomEffects
    from bothways.analytic.sinusoid import Sinusoid

POINTS = 300
CURVES = 4000


def events(
    solution: EventSolution, *, truth: Mapping[str, float] | None = None, ax: Axes | None = None
) -> Axes:
    """The events' histogram under the fitted density."""
    from bothways.analytic.quadratic_density import pdf

    ax, x = ax or new_axes(), np.linspace(-1, 1, POINTS)
    bins = int(np.clip(2 * solution.n ** (1 / 3), 4, 50))
    heights, edges = np.histogram(solution.x, bins, (-1, 1), density=True)
    ax.stairs(heights, edges, fill=True, color=GREY, alpha=0.35, label=f"{solution.n:,} events")
    if np.isfinite(solution.mle.value).all():
        ax.plot(x, pdf(x, *solution.mle.value), color=FREQUENTIST, label="density at the MLE")
    if truth is not None:
        ax.plot(x, pdf(x, truth["a1"], truth["a2"]), color=INK, linestyle=":", label="true density")
    ax.set_xlim(-1, 1)
    return _finish(ax, "x", "density")


def smoother(solution: LocalLevel, *, level: float = DEFAULT_LEVEL, ax: Axes | None = None) -> Axes:
    """The readings, the Kalman filter, and the smoother with its band."""
    ax, time = ax or new_axes(), np.arange(solution.n, dtype=float)
    z, mean = normal_quantile(level), solution.smoothed
    readings = solution.mle
    draw_points(ax, time, readings.value, z * readings.sd, None, "readings: the MLE", FREQUENTIST)
    ax.plot(time, solution.filtered, color=INK, ls="--", lw=1.2, label="filter: readings so far")
    ax.plot(time, mean, color=BAYESIAN, label="smoother: all readings")
    _credible_band(ax, time, mean + z * np.outer([-1, 1], solution.smoothed_sd), level)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return _finish(ax, "time step", "level")


def shrinkage(
    solution: RandomEffects,
    *,
    tau: float | None = None,
    level: float = DEFAULT_LEVEL,
    ax: Axes | None = None,
) -> Axes:
    """Each group alone beside its posterior, which is at `tau` if that is given."""
    ax, group = ax or new_axes(), np.arange(solution.n, dtype=float)
    pooled = solution.posterior if tau is None else solution.given_tau(tau)
    y, half = solution.groups.y, normal_quantile(level) * solution.groups.sigma
    alone = y[:, None] + np.outer(half, [-1, 1])
    words = f"each alone, {percent(level)} confidence interval"
    _intervals(ax, group - 0.13, y, alone, FREQUENTIST, words)
    words = f"pooled, {percent(level)} credible interval"
    _intervals(ax, group + 0.13, pooled.value[2:], pooled.interval(level)[2:], BAYESIAN, words)
    ax.axhline(pooled.value[0], color=GREY, ls="--", lw=1, zorder=1, label="posterior mean of mu")
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    return _finish(ax, "group", "theta")


def periodogram(solution: Sinusoid, *, ax: Axes | None = None) -> Axes:
    """The power at each frequency, which is the profile log-likelihood."""
    ax, grid = ax or new_axes(), solution.search.grid
    frequencies = np.union1d(grid, np.linspace(grid[0], grid[-1], 2 * POINTS))
    ax.plot(*solution.periodogram(frequencies), color=FREQUENTIST, label="periodogram")
    ax.axvline(solution.mle.value[0], color=FREQUENTIST, linestyle=":", linewidth=1, label="MLE")
    ends = solution.posterior.quantile(0, [0.025, 0.975])
    ax.axvspan(*ends, color=BAYESIAN, alpha=0.35, linewidth=0, label="95% credible interval")
    ax.set(xlim=(grid[0], grid[-1]), ylim=(0, None))
    return _finish(ax, "frequency", "power: half the χ² removed")


def dose_response(
    solution: Logistic, *, level: float = DEFAULT_LEVEL, ax: Axes | None = None
) -> Axes:
    """The shares of successes, the logistic curve at the MLE, and the posterior's band."""
    ax, x = ax or new_axes(), np.linspace(*enclosing(solution.x, margin=0.1), POINTS)
    if solution.posterior.proper:
        logits = solution.posterior.draw(CURVES, seed=0) @ [np.ones_like(x), x]
        low, median, high = expit(np.quantile(logits, [(1 - level) / 2, 0.5, (1 + level) / 2], 0))
        ax.plot(x, median, color=BAYESIAN, label="posterior median")
        _credible_band(ax, x, np.array([low, high]), level)
    if np.isfinite(solution.mle.value).all():
        intercept, slope = solution.mle.value
        ax.plot(x, expit(intercept + slope * x), color=FREQUENTIST, linestyle="--", label="MLE")
    tried = solution.trials > 0
    shares = solution.successes[tried] / solution.trials[tried]
    draw_points(ax, solution.x[tried], shares, words="share of successes")
    return _finish(ax, "x", "probability of success")


def running_mean(solution: Lighthouse, *, ax: Axes | None = None) -> Axes:
    """The mean and the median of the first flashes, against the position from all of them."""
    ax, means = ax or new_axes(), solution.running_mean
    counts = np.unique(np.linspace(1, solution.n, 2 * POINTS).astype(int))
    medians = np.array([np.median(solution.x[:count]) for count in counts])
    ends = solution.posterior.quantile(0, [0.025, 0.975])
    ax.plot(counts, means[counts - 1], color=INK, label="sample mean")
    ax.plot(counts, medians, color=GREY, linestyle="--", label="sample median")
    ax.axhline(solution.mle.value[0], color=FREQUENTIST, linewidth=1.2, label="MLE from all")
    ax.axhspan(*ends, color=BAYESIAN, alpha=0.25, lw=0, label="95% credible interval from all")
    limits = enclosing(means[len(means) // 20 :], limits_of(medians), ends, margin=0.05)
    ax.set(xlim=(0, solution.n), ylim=limits)
    return _finish(ax, "flashes seen", "position")


def weights(solution: Combination, *, level: float = DEFAULT_LEVEL, ax: Axes | None = None) -> Axes:
    """The measurements, each with its weight, and their combination."""
    ax, number = ax or new_axes(), np.arange(solution.n, dtype=float)
    z, answers = normal_quantile(level), (solution.mle, solution.posterior)
    ends = solution.values[:, None] + z * np.outer(solution.errors, [-1, 1])
    _intervals(ax, number, solution.values, ends, INK, f"measurement, {percent(level)} interval")
    for place, answer in zip(solution.n + np.array([-0.06, 0.06]), answers, strict=True):
        colour, words = (FREQUENTIST, "MLE") if answer.kind == "mle" else (BAYESIAN, "posterior")
        _intervals(ax, np.array([place]), answer.value, answer.interval(level), colour, words)
    ax.axhline(solution.mle.value[0], color=GREY, linestyle="--", linewidth=1, zorder=1)
    if solution.n <= 8:
        shares = [f"weight\n{weight:.3g}".replace("-", "−") for weight in solution.weights]
        ax.set_xticks([*number, solution.n], [*shares, "combined"])
    ax.set_xlim(-0.5, solution.n + 0.5)
    return _finish(ax, "measurement", "mu")


def _intervals(ax: Axes, x: ArrayLike, centre: Array, ends: Array, colour: str, words: str) -> None:
    ax.vlines(x, *ends.T, color=colour, linewidth=1.6)
    ax.plot(x, centre, "o", color=colour, markersize=5, label=words)


def _credible_band(ax: Axes, x: Array, edges: Array, level: float) -> None:
    words = f"{percent(level)} credible band"
    ax.fill_between(x, *edges, color=BAYESIAN, alpha=0.25, linewidth=0, label=words)


def _finish(ax: Axes, x_label: str, y_label: str) -> Axes:
    label(ax, x_label, y_label)
    legend(ax)
    return ax
