"""One quantity's posterior distribution, and the shortest interval that holds a share of it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from bothways.results.levels import Array

# The search lays this many nodes over the mass left below the interval, and then again between the
# best one's neighbours. The ends are then good to about a millionth of the width.
NODES, ZOOMS = 41, 5
# A discrete quantity's lower end is tried at this many quantiles.
QUANTILES_TRIED = 2001
# Relative differences of widths or masses below this are rounding.
ROUNDING = 1e-12


class Marginal(Protocol):
    """One parameter's distribution. SciPy's frozen distributions fit."""

    def pdf(self, x: Any, /) -> Any: ...
    def cdf(self, x: Any, /) -> Any: ...
    def ppf(self, q: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Empirical:
    """One quantity's distribution, from its draws."""

    draws: Array

    @cached_property
    def _sorted(self) -> Array:
        return np.sort(self.draws)

    def cdf(self, x: Any, /) -> Any:
        share = np.searchsorted(self._sorted, x, side="right") / len(self.draws)
        return np.where(np.isnan(x) | np.isnan(self._sorted[-1]), np.nan, share)

    def ppf(self, q: Any, /) -> Any:
        allowed = (np.asarray(q) >= 0) & (np.asarray(q) <= 1)
        return np.where(allowed, np.quantile(self.draws, np.where(allowed, q, 0)), np.nan)

    def pdf(self, x: Any, /) -> Any:
        """A kernel estimate, mirrored at the outermost draws so that none leaks over a bound.

        For whole numbers it is the share of the draws at each.
        """
        from scipy.stats import gaussian_kde, iqr

        x, draws = np.asarray(x, dtype=float), self._sorted
        low, high = draws[0], draws[-1]
        if low == high or np.isnan(high) or np.all(draws == np.rint(draws)):
            return self.cdf(x) - self.cdf(np.nextafter(x, -np.inf))
        # Silverman's rule, whose quartiles keep long tails from smoothing the peak away.
        narrowing = min(1, iqr(draws, scale="normal") / draws.std()) or 1
        kernel = gaussian_kde(draws - low, 0.9 * narrowing * len(draws) ** -0.2)
        inside = np.clip(x, low, high).ravel() - low
        density = kernel(inside) + kernel(-inside) + kernel(2 * (high - low) - inside)
        return np.where((x < low) | (x > high), 0, density.reshape(x.shape))


def shortest(law: Marginal, level: float) -> Array:
    """Of equally short intervals, as under a flat top, the most central."""
    rest = 1 - level
    span = np.array([0, rest])
    for _ in range(ZOOMS):
        below = np.linspace(span[0], span[1], NODES)
        low, high = np.split(np.asarray(law.ppf(np.r_[below, 1 - (rest - below)]), float), 2)
        best = _least(high - low, np.abs(below - rest / 2))
        span = below[np.clip([best - 1, best + 1], 0, NODES - 1)]
    return np.array([low[best], high[best]])


def shortest_of_steps(law: Marginal, level: float) -> Array:
    """For a `pdf` that is a probability. Of equally short intervals, the one that holds most."""
    low = np.unique(law.ppf(np.linspace(ROUNDING, 1 - level + ROUNDING, QUANTILES_TRIED)))
    below = law.cdf(low) - law.pdf(low)
    high = law.ppf(np.minimum(below + level, 1) * (1 - ROUNDING))
    best = _least(high - low, below - law.cdf(high))
    return np.array([low[best], high[best]], dtype=float)


def shortest_of_draws(draws: Array, level: float) -> Array:
    ordered = np.sort(draws)
    inside = math.ceil(level * len(draws) * (1 - ROUNDING))
    low, high = ordered[: len(draws) - inside + 1], ordered[inside - 1 :]
    held = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low, "left")
    best = _least(high - low, -held)
    return np.array([low[best], high[best]])


def _least(widths: Array, preference: Any) -> int:
    widths = np.where(np.isnan(widths), np.inf, widths)
    ties = np.flatnonzero(widths <= widths.min() * (1 + ROUNDING))
    return int(ties[np.argmin(preference[ties])])
