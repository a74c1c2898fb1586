"""Optima on the edge of the parameter space, where a logarithmic coordinate runs to infinity."""

from dataclasses import dataclass

import numpy as np

from bothways.inference.curvature import SLIDING
from bothways.inference.density import Density, Mask, View
from bothways.inference.newton import minimise
from bothways.inference.state import EPSILON, Objective, State
from bothways.results import Array

PUSHES: Array = np.exp2(np.arange(8.0))
# exp(−800) is zero and exp(800) infinite, so this push gives a parameter's exact limit.
ALL_THE_WAY = 800.0
FAR_OUT = 15.0


@dataclass
class Edges:
    """`side` is ±1 for a coordinate on a bound; `inside` is a point just off all the bounds."""

    side: Array
    inside: Array

    @property
    def reached(self) -> Mask:
        return np.asarray(self.side != 0)

    def __getitem__(self, which: Mask | list[int] | np.ndarray) -> "Edges":
        return Edges(self.side[which], self.inside[which])


def sliding(state: State, logarithmic: Mask) -> Mask:
    """The coordinates that may have run off to a bound."""
    far = (state.sd > SLIDING) | (np.abs(state.point) > FAR_OUT)
    return np.asarray(logarithmic & state.free & far)


def find_edges(objective: Objective, state: State, logarithmic: Mask) -> Edges:
    """Coordinates along which the cost is level for ever on one side, and rises on the other."""
    edges = Edges(np.zeros_like(state.point), state.point.copy())
    suspect = sliding(state, logarithmic)
    problem, axis = np.nonzero(suspect & np.isfinite(state.cost)[:, None])
    if not len(problem):
        return edges

    def rise(shifts: Array) -> Array:
        points = np.repeat(state.point[problem, None, :], shifts.shape[1], axis=1)
        points[np.arange(len(axis)), :, axis] += shifts
        rows = np.repeat(state.rows[problem], shifts.shape[1])
        cost = objective(points.reshape(len(rows), -1), rows)[0]
        return np.asarray(cost.reshape(shifts.shape) - state.cost[problem, None])

    with np.errstate(all="ignore"):
        level = 1e-9 + 16 * EPSILON * np.abs(state.cost) + np.minimum(state.noise, 1e-2)
        pushes = np.tile(PUSHES, (len(axis), 1))
        down, up = rise(-pushes), rise(pushes)
        # Far out, rounding can put a point beyond its bound: that is not a rise.
        rises_down, rises_up = (
            (np.isfinite(side) & (np.abs(side) > level[problem, None])).any(axis=1)
            for side in (down, up)
        )
        side = rises_down.astype(float) - rises_up
        near, far = np.zeros(len(axis)), np.full(len(axis), PUSHES[-1])
        for _ in range(9):
            middle = (near + far) / 2
            low = rise((-side * middle)[:, None])[:, 0] < 0.1
            near, far = np.where(low, middle, near), np.where(low, far, middle)
        # The cost may rise by less than that over the whole range, as far as the other bound.
        start = state.point[problem, axis]
        near = np.where(near > PUSHES[-1] - 1, np.abs(start), near)
    edges.side[problem, axis] = side
    edges.inside[problem, axis] = start - side * near
    return edges


def settle_on_edges(density: Density, state: State) -> Edges:
    """Pin the coordinates that are on a bound, in place, and refit the others along it."""
    edges = find_edges(density, state, density.logarithmic)
    on_edge = np.flatnonzero(edges.reached.any(axis=1))
    if len(on_edge):
        part = state[on_edge]
        pinned = part.freed(density, part.free & ~edges.reached[on_edge])
        state[on_edge] = minimise(density, pinned, density.logarithmic)
    return edges


def falls_for_ever(density: Density, state: State) -> bool:
    """Whether the cost falls without limit along a logarithmic axis, as when a width goes to 0."""
    axes = np.eye(density.size)[density.logarithmic & state.free[0]]
    if not len(axes) or density.target == "posterior":
        return False
    pushes = np.multiply.outer([60.0, 120.0, 180.0], np.vstack([axes, -axes]))
    near, middle, far = density(state.point + np.vstack(pushes))[0].reshape(3, -1)
    return bool(((near - middle > 1) & (middle - far > 0.9 * (near - middle))).any())


def leaning(view: View, state: State, edges: Edges) -> Mask:
    """The elements of `view` that depend on a coordinate that is on a bound."""
    inside = np.where(edges.reached, edges.inside, state.point)
    return np.asarray(view(inside, state.rows) != view(state.point, state.rows))


def values_at_edges(density: Density, state: State, edges: Edges) -> tuple[Array, Mask]:
    """The parameters' values, exactly on their bounds, and which of them are on one."""
    parameters = density.parameters
    values = parameters(state.point, state.rows)
    bounded = np.zeros(values.shape, dtype=bool)
    which = np.flatnonzero(edges.reached.any(axis=1))
    if not len(which):
        return values, bounded
    near = values[which]
    limits = parameters(state.point[which] + ALL_THE_WAY * edges.side[which], state.rows[which])
    start = 0
    for owner, shape in enumerate(parameters.shapes):
        own = slice(start, start := start + int(np.prod(shape)))
        reached, limit = edges.reached[which][:, density.owners == owner], limits[:, own]
        if shape == density.shapes[owner]:
            # Ordered values that meet are both on the bound.
            tied = (limit[:, :, None] == limit[:, None, :]) & reached[:, None, :]
            bounded[which, own] = reached | tied.any(axis=2)
        else:
            extreme = (limit == 0) & (near[:, own] != 0) | (np.abs(limit) == 1) & (
                near[:, own] != 1
            )
            bounded[which, own] = extreme & reached.any(axis=1, keepdims=True)
    values[which] = limits
    return values, bounded
