"""The curvature at one optimum to full precision, by Richardson's extrapolation."""

from itertools import batched, chain

import numpy as np

from bothways.inference.model.density import Mask
from bothways.inference.optimise.curvature import Curvature, measure, steps, whiten
from bothways.inference.optimise.state import Objective, State, evaluate, norm
from bothways.results import Array
from bothways.validate.arrays import EPSILON

PRECISE, NOISY, USELESS = 1e-8, 3e-7, 0.1
SHORT_LADDER, LONG_LADDER = range(-1, 4), range(-9, 19)
# With many data the gradient is noisier, but the cost is so near a parabola that long steps serve.
# They are tried first where short ones were good to this.
FAR_LADDER, NEARLY = range(3, 8), 1e-5
REPEATS = 24
LONG_STEP = 10.0
NUMBERS_IN_A_CALL = 2000


def refine(objective: Objective, state: State, logarithmic: Mask, quadratic: bool = False) -> None:
    """Improves a regular optimum and its basis, in place."""
    if quadratic and state.noise[0] < PRECISE / 100:
        # On an exact parabola, one long step has no error to extrapolate away.
        step = np.full(state.point.shape, LONG_STEP)
        _adopt(objective, state, logarithmic, _probe(objective, state, step), 0 * step)
        return
    for powers in (SHORT_LADDER, LONG_LADDER, LONG_LADDER):
        base = steps(state, logarithmic)
        columns, error, step = _best_on(objective, state, [base * 2.0**power for power in powers])
        if error.max() > USELESS:
            continue
        _adopt(objective, state, logarithmic, columns, error)
        if error.max() < PRECISE:
            return
        if powers is SHORT_LADDER and error.max() < NEARLY:
            ladder = [base * 2.0**power for power in FAR_LADDER]
            columns, far_error, _ = _best_on(objective, state, ladder)
            moved = np.abs(columns - np.eye(len(logarithmic))).max(axis=1)
            if far_error.max() < PRECISE and (moved[state.free] < 10 * error.max()).all():
                _adopt(objective, state, logarithmic, columns, far_error)
                return
    if NOISY < error.max() < USELESS:
        # What is left is rounding, which differs from step to step and so averages away.
        estimates = [
            _extrapolate([_probe(objective, state, share * step * 2**i) for i in range(3)])
            for share in np.linspace(0.7, 1, REPEATS)
        ]
        if np.isfinite(estimates).all():
            _adopt(objective, state, logarithmic, np.mean(estimates, axis=0), error)


def _adopt(
    objective: Objective, state: State, logarithmic: Mask, columns: Array, error: Array
) -> None:
    trust = 1 / (error + EPSILON)
    whiten(
        state, Curvature(columns, trust, state.roughness, np.zeros_like(state.free)), logarithmic
    )
    state.point -= state.basis[0] @ state.whitened_slope[0]
    state.cost, state.slope = evaluate(objective, state.point, state.rows, state.free)


def _best_on(objective: Objective, state: State, ladder: list[Array]) -> tuple[Array, Array, Array]:
    """For each column: the best estimate from steps that double, its error, and its first step."""
    best, best_step = np.zeros_like(state.basis), ladder[0]
    least = np.where(state.free, np.inf, 0.0)
    recent: list[Array] = []
    # A small problem's time goes on the calls, so its whole ladder is probed in one.
    together = max(NUMBERS_IN_A_CALL // state.basis.size, 1)
    parts = (np.vstack(part) for part in batched(ladder, together))
    probes = (_probe(objective, state[np.zeros(len(part), np.intp)], part) for part in parts)
    for step, columns in zip(ladder, chain.from_iterable(probes), strict=True):
        recent = [*recent[-4:], columns[None]]
        if len(recent) == 5:
            shorter, middle, longer = (_extrapolate(recent[i : i + 3]) for i in range(3))
            size = np.abs(np.einsum("bcc->bc", middle))
            # Longer steps show the error of the extrapolation, and shorter ones that of rounding.
            change = norm(longer - middle, axis=1) / 16 + norm(shorter - middle, axis=1)
            error = change / size + 8 * state.noise[:, None] / step
            # Far out the cost may be another parabola, as where one part of a mixture takes all.
            agrees = np.abs(size - np.abs(np.einsum("bcc->bc", best))) < USELESS + 10 * least
            better = (error < least) & (size > 0.2) & agrees
            best = np.where(better[:, None, :], middle, best)
            least, best_step = np.where(better, [error, step / 8], [least, best_step])
    return best, least, best_step


def _probe(objective: Objective, state: State, step: Array) -> Array:
    probe = measure(objective, state, step)
    return np.where(np.isfinite(probe.roughness)[:, None, :], probe.matrix, np.nan)


def _extrapolate(doubling: list[Array]) -> Array:
    """Three steps together cancel the errors in step² and step⁴."""
    return (64 * doubling[0] - 20 * doubling[1] + doubling[2]) / 45
