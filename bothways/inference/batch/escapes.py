"""Data sets with no optimum, whose cost falls all the way to infinity, as separated classes do."""

import numpy as np

from bothways.inference.batch.descent import Descent, descend
from bothways.inference.model.density import Rows
from bothways.inference.optimise.state import Objective
from bothways.results import Array

# Each stride outwards is so many times the one before. The first is that of the search itself.
ONWARD = 2.0, 3.0, 10.0
# A cost that still falls by this much in a stride may have no limit at all.
BOTTOMLESS = 0.01
# A change of the cost that counts as none, and the last step of a refit, in sd, that is within it.
LEVEL, LAST_STEP = 1e-6, 3e-4


def cost_at_infinity(objective: Objective, starts: Array, state: Descent) -> Array:
    """The limit of the cost where the search from `starts` escapes, and otherwise NaN.

    The coordinate that has come farthest is held farther out and the rest are refitted. The cost
    must never rise that way, and must be higher at the start, or this is a ridge.
    """
    way = state.point - starts
    is_open = np.isinf(np.where(way > 0, state.high, state.low)) & ~state.held
    distance = np.abs(way) / state.unit * is_open
    axis = np.arange(way.shape[1]) == distance.argmax(axis=1)[:, None]

    def refit(which: Rows, points: Array) -> Descent:
        """From the better of two guesses: that the others go to `points` too, or that they stay."""
        part = state[which].jump(objective, points)
        other = state[which].jump(objective, np.where(axis[which], part.point, far[which]))
        better = np.flatnonzero(other.cost < part.cost)
        part[better] = other[better]
        part.held |= axis[which]
        return descend(objective, part, tolerance=LAST_STEP)

    cost, far = np.full(len(state), np.nan), state.point.copy()
    going = np.flatnonzero((distance.max(axis=1) > 1) & np.isfinite(state.cost))
    back = refit(going, starts[going])
    going = going[back.converged & (back.cost > state.cost[going] + 100 * LEVEL)]
    cost[going] = state.cost[going]
    for factor in ONWARD:
        farther = refit(going, far[going] + factor * way[going])
        way[going], far[going] = farther.point - far[going], farther.point
        fall = cost[going] - farther.cost
        cost[going] = np.where((fall > -LEVEL) & (fall < BOTTOMLESS), farther.cost, np.nan)
        going = going[~np.isnan(cost[going])]
    return cost
