"""Optima and posteriors of very many parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bothways.results import Array, Classical, Kind, PointEstimate, Posterior
from bothways.results.long import Long
from bothways.solvers.distributions import log_normal, tail
from bothways.solvers.profiles import Parabola
from bothways.solvers.scalar import Indices


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongOptimum(Long, PointEstimate):
    """With no `profiler`, it is the peak of a Gaussian likelihood or posterior."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "profiler", self.profiler or Parabola(self.value, self.sd))

    @classmethod
    def of_readings(cls, names: list[str], y: Array, sigma: Array, **more: Any) -> Self:
        """The MLE of parameters that are each read once, as y ± sigma, or not at all, as NaN."""
        height = float(np.nansum(log_normal(y, y, sigma)))
        shape: dict[str, Any] = {"value": y, "variance": sigma**2, "block": independent(sigma**2)}
        return cls(kind="mle", names=names, log_density=height, **shape, **more)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongClassical(Long, Classical):
    kind: Kind = "classical"
    interval_kind: str = "confidence"


def _no_quantiles(keep: Indices, q: Array) -> Array:
    """Those of an improper posterior."""
    return np.full((len(keep), len(q)), math.nan)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongPosterior(Long, Posterior):
    """`quantiles` maps indices and probabilities to a row for each index, in one pass."""

    kind: Kind = "posterior"
    interval_kind: str = "credible"
    quantiles: Callable[[Indices, Array], Array] = _no_quantiles

    def intervals_at(self, keep: list[int], level: float) -> Array:
        return self.quantiles(np.array(keep), np.array([tail(level), 1 - tail(level)]))

    def _central(self, level: float) -> Array:
        return self.intervals_at(list(range(len(self.names))), level)


def independent(variance: Array) -> Callable[[Indices], Array]:
    """The `block` of uncorrelated parameters. One of NaN variance has a NaN row and column."""

    def block(keep: Indices) -> Array:
        own = variance[keep]
        unknown = np.isnan(own) | np.isnan(own)[:, None]
        return np.where(unknown, math.nan, (keep == keep[:, None]) * own)

    return block
