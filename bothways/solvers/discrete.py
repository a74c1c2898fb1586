"""The builder for an optimum whose first parameter is a whole number."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Array, Kind
from bothways.results.discrete import NO_CONTOUR, TRACE, DiscreteOptimum, discrete_notes
from bothways.results.levels import normal_quantile

# Values that are ever listed at once. Of a longer range, `steps` has a selection.
MOST_LISTED = 1_000_000
# Past so many terms, an integral stands for the rest of a sum to about 1e-8 of it.
ADDED, NODES = 4096, 16


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Optimum(DiscreteOptimum):
    possible: range

    def _steps(self, element: int) -> Array | None:
        if element:
            return None
        count = len(self.possible)
        if count <= MOST_LISTED:
            return np.arange(self.possible.start, self.possible.stop, dtype=float)
        return (
            self.possible.start - 1 + np.unique(np.geomspace(1, count, MOST_LISTED // 100).round())
        )

    def likelihood_set(self, name: str | int, level: float = DEFAULT_LEVEL) -> Array:
        if self.index(name) or len(self.possible) <= MOST_LISTED:
            return super().likelihood_set(name, level)
        low, high = self.interval(level)[0]
        if high - low > MOST_LISTED:
            raise InputError(f"the likelihood set of {name} is too long to list: read its interval")
        curve = self.profile(name, np.arange(low, high + 1))
        return np.asarray(curve.values[curve.deviance <= normal_quantile(level) ** 2])


@dataclass(frozen=True, eq=False)
class _Profiles:
    possible: range
    of: Callable[[int, Array], Array]

    def deviance(self, element: int, values: Array, scale: float) -> Array:
        if element:
            return self.of(element, values)
        own = np.clip(np.rint(values), self.possible[0], self.possible[-1])
        return np.where(own == values, self.of(0, own), np.inf)

    def contour(self, pair: tuple[int, int], factor: Array, radius: float, count: int) -> Array:
        raise InputError(NO_CONTOUR)


def discrete_optimum(
    kind: Kind,
    names: list[str],
    optima: ArrayLike,
    log_density: float,
    *,
    allowed: range,
    possible: range,
    deviance: Callable[[int, Array], Array],
    ends: Callable[[float], ArrayLike],
    errors: ArrayLike = (),
    one_peak: bool = False,
) -> DiscreteOptimum:
    """`optima` has a row for each of the points that fit best, and the first is given.

    The prior has the `allowed` values of the first parameter, and the data leave the `possible`
    ones. `deviance` profiles one element, and `ends` maps a deviance to the hull of each element's
    values within it. `errors` are the other parameters', which are independent given the first;
    NaN marks one on a bound. With `one_peak`, the likelihood set can have no gaps.
    """
    optima, sd = np.array(optima, dtype=float), np.append(math.nan, errors)
    # A few optima may tie by chance. If most values do, the data say nothing.
    differ = np.ptp(optima, axis=0) > TRACE * np.append(0, errors)
    unfixed = differ & (2 * len(optima) > len(possible))
    bounded = np.isnan(sd) & ~unfixed
    bounded[0] &= len(allowed) > 2 and optima[0, 0] in (possible[0], possible[-1])
    half = np.diff(np.asarray(ends(1.0), dtype=float))[:, 0] / 2
    sd = np.where(unfixed | np.isnan(sd), np.nan, half if (mixes := bool(half[0])) else sd)
    sd[0] = math.nan if len(allowed) > 1 else 0
    # Correlations at the best whole number say nothing of those across several.
    cov = np.where(np.isnan(np.outer(sd, sd)) | mixes, np.nan, 0)
    np.fill_diagonal(cov, sd**2)
    estimated = names[: len(allowed) > 1 and not unfixed[0]]
    marked = [list(compress(names, marks)) for marks in (unfixed, bounded)]
    ties = optima[:, : len(estimated)].astype(int)
    return _Optimum(
        kind=kind,
        names=names,
        value=np.where(unfixed, np.nan, optima[0]),
        cov=cov,
        ends=lambda level: np.where(unfixed[:, None], np.nan, ends(normal_quantile(level) ** 2)),
        profiler=_Profiles(possible, deviance),
        log_density=float(log_density),
        raised=frozenset(compress(("not_identifiable", "at_bound"), marked)),
        notes=tuple(discrete_notes(marked[0], marked[1], estimated, ties, mixes and any(sd > 0))),
        gapped=names[: not one_peak],
        possible=possible,
    )


def summing_rule(count: int) -> tuple[Array, Array]:
    """Nodes and weights for a sum over 0 to `count` − 1, of terms that change ever more slowly.

    The first terms are added one by one, and the rest are integrated over panels that double.
    """
    head = min(count, ADDED)
    edges = np.geomspace(head - 0.5, count - 0.5, math.ceil(math.log2(count / head)) + 1)
    places, weights = np.polynomial.legendre.leggauss(NODES)
    half = np.diff(edges)[:, None] / 2
    nodes = edges[:-1, None] + half * (1 + places)
    return np.append(np.arange(head), nodes), np.append(np.ones(head), half * weights)
