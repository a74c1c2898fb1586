"""Optima where the cost is no parabola: in a sharply bent valley, or at a corner."""

import numpy as np

from bothways.inference.curvature import measure, steps, whiten
from bothways.inference.density import Density
from bothways.inference.newton import minimise
from bothways.inference.secant import glide
from bothways.inference.state import State

MOST_PARAMETERS = 50
RESTARTS = 5
SHORTER_STEPS = (1e-3, 1e-4, 1e-5)


def sharpen(density: Density, state: State) -> State:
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


def polish(density: Density, state: State) -> tuple[State, bool]:
    """Finish at a corner, and take the curvature over ±1 sd. Says whether that worked."""
    state = state[[0]]
    for _ in range(RESTARTS):
        if state.free.sum() > MOST_PARAMETERS or not state.noise[0] < 1e-2:
            break
        _widen(density, state)
        end = glide(density, state[[0]], 100 * density.size, least_gain=1e-13)
        gain = state.cost[0] - end.cost[0]
        state = state.moved(density, end.point) if gain > 0 else state
        if gain < 1e-9:
            state.converged[:] = _widen(density, state)
            return state, bool(state.converged[0])
    state.converged[:] = False
    return state, False


def _widen(density: Density, state: State) -> bool:
    """Whiten by differences over ±1 sd, and see that the cost rises on every side."""
    for _ in range(40):
        curvature = measure(density, state, np.ones_like(state.point))
        bend = np.where(state.free, curvature.diagonal, 1.0)
        # The cost may be a straight line on this scale, so only half the change is taken.
        curvature.matrix = (curvature.matrix + np.eye(density.size)) / 2
        whiten(state, curvature, density.logarithmic)
        if np.abs(bend - 1).max() < 0.05:
            break
    columns = state.basis[0].T[state.free[0]]
    rise = density(state.point + np.vstack([columns, -columns]))[0] - state.cost[0]
    return bool((np.isfinite(rise) & (rise > 0.01)).all() and state.noise[0] < 1e-2)
