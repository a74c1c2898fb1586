"""The marginal likelihood on the way to a bound, beyond where rounding lets it be computed.

As a random walk's steps shrink to nothing, or a Beta narrows to a point, the cost comes ever closer
to a limit, as a power of the parameter. From the last two points that can be computed, that power
is measured, and followed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bothways.inference.model.density import Rows
from bothways.results import Array

type Integrand = Callable[[Array, Rows], tuple[Array, Array, Array]]

# The values of a logarithmic coordinate from which a limit may be approached.
RUNG = 1.5
LADDER = RUNG * np.arange(-30, 31)
# There the cost must be within this of its limit, and follow the first or second power this well.
NEARLY_THERE, POWER_ERROR = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Tails:
    """For the points `which`: their cost and slope, and the `last` point that could be computed."""

    which: Rows
    cost: Array
    slope: Array
    last: Array


def tails_along(integrand: Integrand, points: Array, rows: Rows, axis: int) -> Tails:
    """For those of the points that are on the way to a limit along one axis."""
    count = len(points)
    # Points that differ only along the axis share a ladder.
    others = np.column_stack([np.delete(points, axis, axis=1), rows])
    _, first, copies = np.unique(others, axis=0, return_index=True, return_inverse=True)
    rungs = np.repeat(points[first], len(LADDER), axis=0)
    rungs[:, axis] = np.tile(LADDER, len(first))
    cost, slope, blur = integrand(rungs, np.repeat(rows[first], len(LADDER)))
    usable = ((blur < 1) & np.isfinite(cost)).reshape(-1, len(LADDER))[copies]
    nearest = np.where(usable, np.abs(LADDER - points[:, [axis]]), np.inf).argmin(axis=1)
    way = np.where(points[:, axis] > LADDER[nearest], 1, -1)
    before = np.clip(nearest - way, 0, len(LADDER) - 1)
    last, inner = (copies * len(LADDER) + place for place in (nearest, before))
    measured = np.log(slope[inner, axis] / slope[last, axis]) / RUNG
    power = np.clip(np.rint(measured), 1, 2)
    is_tail = usable[np.arange(count), nearest] & usable[np.arange(count), before]
    is_tail &= (abs(measured - power) < POWER_ERROR) & (abs(slope[last, axis]) < NEARLY_THERE)
    left = np.exp(-power * np.abs(points[:, axis] - LADDER[nearest]))
    rise, ratio = cost[last] - cost[inner], np.expm1(power * RUNG)
    share = (1 - left) / ratio
    onward = slope[last] + share[:, None] * (slope[last] - slope[inner])
    onward[:, axis] = rise * way * power * left / ratio
    which = np.flatnonzero(is_tail)
    return Tails(which, (cost[last] + share * rise)[which], onward[which], rungs[last[which]])
