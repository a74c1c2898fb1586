"""BFGS on a batch: it learns the curvature from its own steps, and never measures it."""

import numpy as np

from bothways.inference.optimise.state import Objective, State, along
from bothways.results import Array
from bothways.validate.arrays import EPSILON

IDLE_STEPS = 6


def _update(state: State, step: Array, earlier_slope: Array) -> None:
    """The BFGS update, as a change of basis. `step` and `earlier_slope` are whitened."""
    change = state.whitened_slope - earlier_slope
    bend, square = (step * change).sum(axis=1), (step * step).sum(axis=1)
    usable = (bend > EPSILON * square) & (EPSILON * bend < square)
    stretch = np.sqrt(bend / square)[:, None]
    row = np.where(usable[:, None], (stretch * step - change) / bend[:, None], 0.0)
    outer = step[:, :, None] * row[:, None, :]
    determinant = 1 + (step * row).sum(axis=1)[:, None, None]
    state.basis = state.basis + state.basis @ outer
    state.inverse = state.inverse - outer @ state.inverse / determinant


def minimise_nonsmooth(
    objective: Objective, state: State, iterations: int, least_gain: float
) -> State:
    """Minimise a cost that has corners, in place, leaving a basis that says nothing of errors.

    With a weak line search BFGS follows the creases that stall Newton (Lewis and Overton 2013).
    """
    # From a point exactly on a crease there may be no first step, so it starts just beside it.
    aside = 1e-2 * np.random.default_rng(0).standard_normal(state.point.shape)
    state[np.arange(len(state))] = state.moved(objective, state.point + along(state.basis, aside))
    active, idle = np.flatnonzero(np.isfinite(state.cost)), np.zeros(len(state), dtype=int)
    with np.errstate(all="ignore"):
        for _ in range(iterations):
            if not len(active):
                break
            now = state[active]
            z = now.whitened_slope
            trial, length = _weak_search(objective, now, -along(now.basis, z))
            _update(trial, -length[:, None] * z, z)
            idle[active] = np.where(now.cost - trial.cost > least_gain, 0, idle[active] + 1)
            trial.converged = idle[active] >= IDLE_STEPS + state.point.shape[1]
            state[active] = trial
            active = active[~trial.converged]
    return state


def _weak_search(objective: Objective, state: State, step: Array) -> tuple[State, Array]:
    """A length at which the cost has fallen and the slope has eased, found by bisection."""
    best, rate = state[np.arange(len(state))], (state.slope * step).sum(axis=1)
    length, low, high = np.ones(len(state)), np.zeros(len(state)), np.full(len(state), np.inf)
    trying = np.flatnonzero(rate < 0)
    for _ in range(40):
        if not len(trying):
            break
        t = length[trying]
        trial = state[trying].moved(objective, state.point[trying] + t[:, None] * step[trying])
        fell = trial.cost < state.cost[trying] + 1e-4 * t * rate[trying]
        eased = (trial.slope * step[trying]).sum(axis=1) > 0.5 * rate[trying]
        best[trying[fell]] = trial[fell]
        low[trying[fell]], high[trying[~fell]] = t[fell], t[~fell]
        length[trying] = np.minimum((low + high) / 2, 2 * np.maximum(low, 1))[trying]
        trying = trying[~(fell & eased) & (-length[trying] * rate[trying] > 1e-15)]
    return best, low
