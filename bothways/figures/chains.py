"""A sampler's draws, under the exact posterior when there is one."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.ticker import MaxNLocator

from bothways.diagnostics.draws import Draws, read_draws
from bothways.figures.canvas import BAYESIAN, GREY, INK, Panels, label, legend, panels, some_names
from bothways.figures.ranges import PROBABILITIES, enclosing, histogram, limits_from, limits_of
from bothways.figures.regions import dots, exact_draws, posterior_regions
from bothways.results import DEFAULT_LEVEL, Posterior, Solution
from bothways.results.rounding import percent

MOST_PARAMETERS = 5
CHAIN_COLOURS = (BAYESIAN, "#F0B070", "#6B2F00", GREY)


def corner(
    draws: Any,
    exact: Solution | Posterior | None = None,
    *,
    names: Sequence[str] | None = None,
    axes: Any = None,
) -> Panels:
    """Each parameter's histogram and each pair's scatter, as a square array of axes."""
    read, posterior, caption = _select(draws, exact, names)
    k, side = len(read.names), max(2.6 + 1.3 * len(read.names), 5.5)
    size = (side, side + 0.3) if k > 1 else None
    grid = cast(Panels, panels(axes, k, k, size=size).reshape(k, k))
    limits = [limits_of(values) for values in read.points.T]
    if posterior is not None:
        places = [posterior.index(name) for name in read.names]
        exact_limits = [limits_from(posterior.quantile(i, PROBABILITIES)) for i in places]
        limits = [enclosing(*both) for both in zip(limits, exact_limits, strict=True)]
        reference = exact_draws(posterior) if k > 1 else np.empty(0)
    limits = [enclosing(own, margin=0.03) for own in limits]
    for (row, column), ax in np.ndenumerate(grid):
        if column > row:
            ax.set_visible(False)
            continue
        if column == row:
            histogram(ax, read.points[:, row], limits[row], color=BAYESIAN, label="draws")
            if posterior is not None:
                x = np.linspace(*limits[row], 300)
                with np.errstate(all="ignore"):
                    ax.plot(
                        x, posterior.pdf(places[row], x), color=BAYESIAN, label="exact posterior"
                    )
            ax.set(yticks=[], ylim=(0, None))
            label(ax, y="density" if row == 0 else None)
        else:
            dots(ax, read.points[:, [column, row]])
            if posterior is not None:
                posterior_regions(ax, posterior, reference, [places[column], places[row]], INK)
            ax.set_ylim(limits[row])
            label(ax, y=read.names[row] if column == 0 else None)
        ax.set_xlim(limits[column])
        label(ax, x=read.names[column] if row == k - 1 else None)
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
    exact: Solution | Posterior | None = None,
    level: float = DEFAULT_LEVEL,
    axes: Any = None,
) -> Panels:
    """Each chain against draw number, with the exact central interval."""
    read, posterior, caption = _select(draws, exact, names)
    grid = panels(axes, len(read.names), sharex=True, size=(7, 1.4 + 1.6 * len(read.names)))
    for ax, name, chains in zip(grid, read.names, read.values, strict=True):
        for i, chain in enumerate(chains):
            words = f"chain {i}" if len(chains) <= len(CHAIN_COLOURS) else None
            colour = CHAIN_COLOURS[i % len(CHAIN_COLOURS)]
            ax.plot(chain, color=colour, linewidth=0.5, alpha=0.8, label=words, rasterized=True)
        if posterior is not None:
            for end in posterior.quantile(name, [(1 - level) / 2, (1 + level) / 2]):
                words = f"exact {percent(level)} interval"
                ax.axhline(end, color=INK, linestyle="--", linewidth=1.2, label=words)
        ax.margins(x=0)
        label(ax, y=name)
    label(grid[-1], x="draw")
    legend(grid, caption)
    return grid


def _select(
    draws: Any, exact: Solution | Posterior | None, names: Sequence[str] | None
) -> tuple[Draws, Posterior | None, str | None]:
    posterior = exact.posterior if isinstance(exact, Solution) else exact
    if posterior is not None and not posterior.proper:
        posterior = None
    known = read_draws(draws, names).names if posterior is None else posterior.names
    shown, caption = some_names(known, names, MOST_PARAMETERS)
    return read_draws(draws, shown), posterior, caption
