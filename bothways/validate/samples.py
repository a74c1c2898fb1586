"""Input of the problems in which two samples each have an unknown mean and spread."""

from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.validate.arrays import EPSILON, Array, same_length, squarable, vector

# As a share of the largest value: a spread below this is only the rounding of the data.
ROUNDING = 4 * EPSILON
# Fisher's z has the variance 1/(n − 3).
FEWEST_PAIRS = 4
# Of 1 − r²: nearer to ±1, a float keeps too few digits of a correlation's error.
LEAST_UNEXPLAINED = 1e-12


def two_means_input(a: Any, b: Any) -> tuple[Array, Array]:
    return _varying("a", a, least=2), _varying("b", b, least=2)


def correlation_input(x: Any, y: Any) -> tuple[Array, Array]:
    x, y = _varying("x", x, FEWEST_PAIRS), _varying("y", y, FEWEST_PAIRS)
    same_length(x=x, y=y)
    u, v = ((own - own.mean()) / own.std() for own in (x, y))
    r, rounding = np.mean(u * v), sum(ROUNDING * np.abs(own).max() / own.std() for own in (x, y))
    if np.var(v - r * u) <= max(LEAST_UNEXPLAINED, rounding**2):
        raise InputError(
            f"x and y lie on a straight line, so r is {r:.0f} and no scatter is left from which "
            "to find its error"
        )
    return x, y


def _varying(name: str, given: Any, least: int) -> Array:
    values = squarable(name, vector(name, given, least))
    if np.std(values - values[0]) <= ROUNDING * np.abs(values).max():
        raise InputError(
            f"{name} must vary for its spread to be found, but it is {values[0]:g} throughout"
        )
    return values
