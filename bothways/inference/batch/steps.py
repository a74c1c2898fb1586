"""The ends of profile intervals with no refit, where the cost is nearly a parabola."""

import numpy as np

from bothways.inference.model.density import Rows, View
from bothways.inference.optimise.state import Objective, along, evaluate, norm
from bothways.results import Array

# This far from the optimum in a logarithm, a slope can vanish only because a bound is near.
FLATTENED = 3.0


def ends_by_steps(
    objective: Objective,
    view: View,
    rows: Rows,
    optima: Array,
    basis: Array,
    cost: Array,
    weights: Array,
    z: float,
    tolerance: Array,
    deep: bool = False,
) -> Array:
    """Solve for the end and the other parameters together, trusting the optimum's curvature.

    This is the idea of Venzon and Moolgavkar (1988). It gives NaN where it does not settle.
    With `deep`, a quantity of one coordinate may go any way towards that coordinate's bound.
    """
    logarithmic, free = view.density.logarithmic, basis.any(axis=2)
    ends, active = np.full(len(rows), np.nan), np.arange(len(rows))

    def direction(points: Array) -> Array:
        gradient = view.gradient(points, weights[active], rows[active])
        normal = np.einsum("bi,bic->bc", gradient, basis[active])
        return np.asarray(normal / norm(normal, axis=1)[:, None])

    points = optima + z * along(basis, direction(optima))
    last_step, last_across = np.zeros((2, *points.shape))
    damping, done = np.ones(len(rows)), np.zeros(len(rows), dtype=bool)
    for _ in range(30):
        found, slope = evaluate(objective, points[active], rows[active], free[active])
        slope = np.einsum("bi,bic->bc", slope, basis[active])
        normal = direction(points[active])
        outward = (slope * normal).sum(axis=1)
        across = slope - outward[:, None] * normal
        # Barzilai and Borwein's step length, from the last change of the sideways slope.
        change = across - last_across[active]
        learnt = (last_step[active] * change).sum(axis=1) / np.square(change).sum(axis=1)
        damping[active] = np.where((learnt > 0.1) & (learnt < 10), learnt, 1.0)
        sideways = -damping[active, None] * across
        root = np.sqrt(
            2 * np.maximum(found - cost[active] + (across * sideways).sum(axis=1) / 2, 1e-2 * z * z)
        )
        forward = np.clip((z - root) * root / outward, -z / 2, z)
        step = (
            sideways / np.maximum(norm(sideways, axis=1) / z, 1)[:, None]
            + forward[:, None] * normal
        )
        last_step[active], last_across[active] = step, across
        moved = along(basis[active], step)
        points[active] += moved
        # Near a bound, a small share of an error is a long way in a logarithmic coordinate.
        stride = np.abs(moved[:, logarithmic]).max(axis=1, initial=0)
        usable = np.isfinite(step).all(axis=1) & np.isfinite(found) & (outward > 0)
        left = np.max([norm(step, axis=1), norm(across, axis=1), stride, np.abs(root - z)], axis=0)
        done[active] = usable & (left < tolerance[active])
        active = active[usable & ~done[active]]
        if not len(active):
            break
    if view.density.size > 1:
        flattened = ~(np.abs(points - optima) * logarithmic < FLATTENED)
        if deep:
            moves = view.gradient(optima, weights, rows) != 0
            flattened &= ~(moves & (moves.sum(axis=1, keepdims=True) == 1))
        done &= ~flattened.any(axis=1)
    if done.any():
        ends[done] = weighted(view, points[done], weights[done], rows[done])
    return ends


def weighted(view: View, points: Array, weights: Array, rows: Rows) -> Array:
    return np.asarray(np.sum(view(points, rows) * weights, axis=1, where=weights != 0))
