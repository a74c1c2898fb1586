"""Neyman's construction, as a belt and as a likelihood ratio against its critical value."""

from typing import Any

import numpy as np

from bothways.figures.canvas import FREQUENTIST, GREY, INK, Panels, label, legend, panels
from bothways.figures.ranges import enclosing
from bothways.figures.sides import refusal
from bothways.results.confidence import ConfidenceInterval
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent, span

# Values that were tried farther from the interval than this many widths are not shown.
MOST_WIDTHS_OUT = 1.0
ROWS = 25


def belt(interval: ConfidenceInterval, *, axes: Any = None) -> Panels:
    """The estimates that each true value accepts, and the test of each value that decides it.

    The interval is where the observed estimate lies in the belt. With other parameters that is
    only nearly so, and the second panel is the construction itself.

    Returns the two axes.

    >>> bw.plots.belt(bw.confidence_interval(model, "slope", method="neyman", seed=1))
    """
    if not isinstance(interval, ConfidenceInterval) or (own := interval.belt) is None:
        raise refusal("belt", 'a result of bw.confidence_interval(method="neyman")', interval)
    left, right = grid = panels(axes, 1, 2, size=(8.5, 4.6), sharey=True)
    low, high = enclosing(interval, interval.estimate)
    reach = MOST_WIDTHS_OUT * (high - low)
    near = (low - reach <= own.values) & (own.values <= high + reach)
    tested, level = near & np.isfinite(own.critical), percent(interval.level)
    values, limits = own.values[tested], enclosing(own.values[near], low, high, margin=0.02)
    words = f"estimates accepted at {level}"
    shade = {"color": FREQUENTIST, "linewidth": 0}
    edges = np.column_stack([values, own.estimates[tested]])
    if own.p_errors.any() and len(edges):
        # Values crowd near the ends, where their Monte Carlo errors would fray the belt's edge.
        rows = np.digitize(values, np.linspace(*limits, ROWS))
        edges = np.array([edges[rows == row].mean(axis=0) for row in np.unique(rows)])
    left.fill_betweenx(*edges.T, alpha=0.3, label=words, **shade)
    left.axvline(interval.estimate, color=INK, linewidth=1.2, label="observed")
    right.plot(own.deviance[near], own.values[near], color=INK, linewidth=1.2)
    dots = {"color": FREQUENTIST, "markersize": 3.5, "label": "critical value, simulated"}
    right.plot(own.critical[tested], values, "o", **dots)
    wilks = normal_quantile(interval.level) ** 2
    right.axvline(wilks, color=GREY, linestyle=":", label="critical value, large-sample")
    words = f"{level} interval {span(*interval)}"
    for ax in grid:
        for end in filter(np.isfinite, interval):
            ax.axhline(end, color=FREQUENTIST, linestyle="--", linewidth=1, label=words)
    left.set_ylim(limits)
    right.set_xlim(0, 1.8 * np.max(own.critical[tested], initial=wilks))
    label(left, f"estimate of {interval.name}", f"true {interval.name}")
    label(right, "Δ(−2 ln L) at the true value")
    legend(grid)
    return grid
