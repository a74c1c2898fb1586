"""Pictures of what becomes of a nuisance parameter."""

from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from bothways.analytic.variance_components import VarianceComponents
from bothways.figures.canvas import (
    BAYESIAN,
    FREQUENTIST,
    GREY,
    INK,
    label,
    legend,
    log_scale,
    new_axes,
)
from bothways.figures.problems import POINTS
from bothways.figures.sides import level_of, sides_of, solution_of
from bothways.results import PointEstimate, Solution
from bothways.results.rounding import percent
from bothways.solvers.distributions import tail

# The share of each curve that is drawn. More would be all tail where the data are few.
SHOWN = 0.99
MOST_PAIRS = 1000


def profile_and_marginal(solution: Any, name: str | int = 0, *, ax: Axes | None = None) -> Axes:
    """A parameter's likelihood with the rest refitted, and its posterior with them averaged out.

    Each is scaled to a peak of 1. Takes any exact solution, or a comparison with one. Returns the
    axes.

    >>> bw.plots.profile_and_marginal(bw.analytic.on_off(15, 40, ratio=0.2), "signal")
    """
    exact = solution_of("profile_and_marginal", solution, Solution, "NAME")
    name, shown = sides_of("profile_and_marginal", exact).names.one(name)
    exact.posterior.quantile(name, 0.5)  # an improper posterior is refused with its cause
    ends = np.array([own[name].interval(SHOWN) for own in (exact.mle, exact.posterior)])
    ends = ends[np.isfinite(ends)]
    ax, x = ax or new_axes(), np.linspace(ends.min(), ends.max(), POINTS)
    profiled, density = (
        np.exp(-cast(PointEstimate, exact.mle).profile(name, x).deviance / 2),
        exact.posterior.pdf(name, x),
    )
    ax.plot(x, profiled, color=FREQUENTIST, label="profile likelihood: the rest refitted")
    words = "marginal posterior: the rest integrated out"
    ax.plot(x, density / density.max(), color=BAYESIAN, linestyle="--", label=words)
    ax.set(xlim=(x[0], x[-1]), ylim=(0, 1.05))
    label(ax, shown, "height, as a share of the peak")
    legend(ax)
    return ax


def inconsistency(*, level: float | None = None, ax: Axes | None = None) -> Axes:
    """Where the MLE and the REML estimate of `pairs` fall, as the number of pairs grows.

    Each line is the median over experiments, and its band holds `level` of them. Returns the axes.

    >>> bw.plots.inconsistency(level=0.95)
    """
    level = level_of(level, None)
    ax, n = ax or new_axes(), np.geomspace(1, MOST_PAIRS, POINTS)
    shares = np.array([[tail(level)], [0.5], [1 - tail(level)]])
    restricted = np.sqrt(2 * special.gammaincinv(n / 2, shares) / n)
    for words, colour, ratios in (
        ("REML", INK, restricted),
        ("MLE", FREQUENTIST, restricted / 2**0.5),
    ):
        ax.plot(n, ratios[1], color=colour, label=f"{words}, and {percent(level)} of experiments")
        ax.fill_between(n, ratios[0], ratios[2], color=colour, alpha=0.18, linewidth=0)
    ax.axhline(1, color=GREY, linestyle=":", label="the truth")
    log_scale(ax, "x")
    ax.set(xlim=(1, MOST_PAIRS), ylim=(0, None))
    label(ax, "pairs", "estimate of sigma / true sigma")
    legend(ax)
    return ax


def spread_of_groups(solution: Any, *, ax: Axes | None = None) -> Axes:
    """The profile likelihood of tau by ML and by REML, and its posterior, each with a peak of 1.

    Takes a solution of `variance_components`, or a comparison with one. Returns the axes.

    >>> bw.plots.spread_of_groups(bw.examples.get("variance-components").exact())
    """
    exact = solution_of("spread_of_groups", solution, VarianceComponents, "variance_components")
    exact.reml.profile("tau", [0])  # with no estimate, this is refused with the cause
    ax, tau = ax or new_axes(), np.linspace(0, exact.reml["tau"].interval(SHOWN)[1], POINTS)
    for words, colour, fit in ("ML", FREQUENTIST, exact.mle), ("REML", INK, exact.reml):
        height = np.exp(-cast(PointEstimate, fit).profile("tau", tau).deviance / 2)
        ax.plot(tau, height, color=colour, label=f"profile likelihood, {words}")
    if exact.posterior.proper:
        # The density is not defined on the bound itself.
        density = exact.posterior.pdf("tau", tau[1:])
        ax.plot(tau[1:], density / density.max(), color=BAYESIAN, ls="--", label="posterior")
    ax.set(xlim=(0, tau[-1]), ylim=(0, 1.05))
    label(ax, "tau", "height, as a share of the peak")
    legend(ax)
    return ax
