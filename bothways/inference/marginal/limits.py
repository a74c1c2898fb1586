"""The marginal likelihood on the way to a bound, beyond where rounding lets it be computed.

As a random walk's steps shrink to nothing, or a Beta narrows to a point, the cost comes ever closer
to a limit, as a power of the parameter. From the last two points that can be computed, that power
is measured, and followed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bothways.inference.model.density import Mask, Rows
from bothways.results import Array

type Integrand = Callable[[Array, Rows], tuple[Array, Array, Array]]

# The values of a logarithmic coordinate from which a limit may be approached.
RUNG = 1.5
COARSE: Array = RUNG * np.arange(-30.0, 31, 5)
FINE: Array = RUNG * np.arange(-1.0, 5)
# There the cost must be within this of its limit, and follow the first or second power this well.
NEARLY_THERE, POWER_ERROR = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Tails:
    """For the points `which`: their cost and slope, and the `last` point that could be computed."""

    which: Rows
    cost: Array
    slope: Array
    last: Array


def tails_along(integrand: Integrand, points: Array, rows: Rows, axes: Mask) -> Tails:
    """For those of the points that are on the way to a limit as the `axes` all move together."""
    lead = int(axes.argmax())
    place = points[:, lead]

    def at(which: Rows, ladder: Array) -> tuple[Array, Array, Array, Mask]:
        rungs = points[which, None] + (ladder - place[which, None])[..., None] * axes
        cost, slope, blur = integrand(
            rungs.reshape(-1, len(axes)), np.repeat(rows[which], rungs.shape[1])
        )
        usable = ((blur < 1) & np.isfinite(cost)).reshape(rungs.shape[:2])
        return rungs, cost.reshape(usable.shape), slope.reshape(rungs.shape), usable

    usable = at(np.arange(len(points)), COARSE)[3]
    if not len(which := np.flatnonzero(usable.any(axis=1))):
        return Tails(which, place[which], points[which], points[which])
    foot = COARSE[np.where(usable, np.abs(COARSE - place[:, None]), np.inf).argmin(axis=1)][which]
    way, each = np.where(place[which] > foot, 1, -1), np.arange(len(which))
    ladder = foot[:, None] + way[:, None] * FINE
    rungs, cost, slope, usable = at(which, ladder)
    nearest = np.where(usable, np.abs(ladder - place[which, None]), np.inf)[:, 1:].argmin(axis=1)
    last, inner, along = (each, nearest + 1), (each, nearest), slope @ axes
    measured = np.log(along[inner] / along[last]) / RUNG
    power = np.clip(np.rint(measured), 1, 2)
    is_tail = usable[inner] & (abs(measured - power) < POWER_ERROR)
    is_tail &= abs(along[last]) < NEARLY_THERE
    left = np.exp(-power * way * (place[which] - ladder[last]))
    rise, ratio = cost[last] - cost[inner], np.expm1(power * RUNG)
    share = (1 - left) / ratio
    onward = slope[last] + share[:, None] * (slope[last] - slope[inner])
    onward[:, lead] = 0
    onward[:, lead] = rise * way * power * left / ratio - onward @ axes
    cost = cost[last] + share * rise
    return Tails(which[is_tail], cost[is_tail], onward[is_tail], rungs[last][is_tail])
