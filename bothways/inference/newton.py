"""Newton's method that whitens again at each step, on a whole batch of problems at once."""

import numpy as np

from bothways.inference.curvature import LOGARITHMIC_STEP, SLIDING, measure, steps, whiten
from bothways.inference.density import Mask
from bothways.inference.state import EPSILON, SMOOTH, Objective, State, along, evaluate, norm
from bothways.results import Array

TOLERANCE, LOOSE = 1e-6, 1e-3
LOGARITHMIC_STRIDE = 8.0
# Steps with no measurable slope or curvature; the scale searched grows 10,000-fold with each.
PATIENCE = 14
FAILED_SEARCHES = 4
ESCAPES = 30


def minimise(
    objective: Objective,
    state: State,
    logarithmic: Mask,
    *,
    iterations: int = 500,
    good_enough: float = TOLERANCE,
) -> State:
    """Improves `state` in place, and returns it.

    At a smooth optimum it stops with a last step shorter than `good_enough` sd.
    """
    quiet, stuck, escapes = np.zeros((3, len(state)), dtype=int)
    active = np.flatnonzero(np.isfinite(state.cost) & ~state.converged)
    first_sd = state.sd
    with np.errstate(all="ignore"):
        for iteration in range(iterations):
            if not len(active):
                break
            now = state[active]
            # Far from the optimum the gradient is large, and hides the change over a short probe.
            far = 1e-2 * now.step * norm(now.whitened_slope, axis=1)
            wanted = np.where(np.isfinite(now.roughness).all(axis=1), far, 0.0)
            hurried = good_enough > LOOSE and iteration == 0
            probes = measure(objective, now, steps(now, logarithmic, wanted), not hurried)
            measured, down = whiten(now, probes, logarithmic)
            z = now.whitened_slope
            # A coordinate sliding to its bound must not hold the others back.
            reach = np.abs(now.basis[:, logarithmic]).max(axis=1, initial=0)
            most = np.where(reach > SLIDING, LOGARITHMIC_STRIDE / reach, np.inf)
            length, step = norm(z, axis=1), -along(now.basis, np.clip(z, -most, most))
            noise = now.noise + EPSILON * now.leverage.max(axis=1) * length
            short = np.abs(step[:, logarithmic]).max(axis=1, initial=0) < LOGARITHMIC_STEP
            smooth = (now.roughness < SMOOTH).all(axis=1)
            # On a slope that levels off towards infinity the steps are short too, but only
            # because the errors have grown.
            plain = short & (now.roughness < SMOOTH / 5).all(axis=1)
            plain &= (now.sd <= 4 * first_sd[active]).all(axis=1)
            tolerance = np.maximum(np.where(plain, good_enough, TOLERANCE), 4 * noise)
            escaping = down.any(axis=1) & (length < 0.1) & (escapes[active] < ESCAPES)
            level = measured & (length < tolerance) & ~escaping
            quiet[active] = np.where(level, quiet[active] + 1, quiet[active] * ~measured)
            settled = np.isfinite(now.roughness).all(axis=1)
            now.converged = level & (settled | (quiet[active] >= PATIENCE)) & (now.noise < 0.1)
            last = now.converged & short & smooth
            now.point[last] += step[last]
            now.cost[last] -= length[last] ** 2 / 2
            now.slope[last] = 0.0
            uphill = (down * now.slope).sum(axis=1, keepdims=True) > 0
            step = np.where(escaping[:, None], np.where(uphill, -down, down), step)
            escapes[active] += escaping
            moving = np.flatnonzero(measured & ~level)
            if len(moving):
                part = now[moving]
                gained = _line_search(objective, part, step[moving], logarithmic)
                now[moving] = part
                failed = ~gained & ~escaping[moving]
                stuck[active[moving]] = np.where(failed, stuck[active[moving]] + 1, 0)
            state[active] = now
            lost = (stuck[active] >= FAILED_SEARCHES) | (quiet[active] > PATIENCE)
            active = active[~now.converged & ~lost]
    return state


def approach(objective: Objective, state: State, logarithmic: Mask, within: float) -> State:
    """Cheap first steps that trust the basis, for problems much like the one it came from."""
    active = np.flatnonzero(np.isfinite(state.cost))
    with np.errstate(all="ignore"):
        for _ in range(4):
            now = state[active]
            z = now.whitened_slope
            far = norm(z, axis=1) > within
            active, now, z = active[far], now[far], z[far]
            if not len(active):
                break
            step = -along(now.basis, z)
            step /= np.maximum(np.abs(step[:, logarithmic]).max(axis=1, initial=1), 1)[:, None]
            trial = now.moved(objective, now.point + step)
            better = trial.cost < now.cost
            _rescale_along(trial, np.einsum("bci,bi->bc", now.inverse, step), z)
            state[active[better]] = trial[better]
            active = active[better]
    return state


def _rescale_along(state: State, step: Array, earlier_slope: Array) -> None:
    """The BFGS update, as a change of basis. `step` and `earlier_slope` are whitened."""
    change = state.whitened_slope - earlier_slope
    bend, square = (step * change).sum(axis=1), (step * step).sum(axis=1)
    usable = (bend > 0.1 * square) & (bend < 10 * square)
    stretch = np.sqrt(bend / square)[:, None]
    row = np.where(usable[:, None], (stretch * step - change) / bend[:, None], 0.0)
    outer = step[:, :, None] * row[:, None, :]
    determinant = 1 + (step * row).sum(axis=1)[:, None, None]
    state.basis = state.basis + state.basis @ outer
    state.inverse = state.inverse - outer @ state.inverse / determinant


def _line_search(objective: Objective, state: State, step: Array, logarithmic: Mask) -> Mask:
    """Move each point along its step, shortened or lengthened. Returns where it made progress."""
    origin, start_cost = state.point.copy(), state.cost.copy()
    longest = LOGARITHMIC_STRIDE / np.abs(step[:, logarithmic]).max(axis=1, initial=1e-300)
    rate = (state.slope * step).sum(axis=1)
    slack = 16 * EPSILON * np.abs(start_cost) + np.minimum(state.noise, 1e-2)
    length = np.minimum(1.0, longest)
    accepted = np.zeros(len(state), dtype=bool)
    shortened = np.zeros(len(state), dtype=bool)
    trying = np.arange(len(state))
    for _ in range(60):
        t = length[trying]
        points = origin[trying] + t[:, None] * step[trying]
        cost, slope = evaluate(objective, points, state.rows[trying], state.free[trying])
        enough = start_cost[trying] + 1e-4 * t * rate[trying] + slack[trying]
        good = np.where(accepted[trying], cost < state.cost[trying] - 1e-10, cost <= enough)
        took = trying[good]
        state.point[took], state.cost[took], state.slope[took] = (
            points[good],
            cost[good],
            slope[good],
        )
        steep = (slope * step[trying]).sum(axis=1) < 0.2 * rate[trying]
        further = good & steep & ~shortened[trying] & (t < longest[trying])
        back = ~good & ~accepted[trying] & (points != origin[trying]).any(axis=1)
        accepted[took] = True
        shortened[trying[back]] = True
        rise = cost - start_cost[trying] - t * rate[trying]
        parabola = np.clip(np.nan_to_num(-t * rate[trying] / (2 * rise)), 0.1, 0.5)
        length[trying] = np.where(back, t * parabola, np.minimum(2 * t, longest[trying]))
        trying = trying[further | back]
        if not len(trying):
            break
    return np.asarray(accepted & (~shortened | (start_cost - state.cost > slack)))
