"""Whether intervals and samplers keep their promises: scans and calibration."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.figures.canvas import (
    BAYESIAN,
    CENTRES,
    FREQUENTIST,
    GREY,
    INK,
    Panels,
    colour_of,
    label,
    legend,
    new_axes,
    tiles,
)
from bothways.figures.names import Names, labelled
from bothways.figures.sides import level_of, refusal, solution_of
from bothways.results import Calibration, Scan
from bothways.results.rounding import percent
from bothways.solvers.counts import Counted
from bothways.validate.arrays import vector

MOST_PANELS = 6
TRUTHS = 400
TITLES = {"coverage": "coverage", "bias": "bias", "mse": "mean squared error", "spread": "spread"}
METHODS = {
    "wald": ("Wald", GREY),
    "wilson": ("Wilson", FREQUENTIST),
    "clopper_pearson": ("Clopper–Pearson", FREQUENTIST),
    "garwood": ("Garwood", FREQUENTIST),
    "feldman_cousins": ("Feldman–Cousins", FREQUENTIST),
    "jeffreys": ("Jeffreys", BAYESIAN),
    "credible": ("credible", BAYESIAN),
    "upper_limit": ("Bayesian upper limit", BAYESIAN),
}


def scan(
    scans: Scan | Mapping[str, Scan],
    statistic: Literal["coverage", "bias", "mse", "spread"] = "coverage",
    *,
    ax: Axes | None = None,
) -> Axes:
    """`statistic` against the truth, with Monte Carlo errors, for one scan or several by label.

    Returns the axes.

    >>> bw.plots.scan(bw.scan(model, "slope", [0, 1], truth=truth, n=200, seed=1), "bias")
    """
    if statistic not in TITLES:
        raise InputError(f"statistic must be one of {', '.join(TITLES)}, but it is {statistic!r}")
    several: Mapping[str, Any] = scans if isinstance(scans, Mapping) and scans else {"": scans}
    if others := [own for own in several.values() if not isinstance(own, Scan)]:
        raise refusal("scan", "a result of bw.scan, or several by label", others[0])
    ax = ax or new_axes()
    for (words, own), style in zip(several.items(), cycle(["o-", "s--", "^-.", "d:"])):
        first = own.studies[0]
        kind = f", {first.interval_kind} interval" * bool(first.interval_kind)
        words = words or CENTRES[first.estimator] + kind
        values, errors = own.along(statistic), own.along(f"{statistic}_error")
        colour = colour_of(first.estimator)
        ax.errorbar(own.values, values, errors, fmt=style, color=colour, markersize=4, label=words)
        label(ax, f"true {own.name}", TITLES[statistic])
        if statistic == "coverage":
            promised(ax, first.level)
    if statistic == "bias":
        ax.axhline(0, color=GREY, linewidth=1, zorder=1)
    elif statistic != "coverage":
        ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
    legend(ax)
    return ax


def promised(ax: Axes, level: float, lowest: float = 0.0) -> None:
    """Make the y axis a coverage, and mark the level."""
    ax.axhline(level, color=INK, linestyle=":", linewidth=1.2, label=f"promised {percent(level)}")
    ax.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(lowest, 1 + 0.02 * (1 - lowest))


def calibration(
    calibration: Calibration, *, names: Sequence[str] | None = None, axes: Any = None
) -> Panels:
    """The ranks' ECDF less the uniform one, which should stay inside its band.

    Returns an array of axes, one for each quantity.

    >>> bw.plots.calibration(bw.calibrate(bw.examples.get("two-sensors").model(), n=20, seed=1))
    """
    if not isinstance(calibration, Calibration):
        raise refusal("calibration", "a result of bw.calibrate", calibration)
    known = Names(labelled(calibration.names, calibration.labels))
    chosen, caption = known.some(names, MOST_PANELS)
    grid, x = tiles(axes, len(chosen)), calibration.grid
    low, high = calibration.band.T
    for ax, name in zip(grid, chosen, strict=True):
        ecdf = calibration.ecdf[:, calibration.names.index(name)]
        words = "band that uniform ranks stay in"
        ax.fill_between(x, low - x, high - x, color=GREY, alpha=0.25, linewidth=0, label=words)
        ax.axhline(0, color=GREY, linewidth=0.5)
        ax.plot(x, ecdf - x, color=BAYESIAN, label=f"ranks of {len(calibration.ranks):,} truths")
        if np.any(out := (ecdf < low) | (ecdf > high)):
            ax.plot(x[out], (ecdf - x)[out], "x", color=INK, markersize=4, label="outside the band")
        ax.set_xlim(0, 1)
        label(ax, f"fractional rank of {chosen[name]}", "ECDF − uniform")
    legend(grid, caption)
    return grid


def coverage(
    solution: Any,
    truths: ArrayLike | None = None,
    methods: Sequence[str] | None = None,
    *,
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The exact coverage of a counting problem's intervals, against the truth. Returns the axes.

    By default the `truths` span the posterior, and the `methods` are the problem's named intervals
    and the credible one.

    >>> bw.plots.coverage(bw.analytic.binomial(3, 12), methods=["wald", "wilson"], level=0.95)
    """
    level, problems = level_of(level, solution), "binomial, poisson or signal_over_background"
    solution = solution_of("coverage", solution, Counted, problems)
    if truths is None:
        low, high = solution.posterior.quantile(0, [1e-4, 1 - 1e-4])
        truths = np.linspace(low, high, TRUTHS)
    if methods is None:
        methods = [*(own for _, own in solution.named if not own.startswith("_")), "credible"]
    methods = [methods] if isinstance(methods, str) else methods
    ax, truths = ax or new_axes(), vector("truths", truths)
    looks = {school: cycle(["-", "--", "-."]) for school in (FREQUENTIST, BAYESIAN, GREY)}
    lowest = level
    for method in methods:
        words, colour = METHODS.get(method, (method, FREQUENTIST))
        shares = solution.coverage(method, truths, level)
        ax.plot(truths, shares, color=colour, ls=next(looks[colour]), lw=1.2, label=words)
        lowest = min(lowest, float(np.quantile(shares, 0.08)))
    promised(ax, level, max(lowest - (1 - lowest) / 4, 0))
    ax.set_xlim(truths.min(), truths.max())
    label(ax, f"true {solution.posterior.names[0]}", "exact coverage")
    legend(ax)
    return ax
