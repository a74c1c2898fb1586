"""Estimates of very many parameters, which build their covariance matrix only when asked."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Array, Block, Estimate, Kind, PointEstimate, Posterior
from bothways.solvers.distributions import log_normal, tail
from bothways.solvers.profiles import Parabola
from bothways.solvers.scalar import Indices

LARGEST_MATRIX = 5000
ROWS_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Long(Estimate):
    """`block` maps indices to the covariance of just those parameters, and `rows` to a factor."""

    variance: Array
    block: Callable[[Indices], Array]
    rows: Callable[[Indices], Array] | None = None

    def _everything(self) -> Indices:
        if len(self.names) > LARGEST_MATRIX:
            raise InputError(
                f"a covariance matrix is built for at most {LARGEST_MATRIX} parameters, and there "
                f"are {len(self.names)}: use sd, or subset(names).cov"
            )
        return np.arange(len(self.names))

    def _cov(self) -> Array:
        return self.block(self._everything())

    def _factor(self) -> Array | None:
        return None if self.rows is None else self.rows(self._everything())

    cov: Array = field(init=False, default=cached_property(_cov))  # type: ignore[arg-type]
    factor: Array | None = field(init=False, default=cached_property(_factor))  # type: ignore[assignment]

    @property
    def sd(self) -> Array:
        return np.sqrt(self.variance)

    def _spread_at(self, keep: list[int]) -> dict[str, Any]:
        which = np.array(keep, dtype=np.intp)
        factor = self.rows(which) if self.rows and len(self.names) <= LARGEST_MATRIX else None
        return {"cov": self.block(which), "factor": factor}

    def blocks(self, level: float = DEFAULT_LEVEL) -> list[Block]:
        if len(self.names) <= ROWS_SHOWN:
            return super().blocks(level)
        some = self.subset(self.names[: ROWS_SHOWN // 2] + self.names[-ROWS_SHOWN // 2 :])
        return [*some.blocks(level), f"Only the first and last of {len(self.names):,} are shown."]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongOptimum(Long, PointEstimate):
    """The peak of a Gaussian likelihood or posterior."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "profiler", Parabola(self.value, self.sd))

    @classmethod
    def of_readings(cls, names: list[str], y: Array, sigma: Array, **more: Any) -> Self:
        """The MLE of parameters that are each read once, as y ± sigma, or not at all, as NaN."""
        height = float(np.nansum(log_normal(y, y, sigma)))
        shape: dict[str, Any] = {"value": y, "variance": sigma**2, "block": independent(sigma**2)}
        return cls(kind="mle", names=names, log_density=height, **shape, **more)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongPosterior(Long, Posterior):
    """`quantiles` maps indices and probabilities to a row for each index, in one pass."""

    kind: Kind = "posterior"
    interval_kind: str = "credible"
    quantiles: Callable[[Indices, Array], Array]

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
