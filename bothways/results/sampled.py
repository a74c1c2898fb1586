"""A posterior that is known by its draws, with the methods of an exact one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bothways.results.credible import Empirical
from bothways.results.estimate import Factored
from bothways.results.levels import Array, normal_quantile
from bothways.results.posterior import Distribution
from bothways.results.rounding import listed

# If this share of the draws holds most of the variance, another run would give another sd.
FARTHEST_SHARE, MOST_OF_THE_VARIANCE = 0.002, 0.5
# In steps between floats: what a few operations' rounding comes to.
JITTER = 16


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sampled(Distribution):
    """`points` (count, k) are the draws. `problems` say why the chains cannot be trusted.

    For Deterministics, `parents` has the parameters at each of the same draws.
    """

    points: Array
    parents: Array | None = None
    problems: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        points = self.points
        object.__setattr__(self, "marginal", lambda i: Empirical(points[:, i]))
        object.__setattr__(self, "generate", partial(resample, points))
        if self.ends is None:
            object.__setattr__(self, "ends", partial(central, points))

    def intervals_at(self, keep: list[int], level: float) -> Array:
        if len(keep) == len(self.names):
            return super().intervals_at(keep, level)
        normal_quantile(level)
        return central(self.points[:, keep], level)


class _ManySampled(Factored, Sampled):
    """Forms no covariance matrix until it is asked for."""


def by_name(names: Sequence[str], points: Array) -> dict[str, Array]:
    return dict(zip(names, points.T, strict=True))


def derived_from(names: Sequence[str], points: Array, parents: Array, **more: Any) -> Sampled:
    """Deterministics from their values at some draws, without moments that the draws do not fix."""
    points = without_jitter(np.where(np.isfinite(points).all(axis=0), points, np.nan))
    # Summing offsets from one draw keeps the digits of a large value with a small spread.
    offsets = points - points[0]
    mean = offsets.mean(axis=0)
    factor = (offsets - mean).T / math.sqrt(len(points) - 1)
    value, notes = points[0] + mean, more.pop("notes", ())
    if (wild := ruled_by_outliers(factor)).any():
        value[wild], factor[wild] = np.nan, np.nan
        which = listed([name for name, mark in zip(names, wild, strict=True) if mark])
        notes += (f"The tails of {which} are too long for a mean and sd: read the interval.",)
    return _ManySampled(
        names=list(names),
        value=value,
        cov=factor[:0],
        factor=factor,
        points=points,
        parents=parents,
        notes=notes,
        **more,
    )


def without_jitter(points: Array) -> Array:
    """What only rounding moves, such as the diagonal of a correlation matrix, is constant."""
    jitters = np.ptp(points, axis=0) <= JITTER * np.spacing(np.abs(points[0]))
    middle = np.zeros(len(jitters))
    middle[jitters] = np.sort(points[:, jitters], axis=0)[len(points) // 2]
    return np.where(jitters, middle, points)


def central(points: Array, level: float) -> Array:
    return np.asarray(np.quantile(points, [(1 - level) / 2, (1 + level) / 2], axis=0).T)


def resample(points: Array, count: int, rng: np.random.Generator) -> Array:
    return rng.choice(points, count, replace=count > len(points))


def ruled_by_outliers(offsets: Array) -> Any:
    """For each row, as for a ratio whose denominator can be zero. Rare events are not such."""
    with np.errstate(over="ignore"):
        squares = np.square(offsets)
    few = math.ceil(FARTHEST_SHARE * squares.shape[1])
    farthest = np.partition(squares, -few, axis=1)[:, -few:].sum(axis=1)
    wild = farthest > MOST_OF_THE_VARIANCE * squares.sum(axis=1)
    wild[wild] = [len(np.unique(row)) > len(row) / 2 for row in offsets[wild]]
    return wild
