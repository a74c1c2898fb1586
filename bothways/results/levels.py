"""The level of an interval."""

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


def normal_quantile(level: float) -> float:
    """The z for which ± z sd holds `level` of a Gaussian."""
    return -NormalDist().inv_cdf((1 - checked_level(level)) / 2)
