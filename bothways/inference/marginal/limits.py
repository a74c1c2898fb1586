"""The marginal likelihood on the way to a bound, beyond where rounding lets it be computed.

As a random walk's steps shrink to nothing, or a Beta narrows to a point, the cost comes ever closer
to a limit, as a power of the parameter. From the last two points that can be computed, that power
is measured, and followed. A conjugate block nears its limit as 1/size, whatever the parameters.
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
# Shares of a coarse step, which is cut twice: a size may be as steep as exp(exp(u)).
SECTIONS: Array = np.linspace(0, 1, 17)
NUDGE = 1e-5


@dataclass(frozen=True, eq=False)
class Tails:
    """For the points `which`: their cost and slope, and the `last` point that could be computed."""

    which: Rows
    cost: Array
    slope: Array
    last: Array


def tails_along(
    integrand: Integrand, points: Array, rows: Rows, axes: Mask, by_size: bool
) -> Tails:
    """For those of the points that are on the way to a limit as the `axes` all move together.

    With `by_size`, the integrand's blur is in proportion to the size of a conjugate block.
    """
    lead = int(axes.argmax())
    place = points[:, lead]

    def at(which: Rows, ladder: Array) -> tuple[Array, Array, Array, Array]:
        # In this order, a rung keeps its digits however far away the point is.
        rungs = (points[which] - place[which, None] * axes)[:, None] + ladder[..., None] * axes
        cost, slope, blur = integrand(
            rungs.reshape(-1, len(axes)), np.repeat(rows[which], rungs.shape[1])
        )
        blur = np.where(np.isfinite(cost) | (blur > 1), blur, np.inf).reshape(rungs.shape[:2])
        return rungs, cost.reshape(blur.shape), slope.reshape(rungs.shape), blur

    usable = at(np.arange(len(points)), COARSE)[3] < 1
    if not len(which := np.flatnonzero(usable.any(axis=1))):
        return Tails(which, place[which], points[which], points[which])
    foot = COARSE[np.where(usable, np.abs(COARSE - place[:, None]), np.inf).argmin(axis=1)][which]
    own, each = place[which], np.arange(len(which))
    way = np.where(own > foot, 1, -1)
    # The cost nears its limit as exp(−depth). `pace` is how fast that grows, at each rung.
    if by_size:
        step = way * (COARSE[1] - COARSE[0])
        for _ in range(2):
            size = at(which, foot[:, None] + step[:, None] * SECTIONS)[3]
            edge = np.maximum((size < 1).argmin(axis=1), 1)
            foot, step = foot + step * SECTIONS[edge - 1], step * SECTIONS[1]
        back = step * RUNG / np.log(size[each, edge] / size[each, edge - 1])
        ladder = np.column_stack([foot - back, foot, own])
        rungs, cost, slope, size = at(which, np.nan_to_num(np.hstack([ladder, ladder + NUDGE])))
        depth, nudged = np.split(np.log(size), 2, axis=1)
        pace = np.nan_to_num((nudged - depth) / NUDGE, posinf=0, neginf=0)
        last, inner, usable = (each, np.ones_like(each)), (each, np.zeros_like(each)), size < 1
        along = slope[:, :3] @ axes / pace
        gap, beyond, pace = depth[last] - depth[inner], depth[:, 2] - depth[last], pace[:, 2]
    else:
        ladder = foot[:, None] + way[:, None] * FINE
        rungs, cost, slope, blur = at(which, ladder)
        usable, along = blur < 1, slope @ axes
        nearest = np.where(usable, np.abs(ladder - own[:, None]), np.inf)[:, 1:].argmin(axis=1)
        last, inner = (each, nearest + 1), (each, nearest)
        pace = way * np.clip(np.rint(np.log(along[inner] / along[last]) / RUNG), 1, 2)
        gap, beyond = RUNG * np.abs(pace), pace * (own - ladder[last])
    is_tail = usable[inner] & (abs(np.log(along[inner] / along[last]) - gap) < POWER_ERROR * RUNG)
    is_tail &= abs(along[last]) < NEARLY_THERE
    left, rise, ratio = np.exp(-beyond), cost[last] - cost[inner], np.expm1(gap)
    share = (1 - left) / ratio
    onward = slope[last] + share[:, None] * (slope[last] - slope[inner])
    onward[:, lead] = 0
    onward[:, lead] = rise * pace * left / ratio - onward @ axes
    cost = cost[last] + share * rise
    return Tails(which[is_tail], cost[is_tail], onward[is_tail], rungs[last][is_tail])
