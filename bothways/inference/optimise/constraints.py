"""Constraints: limits that a model states only by a density of zero. They may slant or curve."""

from dataclasses import dataclass

import numpy as np

from bothways.inference.model.density import Density, Mask, Rows, View
from bothways.inference.model.support import IMPOSSIBLE
from bothways.inference.optimise.state import Objective, State, along
from bothways.results import Array
from bothways.validate.arrays import EPSILON

# How far each axis is probed: a logarithmic one in its own units, any other in its own size.
LOGARITHMIC_PROBES = np.array([1e-9, 1e-6, 1e-3, 0.03, 0.3, 1, 3, 10, 30])
LINEAR_PROBES = np.array([1e-12, 1e-8, 1e-4, 0.03, 0.3, 2, 1e2, 1e6, 1e12])
# Margins computed in all, when looking for constraints.
BUDGET = 2e7
# Lengths tried for the step off a constraint, and for a logarithm's step off its bound.
STRIDES: Array = np.r_[0, np.exp2(np.arange(0.0, 60, 1.5))]
LIFTS = np.array([-32, -16, -8, -4, 2, 4, 8, 16, 32, 64.0])


@dataclass
class Constraints:
    """`view` gives margins, which are negative beyond a constraint; only the `real` ones count.

    `scale` is a margin that counts as far away. `of_data` says that the likelihood sets one.
    """

    view: View
    real: Mask
    scale: Array
    of_data: bool

    def __call__(self, points: Array, rows: Rows) -> Array:
        return np.where(self.real, self.view(points, rows), self.scale)

    def jacobian(self, points: Array, bases: Array, rows: Rows) -> Array:
        """The change of each margin along each column of the bases: (points, margins, columns)."""
        return np.where(self.real[:, None], self.view.factor(points, bases, rows), 0.0)

    def step_inside(self, barrier: Objective, state: State, rows: Rows) -> State:
        """Move off the boundary that `state` may touch, as far as that lowers `barrier`."""
        count, k = state.point.shape
        points, axes = state.point, np.eye(k) * state.free[:, None, :]
        free = state.free[:, None]
        logarithmic = self.view.density.logarithmic
        lifts = np.multiply.outer(LIFTS, np.eye(k)[logarithmic]).reshape(-1, k)
        for _ in range(5):
            slopes = self.jacobian(points, axes, rows)
            least = EPSILON * np.abs(slopes * points[:, None]).sum(axis=2) + 1e-30 * self.scale
            slopes /= np.maximum(self(points, rows), least)[..., None]
            steepness = np.linalg.norm(slopes, axis=1) + 1e-300
            own_size = np.where(logarithmic | (points == 0), 1.0, np.abs(points))
            steps = [_doubling(slopes, unit) for unit in (own_size, 1 / steepness)]
            moves = [*(STRIDES[:, None] * step[:, None] for step in steps), lifts * free]
            trials = points[:, None] + np.hstack(moves)
            cost = barrier(trials.reshape(-1, k), np.repeat(state.rows, trials.shape[1]))[0]
            best = np.nan_to_num(cost, nan=np.inf).reshape(count, -1).argmin(axis=1)
            points = trials[np.arange(count), best]
        scale = np.minimum(1 / steepness, own_size)
        return state.restarted(barrier, points, state.free, scale)


def _doubling(slopes: Array, unit: Array) -> Array:
    """The shortest step, in `unit`s, that doubles the margins that are least for their slopes."""
    inverse = np.linalg.pinv(np.nan_to_num(slopes * unit[:, None]), 1e-6)
    return np.asarray(inverse.sum(axis=2) * unit)


def is_blocked(objective: Objective, state: State) -> Mask:
    """The searches that stopped short because the density is zero just ahead."""
    stalled = ~state.converged & np.isfinite(state.cost)
    if stalled.any():
        part = state[stalled]
        onward = part.point - 1e-3 * along(part.basis, part.whitened_slope)
        stalled[stalled] = ~(objective(onward, part.rows)[0] - part.cost < -IMPOSSIBLE / 2)
    return stalled


def find_constraints(density: Density, state: State) -> Constraints | None:
    """The constraints that the first point of `state` can reach; None if there are none."""
    point, row = state.point[0], state.rows[:1]
    if not density.graphs.parts.margins or not np.isfinite(state.cost[0]):
        return None
    size = np.maximum(np.abs(point), 1)[:, None]
    reach = np.where(density.logarithmic[:, None], LOGARITHMIC_PROBES, size * LINEAR_PROBES)
    axes = np.flatnonzero(state.free[0])
    ways = np.concatenate([reach[axes], -reach[axes]])
    directions = np.tile(np.eye(density.size)[axes], (2, 1))
    probes = (point + ways[..., None] * directions[:, None]).reshape(-1, density.size)
    cost = density(probes, np.repeat(row, len(probes)))[0].reshape(ways.shape)
    possible = cost - state.cost[0] < -IMPOSSIBLE / 2
    # Each way is judged by its last possible point, and by its first of zero or undefined density.
    cut = ~possible.all(axis=1)
    first = np.arange(len(ways)) * ways.shape[1] + np.where(cut, possible.argmin(axis=1), 0)
    if not cut.any():
        return None
    last = np.where(cut, first - 1, first + ways.shape[1] - 1)[possible[:, 0]]
    most = int(np.clip(BUDGET / density.observations, 16, 1024))
    inside, beyond = np.vstack([point, probes[last][:most]]), probes[first[cut]][:most]
    around = (point + np.where(density.logarithmic, 1, size[:, 0]) * directions)[:most]
    return _constraints_among(density, row, inside, beyond, around)


def _constraints_among(
    density: Density, row: Rows, inside: Array, beyond: Array, around: Array
) -> Constraints | None:
    """The margins that are negative at some point `beyond`, and at none `inside`.

    Their change from the first point inside to those `around` it gives their scale.
    """
    margins = density.graphs.parts.margins
    points = np.vstack([inside, beyond, around])
    arrays = density.view(list(margins)).arrays(points, np.repeat(row, len(points)))
    kept, scales, here = [], [], []
    for margin, array in zip(margins, arrays, strict=True):
        rows = np.reshape(array, (len(points), -1))
        within, outside, near = np.split(rows, np.cumsum([len(inside), len(beyond)]))
        change = np.abs(near - within[0])
        scale = np.max(change, axis=0, where=np.isfinite(change), initial=0)
        # On the constraint itself, NumPy and the kernel may round to opposite sides.
        if (outside < 0).any() and not (within < -1e3 * EPSILON * scale).any():
            kept.append(margin)
            scales.append(scale)
            here.append(within[0])
    if not kept:
        return None
    scale = np.concatenate(scales)
    real = scale > 0
    scale = np.where(real, np.maximum(scale, np.concatenate(here)), 1.0)
    return Constraints(density.view(kept), real, scale, any(margins[margin] for margin in kept))
