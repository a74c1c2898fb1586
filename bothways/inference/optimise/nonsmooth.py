"""Optima where the cost is no parabola: in a sharply bent valley, or at a corner."""

import numpy as np

from bothways.inference.model.density import Density, Mask
from bothways.inference.optimise.bfgs import minimise_nonsmooth
from bothways.inference.optimise.boundary import LEVEL, Boundary, settle
from bothways.inference.optimise.constraints import Constraints
from bothways.inference.optimise.curvature import axis_reach, measure, steps, whiten
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.state import State
from bothways.results import Array

MOST_PARAMETERS = 50
RESTARTS = 5
# In sd: a level stretch shorter than the first is a corner, and none is followed past the second.
NO_STRETCH, LONGEST_STRETCH = 1e-4, 1e6
SHORTER_STEPS = (1e-3, 1e-4, 1e-5)


def with_shorter_steps(density: Density, state: State) -> State:
    """Measure over ever shorter steps, in case the cost is smooth but its valley sharply bent."""
    trial = state[[0]]
    for step in SHORTER_STEPS:
        trial.step[:], trial.converged[:] = step, False
        minimise(density, trial, density.logarithmic, iterations=200)
        # A corner, or an endless slope, looks different at each length of step.
        if trial.regular[0]:
            finer = measure(density, trial, steps(trial, density.logarithmic) / 3)
            if np.abs(finer.diagonal - 1)[trial.free].max(initial=0) < 0.05:
                return trial
    return state


def finish_at_corner(
    density: Density, state: State, boundary: Boundary, constraints: Constraints | None, free: Mask
) -> tuple[State, Boundary, bool]:
    """The optimum of a cost with corners, which may be on an edge too, and whether it was found."""
    if not boundary.near.any():
        state, found = finish_nonsmooth(density, state)
        if found or (constraints is None and not (density.logarithmic & free).any()):
            return state, boundary, found
    if free.sum() > MOST_PARAMETERS:
        return state, boundary, False
    inner = boundary.interior_start(density, state, free)
    inner = inner.restarted(density, inner.point, free, axis_reach(density, inner)[None])
    along_path = settle(density, inner, constraints, nonsmooth=True)
    if not along_path.constrained[0] or inner.cost[0] > state.cost[0] + 1e-6 + state.rounding[0]:
        return state, boundary, False
    inner = inner.restarted(density, inner.point, free & ~along_path.reached, along_path.scale)
    if not along_path.on_constraint.any():
        finished, found = finish_nonsmooth(density, inner)
        inner = finished if found else to_the_middle(density, inner)
    inner.converged[:] = True
    return inner, along_path, True


def finish_nonsmooth(density: Density, state: State) -> tuple[State, bool]:
    """Finish at a corner, and take the curvature over ±1 sd. Says whether that worked."""
    state = state[[0]]
    if state.free.sum() <= MOST_PARAMETERS and not np.isfinite(state.roughness).all():
        state = state.restarted(density, state.point, state.free, axis_reach(density, state)[None])
    for _ in range(RESTARTS):
        if state.free.sum() > MOST_PARAMETERS or not state.noise[0] < 1e-2:
            break
        _widen(density, state)
        end = minimise_nonsmooth(density, state[[0]], 100 * density.size, least_gain=1e-13)
        gain = state.cost[0] - end.cost[0]
        state = state.moved(density, end.point) if gain > 0 else state
        if gain < 1e-9:
            _widen(density, state)
            state = to_the_middle(density, state)
            state.converged[:] = _rises_all_round(density, state)
            return state, bool(state.converged[0])
    state.converged[:] = False
    return state, False


def _widen(density: Density, state: State) -> None:
    """Whiten by differences over ±1 sd."""
    for _ in range(40):
        curvature = measure(density, state, np.ones_like(state.point))
        bend = np.where(state.free, curvature.diagonal, 1.0)
        # The cost may be a straight line on this scale, so only half the change is taken.
        curvature.matrix = (curvature.matrix + np.eye(density.size)) / 2
        whiten(state, curvature, density.logarithmic)
        if np.abs(bend - 1).max() < 0.05:
            break


def level_stretch(density: Density, state: State) -> Array:
    """How many sd the cost stays level along each free column: (forwards and back, columns)."""
    ways = _both_ways(state)
    low, high = (np.full(len(ways), np.log(end)) for end in (NO_STRETCH, LONGEST_STRETCH))
    for _ in range(36):
        middle = (low + high) / 2
        rise = density(state.point + np.exp(middle)[:, None] * ways)[0] - state.cost[0]
        level = rise < LEVEL + 4 * state.rounding[0]
        low, high = np.where(level, middle, low), np.where(level, high, middle)
    return np.where(low > np.log(NO_STRETCH), np.exp(low), 0.0).reshape(2, -1)


def to_the_middle(density: Density, state: State) -> State:
    """On a flat bottom, take the middle, as the median of an even number of points does."""
    for column in np.flatnonzero(level_stretch(density, state).any(axis=0)):
        forwards, back = level_stretch(density, state)[:, column]
        if max(forwards, back) < LONGEST_STRETCH / 2:
            shift = (forwards - back) / 2 * _both_ways(state)[column]
            state = state.moved(density, state.point + shift)
    return state


def _rises_all_round(density: Density, state: State) -> bool:
    stretch = level_stretch(density, state).ravel()
    rise = density(state.point + (stretch[:, None] + 1) * _both_ways(state))[0] - state.cost[0]
    rises = np.isfinite(rise) & (rise > 0.01) & (stretch < LONGEST_STRETCH / 2)
    return bool(rises.all() and state.noise[0] < 1e-2 and state.cancellation[0] < 0.1)


def _both_ways(state: State) -> Array:
    columns = state.basis[0].T[state.free[0]]
    return np.vstack([columns, -columns])
