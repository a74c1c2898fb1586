"""Input of the problems whose likelihood has a cliff, a pole or steps."""

from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.validate.arrays import (
    Array,
    counts,
    number,
    positive,
    require,
    squarable,
    two_numbers,
    vector,
    whole,
)
from bothways.validate.counting import MOST_COUNTS, MOST_VALUES, require_total


def guarantee_input(x: Any, scale: Any) -> tuple[Array, float]:
    values = squarable("x", vector("x", x), noise_known=True)
    return values, squarable("scale", positive("scale", scale))


def ratio_input(x: Any, x_sigma: Any, y: Any, y_sigma: Any) -> tuple[Array, Array]:
    """The two readings, and their errors."""
    values = [squarable(n, number(n, v), noise_known=True) for n, v in (("x", x), ("y", y))]
    errors = [squarable(n, positive(n, v)) for n, v in (("x_sigma", x_sigma), ("y_sigma", y_sigma))]
    squarable("x_sigma / y_sigma", errors[0] / errors[1])
    return np.array(values), np.array(errors)


def tank_input(serials: Any, most: Any) -> tuple[Array, int]:
    seen, limit = counts("serials", serials), whole("most", most, least=1)
    require(
        "most", np.array(float(limit)), limit <= MOST_COUNTS, f"must be at most {MOST_COUNTS:g}"
    )
    require("serials", seen, seen >= 1, "must start from 1")
    require("serials", seen, seen <= limit, f"must not exceed most, which is {limit}")
    is_first = np.isin(np.arange(len(seen)), np.unique(seen, return_index=True)[1])
    require("serials", seen, is_first, "must not repeat, as each is seen once at most")
    return seen, limit


def tank_model_input(serials: Any, most: Any) -> tuple[Array, int]:
    """PyMC's side tries every size, and a random walk over more would not find their peak."""
    seen, limit = tank_input(serials, most)
    if limit - len(seen) >= MOST_VALUES:
        raise InputError(
            f"most leaves more than {MOST_VALUES:,} sizes, which are too many for PyMC's side to "
            "try: lower it, or use bw.analytic.tank alone"
        )
    return seen, limit


def change_point_input(events: Any, prior: Any) -> tuple[Array, Array]:
    gamma = two_numbers("prior", prior, "the shape and rate of a Gamma distribution")
    require("prior", gamma, gamma > 0, "must be positive")
    tally = counts("counts", vector("counts", events, least=2))
    require_total(tally, least=0)
    return tally, gamma
