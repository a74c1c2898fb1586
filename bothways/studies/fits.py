"""The MLE or MAP of many data sets, fitted together."""

import numpy as np

from bothways.errors import InputError
from bothways.inference import (
    Boundary,
    Density,
    Mask,
    Optimum,
    Rows,
    State,
    View,
    begin,
    find_constraints,
    fit_of,
    intervals_of,
    is_blocked,
    leaning,
    locate_from,
    minimise,
    norm,
    peak_at,
    peak_of,
    profile_intervals,
    quasi_newton_steps,
    settle,
    values_on_boundary,
)
from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.studies.job import Job
from bothways.studies.outcomes import Outcomes
from bothways.studies.slices import slice_intervals

# The last Newton step, in sd. The error that it leaves is of the order of its square.
LAST_STEP = 0.02
INTERVAL_PRECISION = 1e-3


def fit_all(job: Job, density: Density, truths: Array) -> Outcomes:
    """Together from their starts where that is safe; any that is not plain sailing, alone."""
    starts, held = job.starts(density, truths)
    outcomes = Outcomes.empty(density.count, len(job.view(density).names))
    left = np.arange(density.count)
    if job.template is not None:
        left = _fit_together(
            job, outcomes, density, optimise_all(job.template, density, starts, held), ~held
        )
    for row in left.tolist():
        if not job.stop.is_set() and (
            optimum := locate_alone(job, density, row, starts[row], held)
        ):
            _record_alone(job, outcomes, row, optimum)
    return outcomes


def optimise_all(template: State, density: Density, starts: Array, held: Mask) -> State:
    logarithmic = density.logarithmic
    state = begin(
        density,
        starts,
        np.arange(density.count),
        ~held,
        np.where(logarithmic, 1.0, 1 / template.sharpness),
    )
    if template.regular[0] and (template.free[0] == ~held).all():
        state.basis[:], state.inverse[:] = template.basis, template.inverse
        quasi_newton_steps(density, state, logarithmic, LAST_STEP)
    return minimise(density, state, logarithmic, iterations=100, good_enough=LAST_STEP)


def locate_alone(
    job: Job, density: Density, row: int, start: Array, held: Mask, pilot: bool = False
) -> Optimum | None:
    """The search that `bw.mle` makes. None if the data are impossible under the model."""
    chosen = job.start is not None
    try:
        return locate_from(
            density.single(row), start, np.full(len(start), chosen), held, pilot and not chosen
        )
    except InputError:
        return None


def _fit_together(
    job: Job, outcomes: Outcomes, density: Density, state: State, movable: Mask
) -> Rows:
    """Record the regular optima, on a bound or not. Returns the rows that are left."""
    stalled = is_blocked(density, state)
    boundary = settle(
        density, state, find_constraints(density, state[stalled]) if stalled.any() else None
    )
    values, bounded = values_on_boundary(density, state, boundary)
    plain = state.regular & ~boundary.flat.any(axis=1) & np.isfinite(values).all(axis=1)
    if plain.any():
        rows, state, boundary = np.flatnonzero(plain), state[plain], boundary[plain]
        view = job.view(density)
        varies = _record(job, outcomes, rows, view, state, boundary, values[plain], bounded[plain])
        if job.intervals == "profile" and len(varies):
            peak, z = peak_of(density, state, boundary, movable), normal_quantile(job.level)
            ends = profile_intervals(
                peak, view, outcomes.estimates[rows], z, varies, INTERVAL_PRECISION
            )
            outcomes.intervals[rows[:, None], varies] = ends
            plain[rows] = ~np.isnan(ends).any(axis=(1, 2))
    return np.flatnonzero(~plain)


def _record_alone(job: Job, outcomes: Outcomes, row: int, optimum: Optimum) -> None:
    fit, view = fit_of("mle", optimum), job.view(optimum.density)
    if "not_converged" in fit.raised:
        return
    bounded = np.isnan(fit.sd) & np.isfinite(fit.value)
    state, rows = optimum.state, np.array([row])
    varies = _record(
        job, outcomes, rows, view, state, optimum.boundary, fit.value[None], bounded[None]
    )
    unfixed = optimum.ridges.unfixed(view, state, outcomes.errors[row])
    if job.intervals == "profile" and len(varies := varies[~unfixed[varies]]):
        z = normal_quantile(job.level)
        outcomes.intervals[row, varies] = intervals_of(
            optimum, peak_at(optimum), view, outcomes.estimates[row], z, varies
        )
    for array in (outcomes.estimates, outcomes.errors, outcomes.intervals):
        array[row, unfixed] = np.nan


def _record(
    job: Job,
    outcomes: Outcomes,
    rows: Rows,
    view: View,
    state: State,
    boundary: Boundary,
    values: Array,
    bounded: Mask,
) -> Rows:
    """Fill in estimates, errors and value ± z·error. Returns the quantities that can vary."""
    own = slice(values.shape[1])
    factor = view.factor(state.point, state.basis, state.rows)
    errors = _with_others_held(factor, own) if job.intervals == "slice" else norm(factor, axis=2)
    if job.followed:
        values = np.hstack([values, view(state.point, state.rows)[:, own.stop :]])
        bounded = np.hstack([bounded, leaning(view, state, boundary)[:, own.stop :]])
    errors[bounded] = np.nan
    reach = normal_quantile(job.level) * errors[..., None] * np.array([-1, 1])
    outcomes.estimates[rows], outcomes.errors[rows] = values, errors
    outcomes.intervals[rows], outcomes.bounded[rows] = (
        values[..., None] + reach,
        bounded.any(axis=1),
    )
    if job.intervals == "slice":
        z, found = normal_quantile(job.level), (values[:, own], state.cost, errors[:, own])
        outcomes.intervals[rows, own] = slice_intervals(view.density, state.rows, *found, z)
    return np.flatnonzero((np.isfinite(values) & (errors != 0)).any(axis=0))


def _with_others_held(factor: Array, own: slice) -> Array:
    """Each parameter's error with all the others held at their estimates: a common mistake."""
    errors = np.full(factor.shape[:2], np.nan)
    sd = norm(factor[:, own], axis=2)
    scaled = factor[:, own] / np.where(sd > 0, sd, 1)[..., None]
    errors[:, own] = np.where(sd > 0, sd / norm(np.linalg.pinv(scaled), axis=1), 0)
    return errors
