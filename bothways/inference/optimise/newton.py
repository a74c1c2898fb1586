"""Newton's method that whitens again at each step, on a whole batch of problems at once."""

import numpy as np

from bothways.inference.model.density import Mask
from bothways.inference.optimise.curvature import LOGARITHMIC_STEP, SLIDING, measure, steps, whiten
from bothways.inference.optimise.state import SMOOTH, Objective, State, along, evaluate, norm
from bothways.results import Array
from bothways.validate.arrays import EPSILON

TOLERANCE = 1e-6
SLIDE, LOGARITHMIC_STRIDE = 4.0, 8.0
# Steps with no measurable slope or curvature; the scale searched grows 10,000-fold with each.
PATIENCE = 14
FAILED_SEARCHES = 4
ESCAPES = 30
# A step that a constraint cut short, and that gained less than this, counts as failed.
CREEPING = 1e-4
# A sum of many terms is rounded by up to this share of it. A change of cost below that, and below
# CREEPING, is judged by the slope instead.
LONG_SUM = 1e-10
FARTHEST = 345.0  # exp of it is 1e150


def minimise(
    objective: Objective,
    state: State,
    logarithmic: Mask,
    *,
    iterations: int = 500,
    tolerance: float = TOLERANCE,
) -> State:
    """Improves `state` in place, and returns it. It stops at a step shorter than `tolerance` sd."""
    quiet, stuck, escapes = np.zeros((3, len(state)), dtype=int)
    active = np.flatnonzero(np.isfinite(state.cost) & ~state.converged)
    with np.errstate(all="ignore"):
        for _ in range(iterations):
            if not len(active):
                break
            now = state[active]
            # Far from the optimum the gradient is large, and hides the change over a short probe.
            far = 1e-2 * now.step * norm(now.whitened_slope, axis=1)
            wanted = np.where(np.isfinite(now.roughness).all(axis=1), far, 0.0)
            probes = measure(objective, now, steps(now, logarithmic, wanted))
            measured, down = whiten(now, probes, logarithmic)
            z = now.whitened_slope
            length, step = norm(z, axis=1), -along(now.basis, _with_slides(now, z, logarithmic))
            noise = now.noise + EPSILON * now.leverage.max(axis=1) * length
            short = np.abs(step[:, logarithmic]).max(axis=1, initial=0) < LOGARITHMIC_STEP
            smooth = (now.roughness < SMOOTH).all(axis=1)
            needed = np.maximum(tolerance, 4 * noise)
            escaping = down.any(axis=1) & (length < 0.1) & (escapes[active] < ESCAPES)
            level = measured & (length < needed) & ~escaping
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
            active = active[~now.converged & ~lost & ~ran_away(now, logarithmic)]
    return state


def ran_away(state: State, logarithmic: Mask) -> Mask:
    """Points so far out that going on would end in underflow, which looks like an optimum."""
    return np.asarray((logarithmic & state.free & (np.abs(state.point) > FARTHEST)).any(axis=1))


def _with_slides(state: State, z: Array, logarithmic: Mask) -> Array:
    """The whitened slope, adjusted for coordinates that are sliding to a bound.

    Newton's method would take them there one unit at a time, and they must not hold others back.
    """
    reach = np.abs(state.basis[:, logarithmic]).max(axis=1, initial=0)
    move = np.abs(z) * reach
    wanted = np.where(move > 0.7, np.clip(move, SLIDE, LOGARITHMIC_STRIDE), move)
    arrived = np.abs(z) < TOLERANCE / 10
    return np.where(reach > SLIDING, np.sign(z) * wanted / reach * ~arrived, z)


def _line_search(objective: Objective, state: State, step: Array, logarithmic: Mask) -> Mask:
    """Move each point along its step, shortened or lengthened. Returns where it made progress."""
    origin, start_cost = state.point.copy(), state.cost.copy()
    longest = LOGARITHMIC_STRIDE / np.abs(step[:, logarithmic]).max(axis=1, initial=1e-300)
    rate = (state.slope * step).sum(axis=1)
    slack = state.rounding + np.minimum(state.noise, 1e-2)
    blur = np.minimum(LONG_SUM * np.abs(start_cost), CREEPING)
    length = np.minimum(1.0, longest)
    accepted = np.zeros(len(state), dtype=bool)
    shortened, on_constraint = np.zeros((2, len(state)), dtype=bool)
    trying = np.arange(len(state))
    for _ in range(60):
        t = length[trying]
        points = origin[trying] + t[:, None] * step[trying]
        cost, slope = evaluate(objective, points, state.rows[trying], state.free[trying])
        enough = start_cost[trying] + 1e-4 * t * rate[trying] + slack[trying]
        onward = (slope * step[trying]).sum(axis=1)
        levelled = (t == 1) & (np.abs(onward) < -0.2 * rate[trying]) & (-rate < blur)[trying]
        enough += np.where(levelled, blur[trying], 0.0)
        good = np.where(accepted[trying], cost < state.cost[trying] - 1e-10, cost <= enough)
        took = trying[good]
        state.point[took], state.cost[took], state.slope[took] = (
            points[good],
            cost[good],
            slope[good],
        )
        steep = onward < 0.2 * rate[trying]
        further = good & steep & ~shortened[trying] & (t < longest[trying])
        back = ~good & ~accepted[trying] & (points != origin[trying]).any(axis=1)
        accepted[took] = True
        shortened[trying[back]], on_constraint[trying[back]] = True, np.isinf(cost[back])
        rise = cost - start_cost[trying] - t * rate[trying]
        parabola = np.clip(np.nan_to_num(-t * rate[trying] / (2 * rise)), 0.1, 0.5)
        length[trying] = np.where(back, t * parabola, np.minimum(2 * t, longest[trying]))
        trying = trying[further | back]
        if not len(trying):
            break
    least_gain = np.where(on_constraint, np.maximum(slack, CREEPING), slack)
    return np.asarray(accepted & (~shortened | (start_cost - state.cost > least_gain)))
