"""Pictures that make one problem's point."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.special import expit

from bothways.analytic.combine import Combination
from bothways.analytic.lighthouse import Lighthouse
from bothways.analytic.local_level import LocalLevel
from bothways.analytic.logistic import Logistic
from bothways.analytic.pooled_proportions import PooledProportions
from bothways.analytic.quadratic_density import EventSolution, pdf
from bothways.analytic.random_effects import RandomEffects
from bothways.analytic.sinusoid import Sinusoid
from bothways.figures.canvas import BAYESIAN, FREQUENTIST, GREY, INK, label, legend, new_axes
from bothways.figures.points import draw_points
from bothways.figures.ranges import enclosing, limits_of
from bothways.figures.sides import level_of, solution_of
from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent

POINTS = 300
CURVES = 4000


def events(
    solution: Any, *, truth: Mapping[str, float] | None = None, ax: Axes | None = None
) -> Axes:
    """The events' histogram under the fitted density.

    Takes a solution of `quadratic_density`, or a comparison with one. Returns the axes.

    >>> bw.plots.events(bw.examples.get("angular-distribution").exact())
    """
    exact = solution_of("events", solution, EventSolution, "quadratic_density")
    ax, x = ax or new_axes(), np.linspace(-1, 1, POINTS)
    bins = int(np.clip(2 * exact.n ** (1 / 3), 4, 50))
    heights, edges = np.histogram(exact.x, bins, (-1, 1), density=True)
    ax.stairs(heights, edges, fill=True, color=GREY, alpha=0.35, label=f"{exact.n:,} events")
    if np.isfinite(exact.mle.value).all():
        ax.plot(x, pdf(x, *exact.mle.value), color=FREQUENTIST, label="density at the MLE")
    if truth is not None:
        ax.plot(x, pdf(x, truth["a1"], truth["a2"]), color=INK, linestyle=":", label="true density")
    ax.set_xlim(-1, 1)
    return _finish(ax, "x", "density")


def smoother(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The readings, the Kalman filter, and the smoother with its band.

    Takes a solution of `local_level`, or a comparison with one. Returns the axes.

    >>> bw.plots.smoother(bw.examples.get("local-level").exact())
    """
    exact = solution_of("smoother", solution, LocalLevel, "local_level")
    level = level_of(level, solution)
    ax, time = ax or new_axes(), np.arange(exact.n, dtype=float)
    z, mean = normal_quantile(level), exact.smoothed
    readings = exact.mle
    draw_points(ax, time, readings.value, z * readings.sd, None, "readings: the MLE", FREQUENTIST)
    ax.plot(time, exact.filtered, color=INK, ls="--", lw=1.2, label="filter: readings so far")
    ax.plot(time, mean, color=BAYESIAN, label="smoother: all readings")
    _credible_band(ax, time, mean + z * np.outer([-1, 1], exact.smoothed_sd), level)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return _finish(ax, "time step", "level")


