"""A density in unconstrained coordinates, where a bound is infinitely far away."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bothways.errors import InputError
from bothways.results import Array

type LogDensity = Callable[[Array], Array]

POINTS_PER_CALL = 4096
# Nearer to a bound than this share of its size, a float keeps too few digits of the distance.
NEAREST = 1e-12
LARGEST = 1e100  # a parameter whose square and cube are still floats


class QuadratureError(InputError):
    """The integral could not be found accurately, so no table is given."""


class RoughError(Exception):
    """A grid cannot integrate this density. The text says why, and adaptive panels may yet."""


def evaluated(log_density: LogDensity, points: Array) -> Array:
    """A bounded number at a time. An infinite density is refused."""
    logs = np.empty(len(points))
    for first in range(0, len(points), POINTS_PER_CALL):
        some = slice(first, first + POINTS_PER_CALL)
        logs[some] = log_density(points[some])
    if (logs == np.inf).any():
        raise QuadratureError(f"the density is infinite at {points[np.nanargmax(logs)].tolist()}")
    return logs


@dataclass(frozen=True, eq=False)
class Space:
    """Coordinates t: the logarithm of the distance to one bound, the logit between two, or x.

    The parameters named in `logarithms` are such a coordinate already.
    """

    log_density: LogDensity
    names: list[str]
    bounds: Array
    logarithms: Sequence[str] = ()

    @cached_property
    def is_logarithmic(self) -> Any:
        given = np.array([name in self.logarithms for name in self.names], dtype=bool)
        return np.isfinite(self.bounds).any(axis=1) | given

    @cached_property
    def _ends(self) -> list[list[float]]:
        return list(self.bounds.tolist())

    def __call__(self, t: Array) -> Array:
        """The log density of t (…, d), and NaN where rounding leaves it unknown."""
        flat = t.reshape(-1, t.shape[-1])
        x, logs, known = np.empty(flat.shape), np.zeros(len(flat)), np.ones(len(flat), dtype=bool)
        for j, column in enumerate(flat.T):
            x[:, j] = self.value(j, column)
            logs += self.log_slope(j, column)
            known &= self.holds(j, x[:, j])
        logs[known] += evaluated(self.log_density, x[known])
        logs[~known] = np.nan
        return logs.reshape(t.shape[:-1])

    def holds(self, j: int, x: Array) -> Any:
        """Whether floats can tell each x from the bounds."""
        low, high = self._ends[j]
        inside = np.abs(x) < LARGEST
        if math.isfinite(low):
            inside &= x - low > max(NEAREST * abs(low), 1 / LARGEST)
        if math.isfinite(high):
            inside &= high - x > max(NEAREST * abs(high), 1 / LARGEST)
        return inside

    def values(self, t: Array) -> Array:
        return np.column_stack([self.value(j, column) for j, column in enumerate(t.T)])

    def coordinates(self, x: Array) -> Array:
        return np.column_stack([self.coordinate(j, column) for j, column in enumerate(x.T)])

    def value(self, j: int, t: Any) -> Any:
        """It rises with t. Between two bounds it is measured from the nearest end or the middle."""
        low, high = self._ends[j]
        if math.isfinite(high - low):
            gap = (high - low) * special.expit(-np.abs(t))
            middle = (low + high) / 2 + (high - low) / 2 * np.tanh(t / 2)
            return np.where(np.abs(t) < 1, middle, np.where(t < 0, low + gap, high - gap))
        if math.isfinite(low):
            return low + np.exp(t)
        return high - np.exp(-t) if math.isfinite(high) else t

    def coordinate(self, j: int, x: Any) -> Any:
        low, high = self._ends[j]
        x = np.clip(x, low, high)
        if math.isfinite(high - low):
            share = (2 * x - (low + high)) / (high - low)
            near_end = np.log(x - low) - np.log(high - x)
            return np.where(np.abs(share) < 0.5, 2 * np.arctanh(share), near_end)
        if math.isfinite(low):
            return np.log(x - low)
        return -np.log(high - x) if math.isfinite(high) else x

    def log_slope(self, j: int, t: Any) -> Any:
        """ln dx/dt."""
        low, high = self._ends[j]
        if math.isfinite(high - low):
            return np.log(high - low) + special.log_expit(t) + special.log_expit(-t)
        if math.isfinite(low):
            return t
        return -t if math.isfinite(high) else 0.0
