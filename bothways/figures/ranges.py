"""Axis ranges and histograms that heavy tails and missing values do not spoil."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bothways.results import Array
from bothways.results.levels import branches
from bothways.results.posterior import Distribution

# The 0.1%, 16%, 84% and 99.9% points fix a range.
PROBABILITIES = np.array([0.001, 0.16, 0.84, 0.999])
MOST_WIDTHS_OUT = 3.0

type Limits = tuple[float, float]


def limits_from(quantiles: Array) -> Limits:
    """Nearly all of a distribution, but no more than a few central widths beyond its centre."""
    lowest, low, high, highest = map(float, quantiles)
    reach = MOST_WIDTHS_OUT * (high - low) or np.inf
    return enclosing([max(lowest, low - reach), min(highest, high + reach)])


def limits_of(values: Array) -> Limits:
    finite = values[np.isfinite(values)]
    return limits_from(np.quantile(finite, PROBABILITIES)) if len(finite) else (0.0, 1.0)


def enclosing(*groups: Any, margin: float = 0.0) -> Limits:
    """A range of some width around every finite number in `groups`."""
    numbers = np.concatenate([np.ravel(np.asarray(group, dtype=float)) for group in groups])
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return 0.0, 1.0
    low, high = float(numbers.min()), float(numbers.max())
    pad = margin * (high - low) if high > low else abs(low) / 20 or 0.5
    pad = max(pad, (1e-13 * abs(low) - (high - low)) / 2)
    return low - pad, high + pad


def marginal_curve(
    posterior: Distribution, name: str, limits: Limits, points: int
) -> tuple[Array, Array]:
    """(x, y) of a density. A whole number's probability is a step one unit wide."""
    x = np.linspace(*limits, points)
    with np.errstate(all="ignore"):
        if name not in posterior.discrete:
            return x, posterior.pdf(name, x)
        edges = np.unique(np.append(np.floor(x), np.ceil(x[-1]))) - 0.5
        heights = np.diff(posterior.cdf(name, edges)) / np.diff(edges)
    return edges.repeat(2)[1:-1], heights.repeat(2)


def bar(ends: Array, limits: Limits) -> Array:
    """An interval as points of a line within `limits`, with a NaN between its branches."""
    return np.pad(
        np.clip(branches(ends), *limits), ((0, 0), (0, 1)), constant_values=np.nan
    ).ravel()[:-1]


def histogram(ax: Axes, values: Array, limits: Limits, **style: Any) -> float:
    """Draw the density of the finite `values`, and return its peak.

    Values beyond `limits` still count in the total, so the bars match a true density.
    """
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0
    inside = finite[(limits[0] <= finite) & (finite <= limits[1])]
    bins = int(np.clip(2.5 * len(finite) ** (1 / 3), 8, 60))
    edges = np.linspace(*enclosing(inside if len(inside) else limits), bins + 1)
    levels = np.unique(inside)
    if len(levels) > 1 and np.all(levels % 1 == 0) and np.median(np.diff(levels)) == 1:
        # Each bin of whole numbers must hold as many of them as the others.
        width = np.ceil(np.ptp(levels) / (2 * bins))
        edges = np.arange(levels[0], levels[-1] + 2 * width, width) - 0.5
    elif 1 < len(levels) < min(2 * bins, len(inside) / 10):
        # Estimates from counts take few values, which even bins would comb.
        middles = (levels[1:] + levels[:-1]) / 2
        edges = np.r_[2 * levels[0] - middles[0], middles, 2 * levels[-1] - middles[-1]]
    density = np.histogram(inside, edges)[0] / np.diff(edges) / len(finite)
    ax.stairs(density, edges, **{"fill": True, "alpha": 0.3, "linewidth": 0, **style})
    return float(density.max())


def gaussian(x: Array, mean: float, sd: float) -> Array:
    return np.asarray(np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi)))
