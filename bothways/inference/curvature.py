"""Second derivatives, from differences of exact gradients along the columns of a whitened basis.

Measuring along the basis, rather than along the axes, keeps every digit when the parameters are
almost perfectly correlated. It also needs no second derivative from PyTensor.
"""

from dataclasses import dataclass

import numpy as np

from bothways.inference.density import Mask
from bothways.inference.state import EPSILON, Objective, State, evaluate, norm
from bothways.results import Array

STEP = 1e-2
LOGARITHMIC_STEP = 2e-2
RESCALE_LIMIT = 1e4
# A valley longer than this, in widths, is lost in rounding and counts as flat.
LEVERAGE_LIMIT = 1e12
PRECISE = 1e-8


@dataclass
class Curvature:
    """`matrix[b, :, c]` is the Hessian times column c, in the basis, measured over ±`step`."""

    matrix: Array
    step: Array
    roughness: Array
    blocked: Mask

    @property
    def diagonal(self) -> Array:
        return np.asarray(np.einsum("bcc->bc", self.matrix))


def steps(state: State, logarithmic: Mask, wanted: Array | float = STEP) -> Array:
    """Probe lengths that stand clear of rounding, and stay short in logarithmic coordinates."""
    step = np.maximum(wanted, np.minimum(1e3 * state.noise, 1e3))[:, None]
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


def whiten(state: State, curvature: Curvature, trust: Array | None = None) -> tuple[Mask, Array]:
    """Give the basis unit curvature, in place. Returns where it could be measured, and any way down.

    The second result is a direction of negative curvature, or zero.
    """
    k = state.point.shape[1]
    weight = np.square(curvature.step if trust is None else trust)[:, None, :] + 1e-300
    weighted = curvature.matrix * weight
    matrix = (weighted + weighted.swapaxes(1, 2)) / (weight + weight.swapaxes(1, 2))
    bend = np.where(curvature.blocked, np.inf, np.abs(curvature.diagonal))
    sharpness = state.sharpness
    least = np.maximum(state.leverage / LEVERAGE_LIMIT, 1 / RESCALE_LIMIT)
    scale = np.where(state.free, np.clip(np.sqrt(bend), least, RESCALE_LIMIT), 1.0)
    overshot = (bend > RESCALE_LIMIT**2) & state.free
    matrix = matrix / scale[:, :, None] / scale[:, None, :]
    apart = overshot | ~state.free
    matrix = np.where(apart[:, :, None] | apart[:, None, :], np.eye(k), matrix)
    values, vectors = np.linalg.eigh(np.clip(np.nan_to_num(matrix), -1e6, 1e6))
    turned = (state.basis / scale[:, None, :]) @ vectors
    leverage = np.einsum("bi,bic->bc", sharpness, np.abs(turned))
    least = np.maximum(leverage / LEVERAGE_LIMIT, 1 / RESCALE_LIMIT)
    root = np.maximum(np.sqrt(np.abs(values)), least)
    basis = turned / root[:, None, :]
    inverse = (vectors * root[:, None, :]).swapaxes(1, 2) @ (state.inverse * scale[:, :, None])
    down = np.where(values[:, :1] < -0.1, basis[:, :, 0], 0.0)
    # Turning back keeps uncorrelated parameters on their own axes. A direction that is nearly
    # flat must keep a column to itself, or it would swamp the others.
    flat = np.abs(values).min(axis=1) < 1e-2
    back = np.where(flat[:, None, None], _to_free_slots(vectors, state.free), vectors)
    state.basis = (basis @ back.swapaxes(1, 2)) * state.free[:, None, :]
    state.inverse = (back @ inverse) * state.free[:, :, None]
    unsettled = (np.abs(np.log(bend + 1e-300)) > np.log(100)) & state.free
    state.roughness = np.where(unsettled | flat[:, None], np.inf, curvature.roughness)
    return ~overshot.any(axis=1), down


def _to_free_slots(vectors: Array, free: Mask) -> Array:
    """An orthogonal matrix that moves the eigenvectors of the free coordinates into their slots."""
    k = free.shape[1]
    if free.all():
        return np.eye(k)
    # Pinned slots have eigenvalue 1, so only eigenvectors near 1 can be mixed with them.
    share = np.einsum("bi,bic->bc", free.astype(float), np.square(vectors))
    order = np.argsort(-share, axis=1, kind="stable")
    slots = np.argsort(~free, axis=1, kind="stable")
    moves = np.zeros_like(vectors)
    moves[np.arange(len(free))[:, None], slots, order] = 1.0
    return moves


def refine(objective: Objective, state: State, logarithmic: Mask) -> None:
    """Bring the basis of one regular optimum to full precision, by Richardson's extrapolation."""
    for powers in (range(3), range(-6, 20), range(-6, 20)):
        base = steps(state, logarithmic)
        columns, error = _extrapolate(objective, state, [base * 2.0**power for power in powers])
        if error.max() > 0.1:
            continue
        none = np.zeros_like(state.free)
        whiten(state, Curvature(columns, base, state.roughness, none), 1 / (error + EPSILON))
        state.point -= state.basis[0] @ state.whitened_slope[0]
        state.cost, state.slope = evaluate(objective, state.point, state.rows, state.free)
        if error.max() < PRECISE:
            return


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


def _extrapolate(objective: Objective, state: State, ladder: list[Array]) -> tuple[Array, Array]:
    """For each column, the best estimate from steps that double, and its relative error."""
    best = np.zeros_like(state.basis)
    least = np.where(state.free, np.inf, 0.0)
    finer = earlier = None
    for step in ladder:
        probe = measure(objective, state, step)
        matrix = np.where(np.isfinite(probe.roughness)[:, None, :], probe.matrix, np.nan)
        estimate = None if finer is None else (4 * finer - matrix) / 3
        if earlier is not None and estimate is not None:
            size = np.abs(np.einsum("bcc->bc", earlier))
            # The earlier estimate's own error is a fifteenth of the change, unless it is noise.
            error = norm(estimate - earlier, axis=1) / size + state.noise[:, None] / step
            better = (error < least) & (size > 0.2)
            best = np.where(better[:, None, :], earlier, best)
            least = np.where(better, error, least)
        finer, earlier = matrix, estimate
    return best, least
