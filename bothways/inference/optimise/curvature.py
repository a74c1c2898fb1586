"""Second derivatives, from differences of exact gradients along the columns of a whitened basis.

Measuring along the basis, rather than along the axes, keeps every digit when the parameters are
almost perfectly correlated. It also needs no second derivative from PyTensor.
"""

from dataclasses import dataclass

import numpy as np

from bothways.inference.model.density import Mask, Rows
from bothways.inference.optimise.state import Objective, State, evaluate, norm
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
    signs = np.array([[1.0], [-1.0]])
    reach = signs * step[:, None, :]
    probes = state.point[:, None, None, :] + reach[..., None] * state.basis.swapaxes(1, 2)[:, None]
    owner = np.repeat(np.arange(count), len(signs) * k)
    cost, slope = evaluate(objective, probes.reshape(-1, k), state.rows[owner], state.free[owner])
    rise = cost.reshape(reach.shape) - state.cost[:, None, None]
    change = (slope.reshape(count, -1, k) - state.slope[:, None, :]) @ state.basis
    usable = np.isfinite(rise)
    each = np.where(usable[..., None], change.reshape(probes.shape) / reach[..., None], 0.0)
    sides = usable.sum(axis=1)
    matrix = (each.sum(axis=1) / np.maximum(sides, 1)[..., None]).swapaxes(1, 2)
    # On a parabola the rise follows from the slopes at its two ends; a cubic term departs from it.
    expected = reach * (state.whitened_slope[:, None] + reach * np.einsum("bscc->bsc", each) / 2)
    rounding = (4 * state.rounding + 8 * state.noise)[:, None]
    mismatch = 6 * np.maximum(np.abs(rise - expected).max(axis=1) - rounding, 0) / step**2
    lopsided = np.ptp(np.einsum("bscc->bsc", each), axis=1) / 2
    roughness = np.maximum(lopsided, mismatch) / np.abs(np.einsum("bcc->bc", matrix))
    roughness = np.where((sides < len(signs)) | np.isnan(roughness), np.inf, roughness)
    blocked = (sides == 0) | ~np.isfinite(matrix).all(axis=1)
    matrix = np.where(blocked[:, None, :], 0.0, matrix)
    return Curvature(matrix, step, np.where(state.free, roughness, 0.0), blocked)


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
    size = np.maximum(np.abs(state.point), 1 / (sharpness + 1e-300))
    longest = np.minimum(state.span[:, None] * np.where(logarithmic, SLIDING**2, size), LONGEST)
    least = _least_root(state.leverage, state.basis, longest)
    scale = np.where(state.free, np.clip(np.sqrt(bend), least, RESCALE_LIMIT), 1.0)
    overshot = (bend > RESCALE_LIMIT**2) & state.free
    matrix = matrix / scale[:, :, None] / scale[:, None, :]
    # A column along which nothing changes at all is kept out of every sum, where rounding would
    # mix it with the others.
    dead = ~curvature.matrix.any(axis=1) & ~curvature.blocked & (state.whitened_slope == 0)
    waiting = (state.basis / scale[:, None, :]) * dead[:, None, :]
    apart = overshot | dead | ~state.free
    matrix = np.where(apart[:, :, None] | apart[:, None, :], np.eye(k), matrix)
    values, vectors = np.linalg.eigh(np.clip(np.nan_to_num(matrix), -1e6, 1e6))
    turned = (state.basis / scale[:, None, :] - waiting) @ vectors
    leverage = np.einsum("bi,bic->bc", sharpness, np.abs(turned))
    root = np.maximum(np.sqrt(np.abs(values)), _least_root(leverage, turned, longest))
    basis = turned / root[:, None, :]
    down = np.where(values[:, :1] < -0.1, basis[:, :, 0], 0.0)
    # Turning back keeps uncorrelated parameters on their own axes.
    basis = np.where(dead[:, None, :], waiting, basis @ vectors.swapaxes(1, 2))
    state.basis = basis.copy()
    flat = np.abs(values).min(axis=1) < 1e-2
    sliding = logarithmic & (norm(basis, axis=2) > SLIDING)
    if (apart := flat | (sliding & ~dead).any(axis=1)).any():
        # A direction that is nearly flat must keep a column to itself, or it swamps the others.
        length = norm(basis, axis=2) * np.where(sliding, LEVERAGE_LIMIT, sharpness)
        order = np.argsort(np.where(state.free, -length, np.inf)[apart], axis=1)
        state.basis[apart] = _triangular(basis[apart], order)
    # Close to its bound, a coordinate's slight pull on the others is rounding, and would grow.
    gone = np.abs(state.basis[:, logarithmic]).max(axis=1, initial=0) > SLIDING**2
    slight = np.abs(state.basis) * sharpness[:, :, None] < 1e-2
    slight &= gone[:, None, :] & ~(sliding[:, :, None] | np.eye(k, dtype=bool))
    state.basis *= state.free[:, None, :] & ~slight
    state.inverse = _invert(state.basis, state.free)
    unsettled = (np.abs(np.log(bend + 1e-300)) > np.log(100)) & state.free
    state.roughness = np.where(
        unsettled | flat[:, None], np.inf, curvature.roughness / np.minimum(scale, 1)
    )
    return ~overshot.any(axis=1), down


def _least_root(leverage: Array, basis: Array, longest: Array) -> Array:
    """Limits how far each column may grow: in one go, against rounding, and beyond `longest`."""
    least = np.maximum(leverage / LEVERAGE_LIMIT, (np.abs(basis) / longest[..., None]).max(axis=1))
    return np.asarray(np.maximum(least, 1 / RESCALE_LIMIT))


def _triangular(basis: Array, order: Rows) -> Array:
    """Turn the basis so that no column moves a coordinate that comes before its own in `order`."""
    each, back = np.arange(len(order))[:, None], np.argsort(order, axis=1)
    triangle = np.linalg.qr(basis[each, order].swapaxes(1, 2), mode="r")
    return np.asarray(triangle[each, back].swapaxes(1, 2)[each, back])


def _invert(basis: Array, free: Mask) -> Array:
    """With the rows scaled first, since the coordinates may differ in size by any factor."""
    size = np.where(free, np.abs(basis).max(axis=2), 1.0)
    scaled = np.nan_to_num(basis / size[:, :, None]) + np.eye(free.shape[1]) * ~free[:, None, :]
    try:
        inverse = np.linalg.inv(scaled)
    except np.linalg.LinAlgError:
        inverse = np.linalg.pinv(scaled)
    return np.asarray(inverse * (free / size)[:, None, :])


def axis_reach(objective: Objective, state: State) -> Array:
    """For one point: about how far each coordinate alone can go before the cost rises by 1.

    It needs no curvature, so it serves on a flat bottom too. It is 1 if the rise never comes.
    """
    distances, k = np.logspace(-30, 30, 61), state.point.shape[1]
    moves = np.multiply.outer(np.r_[distances, -distances], np.eye(k)).reshape(-1, k)
    cost = objective(state.point + moves, np.repeat(state.rows, len(moves)))[0].reshape(2, -1, k)
    risen = ~(cost < state.cost[0] + 1)
    reach = np.where(risen.any(axis=1), distances[risen.argmax(axis=1)], 0).max(axis=0)
    return np.where(reach > 0, reach, 1.0)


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
    return bool((np.abs(rise - 0.5) < 0.3 + 2 * state.rounding[0] / step**2).all())
