"""A sampler's draws, under the exact posterior when there is one."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.ticker import MaxNLocator

from bothways.diagnostics.draws import read_draws
from bothways.errors import InputError
from bothways.figures.canvas import BAYESIAN, GREY, INK, Panels, label, legend, panels
from bothways.figures.names import Labelled
from bothways.figures.ranges import (
    PROBABILITIES,
    Limits,
    enclosing,
    histogram,
    limits_from,
    limits_of,
    marginal_curve,
)
from bothways.figures.regions import dots, exact_draws, exact_regions
from bothways.figures.sides import Sides, level_of, sides_of
from bothways.results.rounding import listed, percent

MOST_PARAMETERS = 5
CHAIN_COLOURS = (BAYESIAN, "#F0B070", "#6B2F00", GREY)


def corner(
    draws: Any,
    exact: Any = None,
    *,
    names: Sequence[str] | None = None,
    level: float | None = None,
    axes: Any = None,
) -> Panels:
    """Each parameter's histogram and each pair's scatter. Returns a square array of axes.

    Pass a comparison or a fit, or draws, or an exact solution, or those two. The exact posterior is
    drawn as lines over the draws.

    >>> bw.plots.corner(comparison)
    """
    sides, level = sides_of("corner", draws, exact), level_of(level, draws, exact)
    chosen, caption = sides.names.some(names, MOST_PARAMETERS)
    order, shown, k = list(chosen), list(chosen.values()), len(chosen)
    points = sides.sampled(*order)
    if points is None and sides.posterior_of(*order) is None:
        raise _unsampled("corner", "draws or a proper exact posterior", sides, chosen)
    side = max(2.6 + 1.3 * k, 5.5)
    size = (side, side + 0.3) if k > 1 else None
    grid = cast(Panels, panels(axes, k, k, size=size).reshape(k, k))
    limits = [_limits(sides, name) for name in order]
    whole = sides.posterior_of()
    reference = exact_draws(whole) if whole is not None and k > 1 else np.empty(0)
    for (row, column), ax in np.ndenumerate(grid):
        if column > row:
            ax.set_visible(False)
            continue
        pair = [order[column], order[row]]
        posterior = sides.posterior_of(*pair)
        if column == row:
            if points is not None:
                histogram(ax, points[:, row], limits[row], color=BAYESIAN, label=sides.draws_label)
            if posterior is not None:
                curve = marginal_curve(posterior, pair[0], limits[row], 300)
                ax.plot(*curve, color=BAYESIAN, label="exact posterior")
            ax.set(yticks=[], ylim=(0, None))
            label(ax, y="density" if row == 0 else None)
        else:
            if points is not None:
                dots(ax, points[:, [column, row]])
            if posterior is not None:
                exact_regions(ax, posterior, reference, pair, level, INK)
            ax.set_ylim(limits[row])
            label(ax, y=shown[row] if column == 0 else None)
        ax.set_xlim(limits[column])
        label(ax, x=shown[column] if row == k - 1 else None)
        for axis, outer in (ax.xaxis, row == k - 1), (ax.yaxis, column == 0):
            if k > 1 and (axis is ax.xaxis or row != column):
                axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=2))
            axis.set_tick_params(label1On=outer)
            axis.get_offset_text().set_visible(outer)
    legend(grid, caption)
    return grid


def traces(
    draws: Any,
    *,
    names: Sequence[str] | None = None,
    exact: Any = None,
    level: float | None = None,
    axes: Any = None,
) -> Panels:
    """Each chain against draw number, with the exact interval if known. Returns an array of axes.

    Pass a comparison, a fit or draws.

    >>> bw.plots.traces(comparison)
    """
    sides, level = sides_of("traces", draws, exact), level_of(level, draws, exact)
    chosen, caption = sides.names.some(names, MOST_PARAMETERS)
    if sides.draws is None:
        raise _unsampled("traces", "draws", sides, chosen)
    read = read_draws(sides.draws, list(chosen))
    grid = panels(axes, len(chosen), sharex=True, size=(7, 1.4 + 1.6 * len(chosen)))
    for ax, name, chains in zip(grid, chosen, read.values, strict=True):
        for i, chain in enumerate(chains):
            words = f"chain {i}" if len(chains) <= len(CHAIN_COLOURS) else None
            colour = CHAIN_COLOURS[i % len(CHAIN_COLOURS)]
            ax.plot(chain, color=colour, linewidth=0.5, alpha=0.8, label=words, rasterized=True)
        if posterior := sides.posterior_of(name):
            for end in posterior.quantile(name, [(1 - level) / 2, (1 + level) / 2]):
                words = f"exact {percent(level)} interval"
                ax.axhline(end, color=INK, linestyle="--", linewidth=1.2, label=words)
        ax.margins(x=0)
        label(ax, y=chosen[name])
    label(grid[-1], x="draw")
    legend(grid, caption)
    return grid


def _limits(sides: Sides, name: str) -> Limits:
    points, posterior = sides.sampled(name), sides.posterior_of(name)
    sampled = [] if points is None else limits_of(points)
    exact = [] if posterior is None else limits_from(posterior.quantile(name, PROBABILITIES))
    return enclosing(sampled, exact, margin=0.03)


def _unsampled(function: str, needs: str, sides: Sides, chosen: Labelled) -> InputError:
    improper = sides.exact is not None and not sides.exact.proper
    why = "the posterior is improper" if improper else "this result holds none"
    return InputError(f"{function} needs {needs} of {listed(list(chosen.values()))}: {why}")
