"""Second derivatives, from differences of exact gradients along the columns of a whitened basis.

Measuring along the basis, rather than along the axes, keeps every digit when the parameters are
almost perfectly correlated. It also needs no second derivative from PyTensor.
"""

from dataclasses import dataclass

import numpy as np

from bothways.inference.density import Mask, Rows
from bothways.inference.state import EPSILON, Objective, State, evaluate, norm
from bothways.results import Array

LOGARITHMIC_STEP = 2e-2
RESCALE_LIMIT = 1e4
# A valley longer than this, in widths, is lost in rounding and counts as flat.
LEVERAGE_LIMIT = 1e12
LONGEST = 1e150
# A logarithmic coordinate with an sd above this is on its way to a bound, or is not fixed at all.
SLIDING = 100.0


@dataclass
class Curvature:
    """`matrix[b, :, c]` is the Hessian times column c, in the basis, weighted by how sure it is."""

    matrix: Array
    weight: Array
    roughness: Array
    blocked: Mask

    @property
    def diagonal(self) -> Array:
        return np.asarray(np.einsum("bcc->bc", self.matrix))


def steps(state: State, logarithmic: Mask, least: Array | float = 0.0) -> Array:
    """Probe lengths that stand clear of rounding, and stay short in logarithmic coordinates."""
    step = np.maximum(np.maximum(state.step, least), np.minimum(1e3 * state.noise, 1e3))[:, None]
    reach = np.abs(state.basis[:, logarithmic]).max(axis=1, initial=1e-300)
    return np.asarray(np.minimum(step, LOGARITHMIC_STEP / reach))


def measure(objective: Objective, state: State, step: Array) -> Curvature:
    count, k = state.point.shape
    shifts = (state.basis * step[:, None, :]).swapaxes(1, 2)
    probes = state.point[:, None, :] + np.concatenate([shifts, -shifts], axis=1)
    rows, free = np.repeat(state.rows, 2 * k), np.repeat(state.free, 2 * k, axis=0)
    cost, slope = evaluate(objective, probes.reshape(-1, k), rows, free)
    rise = cost.reshape(count, 2, k) - state.cost[:, None, None]
    change = (slope.reshape(count, 2 * k, k) - state.slope[:, None, :]) @ state.basis
    usable = np.isfinite(rise)
    change = np.where(usable[..., None], change.reshape(count, 2, k, k), 0.0)
    sides = usable.sum(axis=1)
    ahead, behind = change[:, 0], change[:, 1]
    matrix = ((ahead - behind) / (np.maximum(sides, 1) * step)[..., None]).swapaxes(1, 2)
    bend = np.abs(np.einsum("bcc->bc", matrix))
    lopsided = np.abs(np.einsum("bcc->bc", ahead + behind)) / (2 * step)
    rounding = (64 * EPSILON * np.abs(state.cost) + 8 * state.noise)[:, None]
    mismatch = np.maximum(np.abs(rise.sum(axis=1) - bend * step**2) - rounding, 0) / step**2
    roughness = np.where(sides == 2, np.maximum(lopsided, mismatch) / bend, np.inf)
    roughness = np.where(state.free, np.where(np.isnan(roughness), np.inf, roughness), 0.0)
    blocked = (sides == 0) | ~np.isfinite(matrix).all(axis=1)
    return Curvature(np.where(blocked[:, None, :], 0.0, matrix), step, roughness, blocked)


def whiten(state: State, curvature: Curvature, logarithmic: Mask) -> tuple[Mask, Array]:
    """Give the basis unit curvature, in place.

    Returns where that could be measured, and a direction of negative curvature, or zero.
    """
    k = state.point.shape[1]
    weight = np.square(curvature.weight)[:, None, :] + 1e-300
    weighted = curvature.matrix * weight
    matrix = (weighted + weighted.swapaxes(1, 2)) / (weight + weight.swapaxes(1, 2))
    bend = np.where(curvature.blocked, np.inf, np.abs(curvature.diagonal))
    sharpness = state.sharpness
    least = _least_root(state.leverage, state.basis)
    scale = np.where(state.free, np.clip(np.sqrt(bend), least, RESCALE_LIMIT), 1.0)
    overshot = (bend > RESCALE_LIMIT**2) & state.free
    matrix = matrix / scale[:, :, None] / scale[:, None, :]
    apart = overshot | ~state.free
    matrix = np.where(apart[:, :, None] | apart[:, None, :], np.eye(k), matrix)
    values, vectors = np.linalg.eigh(np.clip(np.nan_to_num(matrix), -1e6, 1e6))
    turned = (state.basis / scale[:, None, :]) @ vectors
    leverage = np.einsum("bi,bic->bc", sharpness, np.abs(turned))
    root = np.maximum(np.sqrt(np.abs(values)), _least_root(leverage, turned))
    basis = turned / root[:, None, :]
    inverse = (vectors * root[:, None, :]).swapaxes(1, 2) @ (state.inverse * scale[:, :, None])
    down = np.where(values[:, :1] < -0.1, basis[:, :, 0], 0.0)
    # Turning back keeps uncorrelated parameters on their own axes.
    state.basis, state.inverse = basis @ vectors.swapaxes(1, 2), vectors @ inverse
    flat = np.abs(values).min(axis=1) < 1e-2
    sliding = logarithmic & (norm(basis, axis=2) > SLIDING)
    if (apart := flat | sliding.any(axis=1)).any():
        # A direction that is nearly flat must keep a column to itself, or it swamps the others.
        length = norm(basis, axis=2) * np.where(sliding, LEVERAGE_LIMIT, sharpness)
        order = np.argsort(np.where(state.free, -length, np.inf)[apart], axis=1)
        state.basis[apart], state.inverse[apart] = _triangular(basis[apart], inverse[apart], order)
    state.basis *= state.free[:, None, :]
    state.inverse *= state.free[:, :, None]
    unsettled = (np.abs(np.log(bend + 1e-300)) > np.log(100)) & state.free
    state.roughness = np.where(
        unsettled | flat[:, None], np.inf, curvature.roughness / np.minimum(scale, 1)
    )
    return ~overshot.any(axis=1), down


def _least_root(leverage: Array, basis: Array) -> Array:
    """Limits how far each column may grow: in one go, against rounding, and against overflow."""
    least = np.maximum(leverage / LEVERAGE_LIMIT, np.abs(basis).max(axis=1) / LONGEST)
    return np.asarray(np.maximum(least, 1 / RESCALE_LIMIT))


def _triangular(basis: Array, inverse: Array, order: Rows) -> tuple[Array, Array]:
    """Turn the basis so that no column moves a coordinate that comes before its own in `order`."""
    each, back = np.arange(len(order))[:, None], np.argsort(order, axis=1)
    turn, triangle = np.linalg.qr(basis[each, order].swapaxes(1, 2))
    turned = triangle[each, back].swapaxes(1, 2)[each, back]
    return turned, (turn.swapaxes(1, 2) @ inverse)[each, back]


def is_parabolic(objective: Objective, state: State) -> bool:
    """Whether one regular optimum is still roughly a parabola a tenth of an sd away.

    Just off a curved ridge of equal fits the cost has a small true curvature, and this shows it up.
    """
    if not state.regular[0]:
        return False
    columns = state.basis[0].T[state.free[0]]
    step = max(0.1, min(1e3 * state.noise[0], 1.0))
    points = state.point + step * np.vstack([columns, -columns])
    rise = (objective(points, np.repeat(state.rows, len(points)))[0] - state.cost[0]) / step**2
    return bool((np.abs(rise - 0.5) < 0.3).all())
