"""The distribution of the difference of two independent quantities, good to 1e-8."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Marginal
from bothways.solvers.laws import TINY
from bothways.solvers.marginals import FIRST_KNOTS, LAST_DIGITS, interpolated_cdf
from bothways.solvers.quadrature.panels import between, zero_densities
from bothways.solvers.scalar import in_chunks

# The tanh–sinh rule on [0, 1]. Its nodes crowd to the ends, where a kink or a step does no harm.
STEPS = np.linspace(-3.2, 3.2, 161)
NODES = special.expit(np.pi * np.sinh(STEPS))
WEIGHTS = np.cosh(STEPS) / np.cosh(np.pi / 2 * np.sinh(STEPS)) ** 2
WEIGHTS /= WEIGHTS.sum()
SCORE_ERROR = 1e-8  # of the cdf at many points, which is interpolated, before its last halving
SETTLED = 1e-10  # in normal score, of a quantile
NUDGE = 1e-4  # of the distance over which a density changes: the step of a numerical slope


@dataclass(frozen=True, eq=False)
class Difference:
    """Of `shift` + second − first.

    The wider one's cdf is averaged over the narrower one's quantiles, so that no scale, heavy tail
    or unbounded density shows in the integrand.
    """

    first: Marginal
    second: Marginal
    shift: float = 0.0

    def cdf(self, x: Any) -> Any:
        offset = np.asarray(x, dtype=float) - self.shift
        if offset.size > 20 * FIRST_KNOTS:
            return interpolated_cdf(self._cdf, self._pdf, offset, SCORE_ERROR)
        return self._cdf(offset)

    def pdf(self, x: Any) -> Any:
        return self._pdf(np.asarray(x, dtype=float) - self.shift)

    @zero_densities()
    def ppf(self, q: Any) -> Any:
        from scipy.optimize.elementwise import find_root

        def miss(x: Array, wanted: Array) -> Array:
            below = self._cdf(x)
            score = np.clip(special.ndtri(below), -40, 40) - special.ndtri(wanted)
            return np.where(np.abs(below - wanted) < LAST_DIGITS, 0, score)

        # The difference cannot be so far out unless one of the two is at least half as far.
        q = np.asarray(q, dtype=float)
        low, high = (self.second.ppf(own) - self.first.ppf(1 - own) for own in (q / 2, (1 + q) / 2))
        found = find_root(miss, (low, high), args=(q,), tolerances={"fatol": SETTLED}).x
        found = np.where(np.isnan(found), np.where(q < 0.5, low, high), found)
        ends = [self._corners.min(), self._corners.max()]
        return self.shift + np.select([q == 0, q == 1, (q > 0) & (q < 1)], [*ends, found], np.nan)

    @cached_property
    def _roles(self) -> tuple[Marginal, Marginal, int]:
        """The narrower, the wider, and the wider's sign in the difference."""
        ends = [own.ppf(np.array([0.01, 0.99])) for own in (self.first, self.second)]
        first, second = np.ptp(ends, axis=1)
        return (self.first, self.second, 1) if first <= second else (self.second, self.first, -1)

    @cached_property
    def _corners(self) -> Array:
        """The differences of the bounds, at which alone the density is not smooth."""
        first, second = (own.ppf(np.array([0.0, 1.0])) for own in (self.first, self.second))
        with zero_densities():
            every = np.subtract.outer(second, first)
        return np.asarray(every[~np.isnan(every)])

    def _cdf(self, x: Array) -> Array:
        _, wide, sign = self._roles
        below = np.clip(self._average(wide.cdf, sign * x), 0, 1)
        return np.where(np.isinf(x), x > 0, below if sign > 0 else 1 - below)

    @zero_densities()
    def _pdf(self, x: Array) -> Array:
        _, wide, sign = self._roles
        if not np.isinf(wide.pdf(wide.ppf(np.array([0.0, 1.0])))).any():
            return np.where(np.isinf(x), 0, self._average(wide.pdf, sign * x))
        # Rounding would lose the mass that lies against the bound, which the cdf keeps.
        clear = np.abs(x[..., None] - self._corners).min(axis=-1)
        scale = np.ptp(wide.ppf(np.array([NUDGE, 1 - NUDGE]))) / 10
        step = NUDGE * np.clip(clear, NUDGE**2 * scale, scale)
        return np.asarray(np.maximum(self._cdf(x + step) - self._cdf(x - step), 0) / (2 * step))

    @zero_densities()
    def _average(self, function: Callable[[Array], Array], offsets: Array) -> Array:
        """Of function(narrow + offset), in pieces that end at the wider's bounds and median."""
        narrow, wide, _ = self._roles
        marks, (low, high) = wide.ppf(np.array([0, 0.5, 1])), narrow.ppf(np.array([0.0, 1.0]))
        # Some mass may lie nearer to a bound of zero than any float. Ties there count a half.
        lost = float(narrow.cdf(low + TINY))

        def of(some: Array) -> Array:
            # Below the last of these, a narrow value at a bound is lost beside the offset.
            bends = np.column_stack([marks - some[:, None], low + np.abs(some)])
            cuts = np.sort(np.maximum(narrow.cdf(bends), lost))
            cuts = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(lost, 1))
            row, piece = np.nonzero(np.diff(cuts) > 0)
            start, end = cuts[row, piece], cuts[row, piece + 1]
            shares, which = np.unique(between(start, end, NODES), return_inverse=True)
            places = np.clip(narrow.ppf(np.maximum(shares, TINY)), low, high)[which]
            sums = (end - start) * (function(places + some[row, None]) @ WEIGHTS)
            ties = lost / 2 * (function(low + some) + function(low + some + TINY))
            return np.where(np.isnan(some), np.nan, np.bincount(row, sums, len(some)) + ties)

        return in_chunks(of, offsets.ravel(), 5 * len(NODES)).reshape(offsets.shape)
