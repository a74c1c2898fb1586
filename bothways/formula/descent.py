"""A trust-region Gauss–Newton method for a sum of squares, the same in any units.

Steps are measured by how far they move the residuals (Moré's scaling). A point where the curve
overflows is only a failed step, and a parameter that presses on its bound is held there.
SciPy's `least_squares` will not serve: it takes a time of 1e-19 to be on a bound at zero.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bothways.results import Array
from bothways.validate.arrays import EPSILON

type Mask = NDArray[np.bool_]
# Maps a point to its residuals (curve minus data) and their Jacobian.
type ResidualFunction = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Descent:
    point: Array
    cost: float
    settled: bool


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a trial point may be anywhere
def descend(
    residuals: ResidualFunction, start: Array, bounds: Array, tolerance: float, steps: int
) -> Descent:
    """Go downhill until a full step would gain less than `tolerance` of the cost."""
    point = start
    residual, jacobian = residuals(point)
    cost = _cost(residual, jacobian)
    if not np.isfinite(cost):
        return Descent(point, np.inf, False)
    scale, radius, moved = np.zeros(len(point)), np.sqrt(cost), True
    for _ in range(steps):
        if moved:
            # The memory fades, so that a far start does not fix the scale for good.
            scale = np.maximum(0.7 * scale, column_norms(jacobian))
            free = (scale > 0) & ~pressing(point, jacobian.T @ residual, bounds)
            left, singular, right = decompose(jacobian[:, free] / scale[free])
            pull = -left.T @ residual
            if pull @ pull <= tolerance * cost:
                return Descent(point, cost, True)
        move = _within(radius, singular, pull)
        trial = point.copy()
        trial[free] += move @ right / scale[free]
        trial = np.clip(trial, *bounds.T)
        hoped = pull @ pull - np.sum((pull - singular * move) ** 2)
        if np.array_equal(trial, point) or not hoped > EPSILON * cost:
            break
        attempt = residuals(trial)
        gain = cost - (lower := _cost(*attempt))
        if gain < 0.25 * hoped:
            radius = float(np.linalg.norm(move)) / 3
        elif gain > 0.75 * hoped:
            radius = max(radius, 2 * float(np.linalg.norm(move)))
        if moved := gain > 0:
            point, cost, (residual, jacobian) = trial, lower, attempt
    return Descent(point, cost, False)


def pressing(point: Array, gradient: Array, bounds: Array) -> Mask:
    """Which parameters are on a bound that they would cross."""
    low, high = bounds.T
    return np.asarray((point <= low) & (gradient > 0) | (point >= high) & (gradient < 0))


def column_norms(matrix: Array) -> Array:
    """Without squaring numbers that might overflow."""
    largest = np.abs(matrix).max(axis=0, initial=0)
    return np.asarray(largest * np.linalg.norm(matrix / np.where(largest > 0, largest, 1), axis=0))


def decompose(matrix: Array) -> tuple[Array, Array, Array]:
    """The singular value decomposition, without the directions that are only rounding error."""
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    keep = singular > 50 * EPSILON * singular.max(initial=0)
    return left[:, keep], singular[keep], right[keep]


def _cost(residual: Array, jacobian: Array) -> float:
    cost = float(residual @ residual)
    return cost if np.isfinite(cost) and np.isfinite(jacobian).all() else np.inf


def _within(radius: float, singular: Array, pull: Array) -> Array:
    """The best step no longer than `radius`, by Newton's method on the damping (Hebden)."""
    damping = 0.0
    for _ in range(30):
        stiffness = singular**2 + damping
        move = singular * pull / stiffness
        length = np.linalg.norm(move)
        if not length > 1.1 * radius:
            break
        damping += (length / radius - 1) / np.sum((move / length) ** 2 / stiffness)
    return np.asarray(move)
