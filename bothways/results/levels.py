"""The level of an interval, and what it holds. One with low > high runs through infinity."""

from numbers import Real
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError

type Array = NDArray[np.float64]

DEFAULT_LEVEL = 0.6827


def checked_level(level: object) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, but it is {level}")
    return float(level)


def holds(ends: Array, x: Array) -> NDArray[np.bool_]:
    """Whether each interval, with (low, high) on the last axis, holds its `x`."""
    low, high = ends[..., 0], ends[..., 1]
    return np.where(low > high, (low <= x) | (high >= x), (low <= x) & (high >= x))


def branches(ends: Array) -> Array:
    """One interval as rows of (low, high), each with low ≤ high."""
    low, high = ends
    return np.array([[-np.inf, high], [low, np.inf]] if low > high else [[low, high]])


def normal_quantile(level: float) -> float:
    """The z for which ± z sd holds `level` of a Gaussian."""
    return -NormalDist().inv_cdf((1 - checked_level(level)) / 2)