def shrinkage(
    solution: Any,
    *,
    tau: float | None = None,
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each group alone beside its posterior, which is at `tau` if that is given.

    Takes a solution of `random_effects`, or a comparison with one. Returns the axes.

    >>> bw.plots.shrinkage(bw.examples.get("random-effects").exact())
    """
    exact = solution_of("shrinkage", solution, RandomEffects, "random_effects")
    level = level_of(level, solution)
    ax, group = ax or new_axes(), np.arange(exact.n, dtype=float)
    pooled = exact.posterior if tau is None else exact.given_tau(tau)
    y, half = exact.groups.y, normal_quantile(level) * exact.groups.sigma
    alone = y[:, None] + np.outer(half, [-1, 1])
    words = f"each alone, {percent(level)} confidence interval"
    _intervals(ax, group - 0.13, y, alone, FREQUENTIST, words)
    words = f"pooled, {percent(level)} credible interval"
    _intervals(ax, group + 0.13, pooled.value[2:], pooled.interval(level)[2:], BAYESIAN, words)
    ax.axhline(pooled.value[0], color=GREY, ls="--", lw=1, zorder=1, label="posterior mean of mu")
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    return _finish(ax, "group", "theta")


def pooled_rates(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """Each group's share of successes, beside its rate by empirical Bayes and by full Bayes.

    Takes a solution of `pooled_proportions`, or a comparison with one. Returns the axes.

    >>> bw.plots.pooled_rates(bw.examples.get("pooled-proportions").exact())
    """
    exact = solution_of("pooled_rates", solution, PooledProportions, "pooled_proportions")
    level, k, n = level_of(level, solution), exact.trials.k, exact.trials.n
    ax, group = ax or new_axes(), np.arange(len(k), dtype=float)
    ax.plot(group, k / n, "x", color=INK, label="k / n")
    for side, colour, words, answer in (
        (-0.17, FREQUENTIST, "empirical Bayes", exact.empirical_bayes),
        (0.17, BAYESIAN, "full Bayes", exact.posterior),
    ):
        if np.isfinite((p := answer["p"]).value).all():
            words = f"{words}, {percent(level)} interval"
            _intervals(ax, group + side, np.asarray(p.value), p.interval(level), colour, words)
    ax.xaxis.set_major_locator(MaxNLocator(14, integer=True))
    return _finish(ax, "group", "p")


def periodogram(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The power at each frequency, which is the profile log-likelihood.

    Takes a solution of `sinusoid`, or a comparison with one. Returns the axes.

    >>> bw.plots.periodogram(bw.examples.get("sinusoid").exact())
    """
    exact = solution_of("periodogram", solution, Sinusoid, "sinusoid")
    level = level_of(level, solution)
    ax, grid = ax or new_axes(), exact.search.grid
    frequencies = np.union1d(grid, np.linspace(grid[0], grid[-1], 2 * POINTS))
    ax.plot(*exact.periodogram(frequencies), color=FREQUENTIST, label="periodogram")
    ax.axvline(exact.mle.value[0], color=FREQUENTIST, linestyle=":", linewidth=1, label="MLE")
    ends = exact.posterior.interval(level)[0]
    ax.axvspan(
        *ends, color=BAYESIAN, alpha=0.35, linewidth=0, label=f"{percent(level)} credible interval"
    )
    ax.set(xlim=(grid[0], grid[-1]), ylim=(0, None))
    return _finish(ax, "frequency", "power: half the χ² removed")


def dose_response(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The shares of successes, the logistic curve at the MLE, and the posterior's band.

    Takes a solution of `logistic`, or a comparison with one. Returns the axes.

    >>> bw.plots.dose_response(bw.examples.get("logistic").exact())
    """
    exact = solution_of("dose_response", solution, Logistic, "logistic")
    level = level_of(level, solution)
    ax, x = ax or new_axes(), np.linspace(*enclosing(exact.x, margin=0.1), POINTS)
    if exact.posterior.proper:
        logits = exact.posterior.draw(CURVES, seed=0) @ [np.ones_like(x), x]
        low, median, high = expit(np.quantile(logits, [(1 - level) / 2, 0.5, (1 + level) / 2], 0))
        ax.plot(x, median, color=BAYESIAN, label="posterior median")
        _credible_band(ax, x, np.array([low, high]), level)
    if np.isfinite(exact.mle.value).all():
        intercept, slope = exact.mle.value
        ax.plot(x, expit(intercept + slope * x), color=FREQUENTIST, linestyle="--", label="MLE")
    tried = exact.trials > 0
    shares = exact.successes[tried] / exact.trials[tried]
    draw_points(ax, exact.x[tried], shares, words="share of successes")
    return _finish(ax, "x", "probability of success")


def running_mean(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The mean and the median of the first flashes, against the position from all of them.

    Takes a solution of `lighthouse`, or a comparison with one. Returns the axes.

    >>> bw.plots.running_mean(bw.examples.get("lighthouse").exact())
    """
    exact = solution_of("running_mean", solution, Lighthouse, "lighthouse")
    level = level_of(level, solution)
    ax, means = ax or new_axes(), exact.running_mean
    counts = np.unique(np.linspace(1, exact.n, 2 * POINTS).astype(int))
    medians = np.array([np.median(exact.x[:count]) for count in counts])
    ends = exact.posterior.interval(level)[0]
    ax.plot(counts, means[counts - 1], color=INK, label="sample mean")
    ax.plot(counts, medians, color=GREY, linestyle="--", label="sample median")
    ax.axhline(exact.mle.value[0], color=FREQUENTIST, linewidth=1.2, label="MLE from all")
    ax.axhspan(
        *ends,
        color=BAYESIAN,
        alpha=0.25,
        lw=0,
        label=f"{percent(level)} credible interval from all",
    )
    limits = enclosing(means[len(means) // 20 :], limits_of(medians), ends, margin=0.05)
    ax.set(xlim=(0, exact.n), ylim=limits)
    return _finish(ax, "flashes seen", "position")


def weights(solution: Any, *, level: float | None = None, ax: Axes | None = None) -> Axes:
    """The measurements, each with its weight, and their combination.

    Takes a solution of `combine`, or a comparison with one. Returns the axes.

    >>> bw.plots.weights(bw.examples.get("combine").exact())
    """
    exact = solution_of("weights", solution, Combination, "combine")
    level = level_of(level, solution)
    ax, number = ax or new_axes(), np.arange(exact.n, dtype=float)
    z, answers = normal_quantile(level), (exact.mle, exact.posterior)
    ends = exact.values[:, None] + z * np.outer(exact.errors, [-1, 1])
    _intervals(ax, number, exact.values, ends, INK, f"measurement, {percent(level)} interval")
    for place, answer in zip(exact.n + np.array([-0.06, 0.06]), answers, strict=True):
        colour, words = (FREQUENTIST, "MLE") if answer.kind == "mle" else (BAYESIAN, "posterior")
        _intervals(ax, np.array([place]), answer.value, answer.interval(level), colour, words)
    ax.axhline(exact.mle.value[0], color=GREY, linestyle="--", linewidth=1, zorder=1)
    if exact.n <= 8:
        shares = [f"weight\n{weight:.3g}".replace("-", "−") for weight in exact.weights]
        ax.set_xticks([*number, exact.n], [*shares, "combined"])
    ax.set_xlim(-0.5, exact.n + 0.5)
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
