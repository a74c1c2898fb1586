"""Profile curves and two-parameter contours."""

from collections.abc import Sequence

import numpy as np

from bothways.inference.model.density import Rows, View
from bothways.inference.optimise.state import State
from bothways.inference.profile.intervals import PENALTY_WIDTH, Held, Peak
from bothways.results import Array

ROUNDS = 40
# In errors: a value is on a bound if it is impossible this far to one side.
ASIDE = 0.05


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
    weights = np.zeros((len(elements), len(view.names)))
    weights[np.arange(len(elements)), elements] = 1
    held = _held(peak, view, weights, values.copy(), np.full(values.shape, PENALTY_WIDTH * scale))
    problems = np.zeros(len(values), dtype=np.intp) if problems is None else problems
    state, which = peak.state[problems], np.arange(len(values))
    held.rows = state.rows
    with np.errstate(all="ignore"):
        last = np.full(len(values), np.inf)
        for _ in range(8):
            state = held.fit(state)
            miss = values - held.quantities(state.point, which)
            held.targets += miss
            last, before = np.abs(miss / scale).max(axis=1), last
            # A miss that no longer shrinks is that of a value beyond a bound.
            if ((last < 1e-7) | (last > before / 2)).all():
                break
        deviance = 2 * (peak.objective(state.point, held.rows)[0] - peak.cost[problems])
    return np.where(last < 1e-3, np.maximum(deviance, 0), np.inf), state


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
