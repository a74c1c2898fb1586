"""Parameters that act only through a step, as a change point does. No gradient sees them."""

import numpy as np

from bothways.inference.model.density import Density, Mask
from bothways.inference.optimise.curvature import axis_reach
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.nonsmooth import to_the_middle
from bothways.inference.optimise.state import State
from bothways.results import Array

MOST_STEPPED = 8
SCAN_POINTS, BISECTIONS = 201, 24
# A scan widens until the cost at both its ends is this far above the interval's own rise.
WELL_OUTSIDE = 8.0


def find_stepped(density: Density, state: State) -> Mask:
    """The free coordinates along which the cost changes, though its slope is always zero."""
    suspects: Mask = state.free[0] & (state.slope[0] == 0)
    if not density.has_corners or not 0 < suspects.sum() <= MOST_STEPPED:
        return np.zeros_like(suspects)
    axes = np.flatnonzero(suspects)
    moves = np.eye(density.size)[axes] * axis_reach(density, state)
    shares = np.array([-3, -1, -0.3, 0.3, 1, 3])
    cost, slope = density(state.point + np.vstack(list(np.multiply.outer(shares, moves))))
    own_slope = slope.reshape(len(shares), len(axes), -1)[:, np.arange(len(axes)), axes]
    cost = cost.reshape(own_slope.shape)
    changes = np.isfinite(cost) & (cost > state.cost + 4 * state.rounding + 1e-9)
    suspects[axes] = changes.any(axis=0) & (np.nan_to_num(own_slope) == 0).all(axis=0)
    return suspects


def centre_steps(density: Density, state: State, stepped: Mask) -> State:
    """Hold each such coordinate in the middle of its level stretch, and refit the others."""
    scale = axis_reach(density, state)[None]
    middle = to_the_middle(density, state.restarted(density, state.point, stepped, scale))
    rest = state.restarted(density, middle.point, state.free & ~stepped, scale)
    return minimise(density, rest, density.logarithmic)


def points_within(density: Density, state: State, stepped: Mask, rise: float) -> Array:
    """Refits, with each such coordinate moved in turn, whose cost rises by less than `rise`.

    They include the last on either side, which is infinitely far if the rise never comes.
    """
    found = [state.point]
    for axis, reach in zip(
        np.flatnonzero(stepped).tolist(), axis_reach(density, state)[stepped], strict=True
    ):
        farthest = 40.0 if density.logarithmic[axis] else 1e6 * reach
        while True:
            shifts = np.linspace(-reach, reach, SCAN_POINTS)
            refits = _refit(density, state, axis, shifts)
            rises = refits.cost - state.cost
            if min(rises[0], rises[-1]) > rise + WELL_OUTSIDE or reach >= farthest:
                break
            reach *= 4
        inside = np.flatnonzero(rises < rise)
        inner = shifts[inside[[0, -1]]]
        outer = inner + np.array([-1, 1]) * (shifts[1] - shifts[0])
        for _ in range(BISECTIONS):
            middle = (inner + outer) / 2
            within = _refit(density, state, axis, middle).cost - state.cost < rise
            inner, outer = np.where(within, [middle, outer], [inner, middle])
        ends = _refit(density, state, axis, inner).point
        is_open = rises[[0, -1]] < rise
        ends[is_open, axis] = np.array([-np.inf, np.inf])[is_open]
        found += [refits.point[inside], ends]
    return np.vstack(found)


def _refit(density: Density, state: State, axis: int, shifts: Array) -> State:
    copies = state[np.zeros(len(shifts), dtype=np.intp)]
    moved = copies.moved(density, copies.point + np.outer(shifts, np.eye(density.size)[axis]))
    return minimise(density, moved, density.logarithmic, iterations=50, tolerance=1e-3)
