"""Whether a centred model's density has no bound, which no search from its peak need find."""

import numpy as np
from pytensor.graph.traversal import ancestors

from bothways.inference.model.density import Density
from bothways.inference.optimise.newton import minimise, ran_away
from bothways.inference.optimise.state import State, begin
from bothways.results import Array

# Along a coordinate from the start: far enough for a power law to show, and not to lose digits.
DISTANCES = np.array([12.0, 16.0, 20.0])
# The least power at which the density must grow, and how steady that must be.
LEAST_POWER, STEADY = 0.1, 0.01
# How far a spread is opened, in its coordinate, to let each effect go to its own data.
OPENINGS = 8.0, 20.0
STEPS = 25
# With more parameters even a climb takes many seconds.
MOST_CLIMBED = 500


def way_down(density: Density) -> Array:
    """For each coordinate, ±1 if the density grows without limit that way, and otherwise 0.

    PyMC starts each effect at its prior's centre, and there a spread is taken to its limit.
    """
    free = density.graphs.free
    parents = set(ancestors(v for rv in free for v in rv.owner.inputs))
    is_parent = np.array([rv in parents and rv.ndim == 0 for rv in free])[density.owners]
    if not is_parent.any():
        return np.zeros(density.size)
    axes = np.array([np.arange(density.size) == i for i in np.flatnonzero(is_parent)], dtype=float)
    ways = np.vstack([axes, -axes])
    with np.errstate(all="ignore"):
        cost, slope = density(np.vstack(density.start + DISTANCES[:, None, None] * ways))
        # Only its own slope is read, since the others may have overflowed.
        power = -np.where(ways == 0, 0, slope.reshape(-1, *ways.shape) * ways).sum(axis=2)
        is_steady = (power.min(axis=0) > LEAST_POWER) & (np.ptp(power, axis=0) < STEADY * power[0])
    return np.asarray(ways[is_steady & np.isfinite(cost).reshape(power.shape).all(axis=0)].sum(0))


def outer_peak(density: Density, point: Array, down: Array) -> State:
    """A climb from outside the funnel: the effects first, then their spreads, then all."""
    state, logarithmic = begin(density, point[None]), density.logarithmic
    for opening in OPENINGS if density.size <= MOST_CLIMBED else ():
        points = (point - opening * down)[None]
        for free in down == 0, down != 0, None:
            state = begin(density, points, free=free)
            points = minimise(density, state, logarithmic, iterations=STEPS).point
        state.converged &= ~ran_away(state, logarithmic)
        if state.regular[0]:
            break
    return state
