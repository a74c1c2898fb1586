"""Events on [−1, 1], and the region where 1 + a₁x + a₂x² is a density."""

import math
from typing import Any

from bothways.errors import InputError
from bothways.validate.arrays import Array, number, require, vector

A2_RANGE = (-1.0, 10.0)
AREA = 4 + 8 / 3 * (A2_RANGE[1] ** 1.5 - 1)  # of the region


def events(x: Any) -> Array:
    values = vector("x", x, least=2)
    require("x", values, abs(values) <= 1, "must lie in the density's range, −1 to 1")
    return values


def largest_a1(a2: float) -> float:
    """The |a₁| at which the density touches zero."""
    return 1 + a2 if a2 <= 1 else 2 * math.sqrt(a2)


def coefficients(a1: Any, a2: Any) -> tuple[float, float]:
    slope, curvature = number("a1", a1), number("a2", a2)
    if curvature < -1:
        raise InputError(f"a2 must be at least −1, or the density is negative, but it is {a2}")
    if abs(slope) > (limit := largest_a1(curvature)) + 1e-12:
        raise InputError(
            f"a1 must be within ±{limit:.6g} at a2 = {a2}, or the density is negative, "
            f"but it is {a1}"
        )
    return slope, curvature
