"""Data sets with no optimum, whose cost falls all the way to infinity, as separated classes do."""

import numpy as np

from bothways.inference.batch.descent import Descent, descend
from bothways.inference.model.density import Rows
from bothways.inference.optimise.state import Objective
from bothways.results import Array

# The way that a search has come is carried on by these factors.
ONWARD = 3.0, 10.0, 100.0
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

    def refit(which: Rows, factor: float) -> Descent:
        """From the better of two guesses: that the others go on too, or that they stay."""
        part = state[which].jump(objective, (starts + factor * way)[which])
        alone = np.where(axis[which], part.point, state.point[which])
        other = state[which].jump(objective, alone)
        better = np.flatnonzero(other.cost < part.cost)
        part[better] = other[better]
        part.held |= axis[which]
        return descend(objective, part, tolerance=LAST_STEP)

    cost = np.full(len(state), np.nan)
    going = np.flatnonzero((distance.max(axis=1) > 1) & np.isfinite(state.cost))
    cost[going] = state.cost[going]
    for factor in ONWARD:
        farther = refit(going, factor).cost
        # A cost that falls without limit has no value there.
        lowest = cost[going] - 1
        cost[going] = np.where(
            (farther < cost[going] + LEVEL) & (farther > lowest), farther, np.nan
        )
        going = going[~np.isnan(cost[going])]
    back = refit(going, 0.0)
    cost[going[~(back.converged & (back.cost > state.cost[going] + 100 * LEVEL))]] = np.nan
    return cost
