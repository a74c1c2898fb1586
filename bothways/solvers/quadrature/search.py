"""A marginal of unknown scale and reach: look around first, and then integrate."""

import math
from collections.abc import Callable

import numpy as np

from bothways.results import Array
from bothways.solvers.quadrature.lines import (
    HEAVY_REACH,
    HOPELESS,
    LONGEST_REACH,
    Axis,
    Lines,
    adapt,
    innermost,
)
from bothways.solvers.quadrature.tails import MARGIN, DivergenceError

type LogDensity = Callable[[Array], Array]  # x -> log density

FAR_RATIO = 1e4
# A ridge that stays level for this many of its own widths is past what rounding lets one follow.
LONGEST_RIDGE = 1e13


def width(curve: LogDensity, axis: Axis, start: float, thickness: float | None = None) -> float:
    """The distance d at which d·density first peaks: the sd of a Gaussian, from its middle.

    `thickness` is the width with the other parameter held fixed, if `curve` integrates over one.
    """
    least = max(np.spacing(abs(start)), 1e-100) if thickness is None else thickness / 4
    count = 64 if thickness is None else 6
    level, found = curve(np.array([start]))[0], least
    for side, bound in ((-1, axis.low), (1, axis.high)):
        distances, gains = np.empty(0), np.empty(0)
        while True:
            new = least * 2.0 ** (len(distances) + np.arange(count))
            inside = side * (start + side * new) < side * bound
            rise = np.full(count, -np.inf)
            rise[inside] = curve(start + side * new[inside]) - level
            distances, gains = np.append(distances, new), np.append(gains, rise + np.log(new))
            fallen = ~(gains > np.maximum.accumulate(gains) - 1 - 1e-12 * abs(level))
            if fallen.any():
                found = max(found, distances[np.argmax(gains[: np.argmax(fallen) + 1])])
                break
            level_ridge = thickness and new[0] > LONGEST_RIDGE * thickness and abs(rise[0]) < 0.5
            if math.isinf(bound) and (level_ridge or new[0] > LONGEST_REACH * max(abs(start), 1)):
                raise DivergenceError(axis.index, bound)
    return float(found)


def marginal(curve: LogDensity, axis: Axis, starts: Array, thickness: float | None = None) -> Lines:
    """`starts` has the best one first."""
    scale = width(curve, axis, starts[0], thickness)
    level = curve(starts[:1])[0]
    far = [
        _far_points(curve, axis.index, b, starts[0], scale, level) for b in (axis.low, axis.high)
    ]
    marks = np.concatenate([starts, *far])[None]
    lines = adapt(lambda _, x: curve(x), axis, starts[:1], np.array([scale]), marks)
    for tail in lines.tails:
        if lines.diverges(tail, axis)[0] and tail.log_density[0] > lines.log_mass[0] - HOPELESS:
            raise DivergenceError(axis.index, tail.bound)
    return lines


def just_inside(axis: Axis, starts: Array) -> Array:
    """Move starts off the bounds."""
    # One start far out on a plateau must not set the scale for the others.
    sizes = np.abs(starts[starts != 0])
    scale = min(axis.high - axis.low, np.quantile(sizes, 0.5, method="lower") if len(sizes) else 1)
    return np.asarray(
        np.clip(starts, innermost(axis.low, -1, scale), innermost(axis.high, 1, scale))
    )


def _far_points(
    curve: LogDensity, index: int, bound: float, start: float, scale: float, level: float
) -> Array:
    """Far points as far out as there is weight: a density may level off after a steep fall."""
    if math.isfinite(bound):
        return np.empty(0)
    steps = FAR_RATIO ** np.arange(1, round(math.log(HEAVY_REACH, FAR_RATIO)) + 1)
    points, drops = start + math.copysign(scale, bound) * steps, np.full(len(steps), np.inf)
    for i in range(len(steps)):
        drops[i] = level - curve(points[i : i + 1])[0]
        if drops[i] > HOPELESS:
            break
    else:
        if drops[-1] - drops[-2] < (1 + MARGIN) * math.log(FAR_RATIO):
            raise DivergenceError(index, bound)
    weighty = np.flatnonzero(3 * np.log(steps) - drops > -40)
    return np.asarray(points[: weighty.max(initial=-1) + 1])
