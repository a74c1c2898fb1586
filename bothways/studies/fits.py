"""The MLE or MAP of many data sets, fitted together."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference import (
    Boundary,
    Density,
    Mask,
    Optimum,
    Peak,
    PolarView,
    Rows,
    State,
    Survey,
    View,
    begin,
    find_constraints,
    fit_in_box,
    fit_of,
    intervals_of,
    is_blocked,
    leaning,
    lengths_and_angles,
    locate_from,
    minimise,
    norm,
    past_poles,
    peak_at,
    peak_of,
    profile_intervals,
    settle,
    values_on_boundary,
)
from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.studies.job import Job
from bothways.studies.outcomes import Outcomes
from bothways.studies.slices import slice_intervals

INTERVAL_PRECISION = 1e-3


def fit_all(job: Job, density: Density, truths: Array) -> Outcomes:
    outcomes = _fit_each(job, density, truths)
    if job.followed and job.intervals == "profile":
        _go_round_origins(job, outcomes, density, truths)
        _go_past_poles(job, outcomes, density, truths)
    return outcomes


def _go_round_origins(job: Job, outcomes: Outcomes, density: Density, truths: Array) -> None:
    """Finish the intervals of lengths and angles, which take each experiment's own view."""
    lengths, angles = lengths_and_angles(plain := job.view(density))
    wanted = np.isnan(outcomes.intervals) & lengths[:, None] | angles[:, None]
    rows = np.flatnonzero(wanted.any(axis=(1, 2)) & np.isfinite(outcomes.estimates).all(axis=1))
    if not len(rows) or (peak := _peak_again(job, outcomes, density, truths, rows)) is None:
        return
    view, z = PolarView(density, peak.state, plain.variables), normal_quantile(job.level)
    which, values = view.places, outcomes.estimates[peak.state.rows]
    cells = np.ix_(peak.state.rows, which)
    # About the estimate, the whole circle holds the truth on whichever turn that is taken.
    settled = view.round_origin(peak, z, which, centred=True)
    sought = wanted[cells] & np.isnan(settled)
    ends = profile_intervals(peak, view, values, z, which, INTERVAL_PRECISION, sought)
    found = np.stack([outcomes.intervals[cells], ends])
    spanned = np.stack([np.fmin.reduce(found[..., 0]), np.fmax.reduce(found[..., 1])], axis=2)
    outcomes.intervals[cells] = np.where(np.isnan(settled), spanned, settled)


def _go_past_poles(job: Job, outcomes: Outcomes, density: Density, truths: Array) -> None:
    view, k = job.view(density), len(density.parameters.names)
    fitted = np.isfinite(outcomes.estimates).all(axis=1)
    rows = np.flatnonzero(fitted & ~np.isfinite(outcomes.intervals[:, k:]).all(axis=(1, 2)))
    if not len(rows) or view.fractions is None:
        return
    if peak := _peak_again(job, outcomes, density, truths, rows):
        rows, z = peak.state.rows, normal_quantile(job.level)
        ends, which = outcomes.intervals[rows, k:], np.arange(k, len(view.names))
        outcomes.intervals[rows, k:] = past_poles(peak, view, ends, z, which)


def _peak_again(
    job: Job, outcomes: Outcomes, density: Density, truths: Array, rows: Rows
) -> Peak | None:
    """From their estimates, those of `rows` that have a regular optimum."""
    estimates = outcomes.estimates[:, : len(density.parameters.names)]
    fitted = np.isfinite(estimates).all(axis=1, keepdims=True)
    starts, held = job.starts(density, np.where(fitted, estimates, truths))
    state, boundary = settle_all(job, density, starts, held, rows)
    return peak_of(density, state, boundary, ~held) if len(state) else None


def _fit_each(job: Job, density: Density, truths: Array) -> Outcomes:
    """In a box if the pilot allows. What is left goes by the general steps, and at last alone."""
    outcomes = Outcomes.empty(density.count, len(job.view(density).names))
    left = np.arange(density.count)
    if job.survey is not None:
        left = _fit_in_box(job, job.survey, outcomes, density, truths)
    if not len(left):
        return outcomes
    starts, held = job.starts(density, truths)
    if has_one_optimum(job):
        left = _fit_together(job, outcomes, density, starts, held, left)
    for row in left.tolist():
        if not job.stop.is_set() and (
            optimum := locate_alone(job, density, row, starts[row], held)
        ):
            _record_alone(job, outcomes, row, optimum)
    return outcomes


def has_one_optimum(job: Job) -> bool:
    return job.template is not None or (job.survey is not None and not job.survey.grid)


def optimise_all(
    template: State | None, density: Density, starts: Array, held: Mask, rows: Rows | None = None
) -> State:
    logarithmic, rows = density.logarithmic, np.arange(density.count) if rows is None else rows
    scale = np.where(starts[rows] == 0, 1.0, np.abs(starts[rows]))
    scale = np.where(logarithmic, 1.0, scale if template is None else 1 / template.sharpness)
    state = begin(density, starts[rows], rows, ~held, scale)
    if template is not None and template.regular[0] and (template.free[0] == ~held).all():
        state.basis[:], state.inverse[:] = template.basis, template.inverse
    return minimise(density, state, logarithmic, iterations=100)


def settle_all(
    job: Job, density: Density, starts: Array, held: Mask, rows: Rows
) -> tuple[State, Boundary]:
    """Those of `rows` that have a regular optimum, on a bound or not."""
    state = optimise_all(job.template, density, starts, held, rows)
    stalled = is_blocked(density, state)
    boundary = settle(
        density, state, find_constraints(density, state[stalled]) if stalled.any() else None
    )
    plain = state.regular & ~boundary.flat.any(axis=1)
    return state[plain], boundary[plain]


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


