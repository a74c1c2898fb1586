"""Input of the problems whose data are real-valued readings."""

import math
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.validate.arrays import (
    EPSILON,
    Array,
    covariance,
    number,
    per_point,
    positive,
    require,
    same_length,
    squarable,
    two_numbers,
    vector,
)

# Each side visits every peak of a periodogram, and PyMC's at a cost of points × cycles.
MOST_CYCLES = 1e5
MOST_POINTS_TIMES_CYCLES = 1e8


def readings(y: Any, sigma: Any, least: int = 1) -> tuple[Array, Array]:
    values = squarable("y", vector("y", y, least), noise_known=True)
    return values, per_point("sigma", sigma, len(values))


def limits(name: str, given: Any) -> Array:
    ends = two_numbers(name, given, "(low, high)")
    if not ends[0] < ends[1]:
        raise InputError(f"{name} must have low < high, but it is ({ends[0]:g}, {ends[1]:g})")
    return ends


def combine_input(values: Any, cov: Any) -> tuple[Array, Array]:
    measured = vector("values", values)
    return measured, covariance("cov", cov, len(measured))


def lighthouse_input(
    x: Any, position_range: Any, distance_range: Any
) -> tuple[Array, Array, Array]:
    distances = limits("distance_range", distance_range)
    require("distance_range", distances, distances >= 0, "must not be negative")
    return squarable("x", vector("x", x)), limits("position_range", position_range), distances


def local_level_input(
    y: Any, sigma: Any, drift: Any, prior_mean: Any, prior_sd: Any
) -> tuple[Array, Array, float, float, float]:
    prior = number("prior_mean", prior_mean), positive("prior_sd", prior_sd)
    return *readings(y, sigma), positive("drift", drift), *prior


def random_effects_input(
    y: Any, sigma: Any, mu_sd: Any, tau_scale: Any
) -> tuple[Array, Array, float, float]:
    return *readings(y, sigma, least=2), positive("mu_sd", mu_sd), positive("tau_scale", tau_scale)


def sinusoid_input(t: Any, y: Any, sigma: Any, band: Any) -> tuple[Array, Array, Array, Array]:
    times, (values, errors), ends = vector("t", t), readings(y, sigma), limits("band", band)
    same_length(t=times, y=values)
    distinct = np.unique(times)
    if len(distinct) < 4:
        raise InputError(f"t has too few different values: {len(distinct)}, where 4 are needed")
    require("band", ends, ends > 0, "must be above zero, where a sine has no amplitude")
    cycles = np.ptp(ends) * np.ptp(times)
    most = min(MOST_CYCLES, MOST_POINTS_TIMES_CYCLES / len(times))
    if cycles > most:
        raise InputError(
            f"band is too wide to search: its width times the span of t is {cycles:.3g} cycles, "
            f"and the limit for {len(times)} points is {most:.3g}"
        )
    if (blind := _blind_frequency(distinct, ends)) is not None:
        raise InputError(
            f"band must not include {blind:.10g}, a multiple of the Nyquist frequency of t: "
            "there the times cannot tell the sine from the cosine"
        )
    return times, values, errors, ends


def _blind_frequency(times: Array, band: Array) -> float | None:
    """The first frequency in `band` at which all the sorted `times` are whole half-cycles apart."""
    since, gaps = times - times[0], np.diff(times)
    rounding = 4 * EPSILON * np.abs(times).max() + 1e-12 * since[-1]
    first, last = 2 * gaps.min() * band
    for halves in range(max(math.floor(first), 1), math.ceil(last) + 1):
        # Counted gap by gap, so that the rounding of the smallest gap does not build up.
        steps = np.round(gaps * (halves / gaps.min())).cumsum()
        half_cycle = since[-1] / steps[-1]
        frequency, slack = 0.5 / half_cycle, rounding / since[-1]
        within = band[0] * (1 - slack) <= frequency <= band[1] * (1 + slack)
        if within and np.abs(since[1:] - steps * half_cycle).max() <= rounding:
            return float(frequency)
    return None
