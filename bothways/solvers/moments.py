"""Means and variances over weighted nodes, and whether the far tails let them exist."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results import Array
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.quadrature.rays import Ray, ends_of, moment_terms

ONE_SIDED = 3.0  # spreads from its start, at which a quantity has gone one way and not both


@zero_densities()
def mean_and_variance(weights: Array, mean: Array, variance: Any = 0.0) -> Array:
    """Two rows, from each node's own. Offsets keep the digits of a large mean."""
    typical = np.nan_to_num(mean[weights.argmax()], posinf=0, neginf=0)
    shift = weights @ (mean - typical)
    return np.array([typical + shift, weights @ ((mean - typical - shift) ** 2 + variance)])


@dataclass(frozen=True, eq=False)
class FarValues:
    """Quantities (m, k) at the points of all rays in turn. The first point is a mode.

    Each is about `centre` ± `spread` there, and `positive` marks those that cannot be negative.
    """

    centre: Array
    spread: Array
    positive: Any = False

    @zero_densities()
    def sizes(self) -> Array:
        return np.asarray(np.abs(self.centre - self.centre[0]) + self.spread)

    @zero_densities()
    def corrected(self, rays: Sequence[Ray], moments: Array) -> Array:
        """`moments`, with those that diverge made infinite, or NaN if they have no meaning."""
        k = moments.shape[1]
        rises, falls, wide = np.zeros((3, k), dtype=bool)
        terms = moment_terms(rays, self.sizes())
        for ray, own, last in zip(rays, terms, ends_of(rays) - 1, strict=True):
            lacks = ray.lacks(own)
            offset = self.centre[last] - self.centre[0]
            either = ~(np.abs(offset) > ONE_SIDED * self.spread[last])
            rises |= lacks[:k] & ((offset > 0) | either)
            falls |= lacks[:k] & ((offset < 0) | either) & ~np.asarray(self.positive)
            wide |= lacks[k:]
        mean = moments[0] + np.where(rises, np.inf, 0) - np.where(falls, np.inf, 0)
        variance = np.where(wide, np.inf, moments[1])
        return np.array([mean, np.where(np.isfinite(mean), variance, np.nan)])
