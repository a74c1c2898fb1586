"""Pictures of the problems that compare samples or cells."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bothways.figures.canvas import BAYESIAN, FREQUENTIST, GREY, label, legend, new_axes
from bothways.figures.ranges import enclosing
from bothways.results import Solution
from bothways.results.rounding import percent
from bothways.solvers.named import Named

POINTS = 200
ROW = 0.11  # of the density's height: the room for one interval


def intervals_under_posterior(exact: Named, level: float, ax: Axes | None = None) -> Axes:
    """The posterior of a solution's `subject`, and beneath it each interval for that."""
    ax, name, posterior = ax or new_axes(), exact.subject, exact.posterior
    credible = posterior[name].interval(level)
    rows = {words: getattr(exact, method)(level) for words, method in exact.named}
    if not any(np.array_equal(ends, credible) for ends in rows.values()):
        rows["credible"] = credible
    wide = posterior.quantile(name, [0.003, 0.997])
    limits = enclosing(wide, *rows.values(), margin=0.05)
    x = np.union1d(np.linspace(*limits, POINTS), np.clip([0], *limits))
    density = posterior.pdf(name, x)
    top = density[np.isfinite(density)].max()
    ax.plot(x, density, color=BAYESIAN, label="posterior")
    above = f"probability {1 - posterior.cdf(name, 0):.3f} above zero"
    ax.fill_between(x, density, where=x >= 0, color=BAYESIAN, alpha=0.2, lw=0, label=above)
    for i, (words, ends) in enumerate(rows.items(), start=1):
        bayesian, y = np.array_equal(ends, credible), -i * ROW * top
        kind = f"{percent(level)} {'credible' if bayesian else 'confidence'} interval"
        colour = BAYESIAN if bayesian else FREQUENTIST
        ax.plot(ends, [y, y], "|-", color=colour, linewidth=2, label=kind)
        ax.annotate(
            words, (ends.mean(), y), (0, 3), textcoords="offset points", ha="center", size=9
        )
    ax.axvline(0, color=GREY, linestyle="--", linewidth=1, zorder=1)
    ax.set_xlim(limits)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    label(ax, name, "posterior density")
    legend(ax)
    return ax


def cells(exact: Solution, level: float, ax: Axes | None = None) -> Axes:
    """Each cell's share by both schools."""
    ax, cell = ax or new_axes(), np.arange(len(exact.mle.names))
    for side, own, colour, words in (
        (-0.1, exact.mle, FREQUENTIST, f"MLE, {percent(level)} profile interval"),
        (0.1, exact.posterior, BAYESIAN, f"posterior mean, {percent(level)} credible interval"),
    ):
        ax.vlines(cell + side, *own.interval(level).T, color=colour, linewidth=1.6)
        ax.plot(cell + side, own.value, "o", color=colour, markersize=5, label=words)
    ax.axhline(0, color=GREY, linewidth=1, zorder=1)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    label(ax, "cell", "p")
    legend(ax)
    return ax
