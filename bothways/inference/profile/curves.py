"""Profile curves and two-parameter contours."""

from collections.abc import Sequence

import numpy as np

from bothways.inference.batch.steps import weighted
from bothways.inference.model.density import Rows, View
from bothways.inference.optimise.state import State, norm
from bothways.inference.profile.intervals import PENALTY_WIDTH, Held, Peak, normals
from bothways.results import Array

ROUNDS = 40
# In errors: a value is on a bound if it is impossible this far to one side.
ASIDE = 0.05
# In errors: a refit that misses its value by more than this has not reached it.
MISSED = 1e-3
# As a share of the way that it must be moved, for a quantity that has no error at the optimum.
LEAST_SCALE = 1e-9


def held_deviance(
    peak: Peak,
    view: View,
    elements: Sequence[int],
    values: Array,
    scale: Array | float,
    problems: Rows | None = None,
) -> tuple[Array, State]:
    """Twice the rise of the best cost with `elements` held at each row of `values`, and the refits.

    `scale` is roughly their errors. The rise is infinite outside the parameter space.
    `problems` says which of the peak's optima each row is for; by default, the first.
    """
    problems = np.zeros(len(values), dtype=np.intp) if problems is None else problems
    weights = 1.0 * np.equal.outer(elements, np.arange(len(view.names)))
    weights = np.broadcast_to(weights, (len(values), *weights.shape))
    scale = np.broadcast_to(scale, values.shape)
    if len(elements) > 1 or (pair := view.fractions) is None:
        return _refitted(peak, view, problems, weights, values, scale)
    each = np.repeat(elements, len(values))
    deviance, state = deviance_of_quotient(peak, pair, problems, each, values[:, 0])
    with np.errstate(all="ignore"):
        miss = view(state.point, peak.state.rows[problems])[:, elements] - values
    # Where a numerator and its denominator both vanish, any value seems to be met.
    unmet = ~(np.abs(miss) < MISSED * (scale + np.abs(values)))[:, 0] | np.isinf(deviance)
    if unmet.any():
        again = problems[unmet], weights[unmet], values[unmet], scale[unmet]
        deviance[unmet], state[unmet] = _refitted(peak, view, *again)
    return deviance, state


def deviance_of_quotient(
    peak: Peak, pair: View, problems: Rows, elements: Rows, values: Array
) -> tuple[Array, State]:
    """The same with numerator − value·denominator held at zero, which has no pole.

    `pair` is a view's `fractions`. Each of the three arrays has an entry for each refit.
    """
    weights, each = np.zeros((len(values), len(pair.names))), np.arange(len(values))
    weights[each, elements], weights[each, len(pair.names) // 2 + elements] = 1, -values
    state = peak.state[problems]
    with np.errstate(all="ignore"):
        error = norm(normals(peak, pair, problems, weights), axis=1)
        scale = np.fmax(
            error, LEAST_SCALE * np.abs(weighted(pair, state.point, weights, state.rows))
        )
    return _refitted(peak, pair, problems, weights[:, None], 0 * scale[:, None], scale[:, None])


def _refitted(
    peak: Peak, view: View, problems: Rows, weights: Array, values: Array, scale: Array
) -> tuple[Array, State]:
    state, which = peak.state[problems], np.arange(len(values))
    held = Held(peak, view, state.rows, weights, values.copy(), PENALTY_WIDTH * scale)
    with np.errstate(all="ignore"):
        last = np.full(len(values), np.inf)
        for _ in range(8):
            state = held.fit(state)
            reached = held.quantities(state.point, which)
            miss, pull = values - reached, (held.targets - reached) / held.widths
            held.targets += miss
            last, before = np.abs(miss / scale).max(axis=1), last
            # A miss that no longer shrinks is that of a value beyond a bound.
            if ((last < 1e-7) | (last > before / 2)).all():
                break
        # The penalty's pull is the profile's slope, which covers the rest of the way.
        rest = np.where(last < 1e-7, np.vecdot(pull, miss / held.widths), 0)
        deviance = 2 * (peak.objective(state.point, held.rows)[0] - peak.cost[problems] + rest)
    return np.where(last < MISSED, np.maximum(deviance, 0), np.inf), state


def contour_points(
    peak: Peak,
    view: View,
    pair: tuple[int, int],
    centre: Array,
    factor: Array,
    radius: float,
    count: int,
) -> Array:
    """Points where twice the rise is radius², along rays from `centre` = the optimum.

    `factor` (2, 2) maps the unit circle to roughly one error. A ray that meets a bound stops
    there, and one along which the rise never comes is NaN.
    """
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    unmix = np.linalg.inv(factor)
    weights = unmix @ np.eye(len(view.names))[list(pair)]
    inner, outer = np.zeros(count), np.full(count, np.inf)
    reach, points = np.full(count, radius), np.full((count, 2), np.nan)
    active = np.arange(count)
    with np.errstate(all="ignore"):
        for _ in range(ROUNDS):
            r = reach[active]
            targets = unmix @ centre + r[:, None] * rays[active]
            held = _held(peak, view, weights, targets, np.tile(PENALTY_WIDTH * r[:, None], 2))
            state = held.fit(peak.state[np.zeros(len(active), dtype=np.intp)])
            root = np.sqrt(
                2 * np.maximum(peak.objective(state.point, 0 * active)[0] - peak.cost[0], 1e-12)
            )
            miss = np.abs(targets - held.quantities(state.point, state.rows)).max(axis=1) / r
            beyond = ~(root < radius) | (miss > 0.02)
            inner[active], outer[active] = np.where(beyond, [inner[active], r], [r, outer[active]])
            gap = outer[active] - inner[active]
            done = (np.abs(root / radius - 1) < 1e-5 + 8 * state.noise) | (
                gap < 1e-4 * np.maximum(r, radius)
            )
            points[active[done]] = view(state.point)[done][:, list(pair)]
            guess = r * np.clip(radius / root, 0.2, 5)
            trusted = (guess > inner[active] + gap / 1e3) & (guess < outer[active] - gap / 1e3)
            halfway = inner[active] + gap / 2
            reach[active] = np.where(np.isinf(gap) | (trusted & (miss < 0.02)), guess, halfway)
            active = active[~done & (reach[active] < 1e9)]
            if not len(active):
                break
    return np.vstack([points, points[:1]])


def _held(peak: Peak, view: View, weights: Array, targets: Array, widths: Array) -> Held:
    rows = np.zeros(len(targets), dtype=np.intp)
    stacked = np.broadcast_to(weights, (len(targets), *weights.shape))
    return Held(peak, view, rows, stacked, targets, widths)
