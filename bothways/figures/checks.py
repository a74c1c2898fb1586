"""Checks of a model: whether it fits, and whether its prior matters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bothways.figures.canvas import (
    BAYESIAN,
    FREQUENTIST,
    GREY,
    INK,
    Panels,
    label,
    legend,
    panels,
    tiles,
)
from bothways.figures.names import Names, labelled
from bothways.figures.ranges import enclosing, histogram, limits_of
from bothways.figures.sides import refusal
from bothways.results.goodness import GoodnessOfFit, Replicates
from bothways.results.rounding import percent, plain
from bothways.results.sensitivity import PriorSensitivity

MOST_PANELS, MOST_DOTS = 6, 4000


def goodness_of_fit(result: GoodnessOfFit, *, axes: Any = None) -> Panels:
    """The simulated statistics against the observed one, from the best fit and from the posterior.

    Where the observed statistic changes from draw to draw, the p-value is the share of the points
    above the diagonal.

    Returns the two axes.

    >>> bw.plots.goodness_of_fit(bw.goodness_of_fit(model, seed=1))
    """
    if not isinstance(result, GoodnessOfFit):
        raise refusal("goodness_of_fit", "a result of bw.goodness_of_fit", result)
    grid = panels(axes, 1, 2, size=(8.5, 4.4))
    sides = (
        (result.frequentist, FREQUENTIST, "the best fit"),
        (result.bayesian, BAYESIAN, "the posterior"),
    )
    for ax, (side, colour, source) in zip(grid, sides, strict=True):
        ax.set_title(
            f"from {source}: " + (f"p-value {side.tail}" if side else "no p-value"), size=10
        )
        if side is None:
            ax.set_axis_off()
        else:
            draw = _scatter if np.ptp(side.observed) > 0 else _histogram
            draw(ax, side, result.statistic, colour, f"simulated from {source}")
    legend(grid)
    return grid


def _histogram(ax: Axes, side: Replicates, statistic: str, colour: str, words: str) -> None:
    limits = enclosing(limits_of(side.simulated), side.observed[0], margin=0.05)
    histogram(ax, side.simulated, limits, color=colour, label=words)
    ax.axvline(side.observed[0], color=INK, linewidth=1.2, label="observed")
    ax.set(xlim=limits, yticks=[])
    label(ax, statistic, "density")


def _scatter(ax: Axes, side: Replicates, statistic: str, colour: str, words: str) -> None:
    limits = enclosing(limits_of(side.simulated), limits_of(side.observed), margin=0.05)
    dots = side.observed[:MOST_DOTS], side.simulated[:MOST_DOTS]
    ax.scatter(*dots, s=6, color=colour, alpha=0.4, linewidths=0, label=words)
    ax.plot(limits, limits, color=INK, linewidth=1.2, linestyle="--", label="equal")
    ax.set(xlim=limits, ylim=limits)
    label(ax, f"observed {statistic}, at each draw", f"simulated {statistic}")


def prior_sensitivity(
    result: PriorSensitivity, *, names: Sequence[str] | None = None, axes: Any = None
) -> Panels:
    """Each posterior's mean and credible interval against the power of the prior.

    Returns an array of axes, one for each quantity. Of many, they are the most sensitive.

    >>> sensors = bw.examples.get("two-sensors").model()
    >>> bw.plots.prior_sensitivity(bw.prior_sensitivity(sensors, seed=1))
    """
    if not isinstance(result, PriorSensitivity):
        raise refusal("prior_sensitivity", "a result of bw.prior_sensitivity", result)
    caption = None
    if names is None and len(result.names) > MOST_PANELS:
        names = [result.names[i] for i in sorted(np.argsort(-result.prior)[:MOST_PANELS])]
        caption = f"the {MOST_PANELS} most sensitive of {len(result.names):,} quantities"
    chosen, _ = Names(labelled(result.names, result.labels)).some(names, MOST_PANELS)
    grid, powers = tiles(axes, len(chosen)), result.powers
    words = f"posterior mean and {percent(result.level)} credible interval"
    for ax, (name, shown) in zip(grid, chosen.items(), strict=True):
        i = result.names.index(name)
        ax.vlines(powers, *result.intervals[:, i].T, color=BAYESIAN, linewidth=1.3)
        ax.plot(powers, result.mean[:, i], "o-", color=BAYESIAN, markersize=4, label=words)
        ax.axhline(result.mean[powers == 1, i][0], color=GREY, linewidth=0.8, zorder=1)
        if len(doubted := powers[~result.trusted]):
            floor = {"transform": ax.get_xaxis_transform(), "label": "weights not trusted"}
            ax.plot(doubted, np.full(len(doubted), 0.05), "x", color=INK, **floor)
        ax.set(xscale="log", xlim=(powers[0] / 1.1, powers[-1] * 1.1))
        ax.set_xticks(powers, [plain(own, 3) for own in powers])
        ax.minorticks_off()
        label(ax, "power of the prior (above 1: stronger)", shown)
    legend(grid, caption)
    return grid
