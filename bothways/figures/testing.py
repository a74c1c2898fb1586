"""How a Bayes factor depends on the prior."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bothways.errors import InputError
from bothways.figures.canvas import BAYESIAN, GREY, label, legend, new_axes
from bothways.results import HypothesisTest, WidthScan
from bothways.results.testing import from_log

DECADE = np.log(10)
# Over fewer decades than this, ticks at 3, 30, … are added.
FEW_DECADES = 3


def bayes_factor(test: HypothesisTest | WidthScan, *, ax: Axes | None = None) -> Axes:
    """A test's Bayes factor against the width of the prior of what is tested.

    It takes the test, or its `against_width(widths)`.

    Returns the axes.

    >>> proper = bw.models.line(x, y, sigma=0.3, prior_cov=9 * np.eye(2))
    >>> bw.plots.bayes_factor(bw.hypothesis_test(proper, {"slope": 0}))
    """
    scan = test.against_width() if isinstance(test, HypothesisTest) else test
    if not isinstance(scan, WidthScan):
        raise InputError(
            f"bayes_factor needs the result of bw.hypothesis_test, not a {type(test).__name__}"
        )
    ax = new_axes() if ax is None else ax
    order = np.argsort(scan.widths)
    # In decades, since a Bayes factor may be too large for a float.
    widths, decades = scan.widths[order], scan.log_bayes_factors[order] / DECADE
    ax.plot(widths, decades, color=BAYESIAN, label="other widths")
    if (scan.errors > 0).any():
        ax.errorbar(widths, decades, scan.errors[order] / DECADE, fmt=".", color=BAYESIAN)
    ax.plot(1, scan.as_written / DECADE, "o", color=BAYESIAN, label="your prior")
    ax.axhline(
        0, color=GREY, linestyle="--", linewidth=1, label="even: below, the null is favoured"
    )
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    low, high = ax.get_ylim()
    if high - low >= FEW_DECADES:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        steps = [1, 2, 5] if high - low > 0.7 else [1, 1.2, 1.5, 2, 3, 4, 5, 6, 8]
        ticks = np.add.outer(np.arange(np.floor(low), high), np.log10(steps)).ravel()
        ax.set_yticks(ticks[(ticks >= low) & (ticks <= high)])
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: from_log(y * DECADE, 3)))
    label(
        ax,
        f"width of the prior of {scan.name}, as a multiple of yours",
        "Bayes factor, full model over null",
    )
    legend(ax)
    return ax
