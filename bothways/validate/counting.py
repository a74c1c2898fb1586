"""Input of the problems that count things: successes, events and decays."""

from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.validate.arrays import (
    Array,
    counts,
    number,
    per_point,
    positive,
    require,
    same_length,
    squarable,
    two_numbers,
    vector,
)

# Well inside the whole numbers that a float holds exactly, and that NumPy can simulate.
MOST_COUNTS = 1e15
# Of a model's discrete parameters. Each costs a fit of the others, so this many take some seconds.
MOST_VALUES = 100_000
# Of two exposures. Beyond it, one unknown is lost in the rounding of the other.
MOST_RATIO = 1e6


def _tally(name: str, given: Any) -> Array:
    array = counts(name, given)
    require(name, array, array <= MOST_COUNTS, f"must be at most {MOST_COUNTS:g}")
    return array


def require_total(tally: Array, least: int) -> None:
    if not least <= (total := tally.sum()) <= MOST_COUNTS:
        raise InputError(
            f"counts must add up to between {least} and {MOST_COUNTS:g}, but the sum is {total:g}"
        )


def trials(k: Any, n: Any) -> tuple[Array, Array]:
    """Successes `k` out of `n`, which is one number or one for each of `k`."""
    successes = _tally("k", k)
    tries = _tally("n", per_point("n", n, len(successes)))
    require("k", successes, successes <= tries, "must not exceed n")
    return successes, tries


def binomial_input(k: Any, n: Any, prior: Any) -> tuple[Array, Array, Array]:
    shapes = two_numbers("prior", prior, "the a and b of a Beta distribution")
    require("prior", shapes, shapes > 0, "must be positive")
    return *trials(k, n), shapes


def two_proportions_input(k: Any, n: Any, prior: Any) -> tuple[Array, Array, Array]:
    if (size := len(vector("k", k))) != 2:
        raise InputError(f"k must be two counts, one for each group, but it has {size}")
    if (size := len(tries := vector("n", n))) > 2:
        raise InputError(f"n must be one number, or one for each of two groups, but it has {size}")
    return binomial_input(k, np.broadcast_to(tries, 2), prior)


def multinomial_input(given: Any, prior: Any) -> tuple[Array, Array]:
    tally, weights = _tally("counts", vector("counts", given, least=2)), vector("prior", prior)
    require_total(tally, least=1)
    if len(weights) not in (1, len(tally)):
        raise InputError(
            f"prior must be one number or one per cell, but its length is {len(weights)} and "
            f"there are {len(tally)} cells"
        )
    require("prior", weights, weights > 0, "must be positive")
    require("prior", weights, weights <= MOST_COUNTS, f"must be at most {MOST_COUNTS:g}")
    return tally, np.full(len(tally), weights)


def poisson_input(events: Any, exposure: Any, prior: Any) -> tuple[Array, Array, Array]:
    gamma = two_numbers("prior", prior, "the shape and rate of a Gamma distribution")
    require("prior", gamma, gamma >= 0, "must not be negative")
    tally = _tally("counts", events)
    return tally, per_point("exposure", exposure, len(tally)), gamma


def signal_input(n: Any, background: Any) -> tuple[float, float]:
    expected = np.array(number("background", background))
    require("background", expected, expected >= 0, "must not be negative")
    require("background", expected, expected <= MOST_COUNTS, f"must be at most {MOST_COUNTS:g}")
    return float(_tally("n", number("n", n))[0]), float(expected)


def lifetime_input(t: Any, observed: Any) -> tuple[Array, Array]:
    """The times, and 1 where the end was seen or 0 where the time is censored."""
    times = magnitudes("t", t)
    if observed is None:
        return times, np.ones(len(times))
    seen = vector("observed", observed)
    require("observed", seen, (seen == 0) | (seen == 1), "must be true or false")
    same_length(t=times, observed=seen)
    return times, seen


def magnitudes(name: str, given: Any) -> Array:
    """Values from a distribution that starts at zero, whose scale is to be found."""
    array = squarable(name, vector(name, given))
    require(name, array, array >= 0, "must not be negative")
    if not array.any():
        raise InputError(f"{name} is zero throughout, which sets no scale")
    return array


def logistic_input(x: Any, k: Any, n: Any) -> tuple[Array, Array, Array]:
    doses = squarable("x", vector("x", x, least=2))
    successes, tries = trials(k, n)
    same_length(x=doses, k=successes)
    if np.ptp(doses) == 0:
        raise InputError(f"x must vary for a slope to be found, but it is {doses[0]:g} throughout")
    return doses, successes, tries


def on_off_input(on: Any, off: Any, ratio: Any) -> tuple[float, float, float]:
    share = np.array(positive("ratio", ratio))
    within = 1 / MOST_RATIO <= share <= MOST_RATIO
    require("ratio", share, within, f"must be between {1 / MOST_RATIO:g} and {MOST_RATIO:g}")
    (on,), (off,) = _tally("on", number("on", on)), _tally("off", number("off", off))
    return float(on), float(off), float(share)