def _fit_in_box(
    job: Job, survey: Survey, outcomes: Outcomes, density: Density, truths: Array
) -> Rows:
    """Record the fits that are sound. Returns the rows that are left."""
    z, view, profiled = normal_quantile(job.level), job.view(density), job.intervals == "profile"
    starts = job.starts(density, truths, inside=False)[0]
    fits = fit_in_box(density, survey, starts, profiled * z * z / 2)
    rows, unfixed = np.flatnonzero(fits.sound), fits.unfixed(view)
    found: tuple[Any, ...] = fits.values(view), fits.cost, fits.factor(view), fits.bounded(view)
    varies = _record(job, outcomes, rows, view, *(array[rows] for array in found))
    if profiled and len(varies):

        def ends_of(which: Rows) -> Array:
            return fits.intervals(view, which, z)[fits.sound]

        rows = rows[_profile(job, outcomes, view, rows, varies, ends_of)]
    for array in (outcomes.estimates, outcomes.errors, outcomes.intervals):
        array[unfixed] = np.nan
    left = np.setdiff1d(np.flatnonzero(np.isnan(fits.limit)), rows)
    outcomes.forget(left)
    return left


def _fit_together(
    job: Job, outcomes: Outcomes, density: Density, starts: Array, held: Mask, rows: Rows
) -> Rows:
    """Record the regular optima, on a bound or not. Returns the rows that are left."""
    state, boundary = settle_all(job, density, starts, held, rows)
    if not len(state):
        return rows
    values, bounded = values_on_boundary(density, state, boundary)
    view, done = job.view(density), np.isfinite(values).all(axis=1)
    varies = _record_state(job, outcomes, state.rows, view, state, boundary, values, bounded)
    if job.intervals == "profile" and len(varies):
        peak, z = peak_of(density, state, boundary, ~held), normal_quantile(job.level)
        estimates = outcomes.estimates[state.rows]
        ends_of = partial(profile_intervals, peak, view, estimates, z, precision=INTERVAL_PRECISION)
        done &= _profile(job, outcomes, view, state.rows, varies, ends_of)
    left = np.setdiff1d(rows, state.rows[done])
    outcomes.forget(left)
    return left


def _profile(
    job: Job,
    outcomes: Outcomes,
    view: View,
    rows: Rows,
    varies: Rows,
    ends_of: Callable[[Rows], Array],
) -> Mask:
    """Record the ends, and say which rows have all but those left for `_go_round_origins`."""
    lengths, angles = lengths_and_angles(view)
    outcomes.intervals[rows[:, None], varies] = np.nan
    if len(now := varies[~(angles[varies] & has_one_optimum(job))]):
        outcomes.intervals[rows[:, None], now] = ends_of(now)
    plain = varies[~(lengths | angles)[varies]]
    return np.asarray(~np.isnan(outcomes.intervals[rows[:, None], plain]).any(axis=(1, 2)))


def _record_alone(job: Job, outcomes: Outcomes, row: int, optimum: Optimum) -> None:
    fit, view = fit_of("mle", optimum), job.view(optimum.density)
    if "not_converged" in fit.raised:
        return
    bounded = np.isnan(fit.sd) & np.isfinite(fit.value)
    state, rows = optimum.state, np.array([row])
    varies = _record_state(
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


def _record_state(
    job: Job,
    outcomes: Outcomes,
    rows: Rows,
    view: View,
    state: State,
    boundary: Boundary,
    values: Array,
    bounded: Mask,
) -> Rows:
    """`values` and `bounded` are of the parameters alone."""
    if job.followed:
        followed = slice(values.shape[1], None)
        values = np.hstack([values, view(state.point, state.rows)[:, followed]])
        bounded = np.hstack([bounded, leaning(view, state, boundary)[:, followed]])
    factor = view.factor(state.point, state.basis, state.rows)
    return _record(job, outcomes, rows, view, values, state.cost, factor, bounded)


def _record(
    job: Job,
    outcomes: Outcomes,
    rows: Rows,
    view: View,
    values: Array,
    cost: Array,
    factor: Array,
    bounded: Mask,
) -> Rows:
    """Fill in estimates, errors and value ± z·error. Returns the quantities that can vary."""
    own, z = slice(len(view.density.parameters.names)), normal_quantile(job.level)
    errors = _with_others_held(factor, own) if job.intervals == "slice" else norm(factor, axis=2)
    errors[bounded] = np.nan
    outcomes.estimates[rows], outcomes.errors[rows] = values, errors
    outcomes.intervals[rows] = values[..., None] + z * errors[..., None] * np.array([-1, 1])
    outcomes.bounded[rows] = bounded.any(axis=1)
    if job.intervals == "slice":
        found = values[:, own], cost, errors[:, own]
        outcomes.intervals[rows, own] = slice_intervals(view.density, rows, *found, z)
    return np.flatnonzero((np.isfinite(values) & (errors != 0)).any(axis=0))


def _with_others_held(factor: Array, own: slice) -> Array:
    """Each parameter's error with all the others held at their estimates: a common mistake."""
    errors = np.full(factor.shape[:2], np.nan)
    sd = norm(factor[:, own], axis=2)
    scaled = factor[:, own] / np.where(sd > 0, sd, 1)[..., None]
    errors[:, own] = np.where(sd > 0, sd / norm(np.linalg.pinv(scaled), axis=1), 0)
    return errors
