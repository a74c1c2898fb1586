"""Fits of a stack of data sets with some quantities held, each at a value of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bothways.errors import InputError
from bothways.inference import (
    ALL_THE_WAY,
    ON_THE_BOUND,
    Density,
    Mask,
    Optimum,
    Rows,
    Variable,
    fit_in_box,
    fit_of,
    fit_tied_in_box,
    held_deviance,
    norm,
)
from bothways.results import Array
from bothways.studies.fits import has_one_optimum, locate_alone, settle_all
from bothways.studies.job import Job, followed_by
from bothways.studies.pilot import plan_fits
from bothways.validate.arrays import numbers

# Near a Deterministic's pole the batch loses whole chunks, and each refit is slow. The rest fail.
MOST_TIED_ALONE = 5


class Optima(NamedTuple):
    cost: Array
    estimates: Array
    unfixed: Mask


@dataclass
class Hold:
    """`elements` number what is held, among the parameters and then the `derived` ones."""

    job: Job
    derived: list[Variable]
    elements: Rows

    @property
    def own(self) -> Mask:
        """The elements that are parameters."""
        return self.elements < len(self.job.fitted.parameters.names)

    def starts(
        self, density: Density, near: Array, values: Array, inside: bool = True
    ) -> tuple[Array, Mask]:
        """Each data set's start, NaN if its values are out of range, and what to hold."""
        near = np.broadcast_to(near, (density.count, near.shape[1])).copy()
        near[:, self.elements[self.own]] = values[:, self.own]
        starts, held = self.job.starts(density, near, inside)
        at_values = density.coordinates(near, np.arange(density.count))
        at_values = np.where(np.isinf(at_values), np.sign(at_values) * ON_THE_BOUND, at_values)
        return np.where(held, at_values, starts), held

    def plan(
        self, data_of: Callable[[Rows], Mapping[str, Any]], near: Array, values: Array
    ) -> None:
        """Take a pilot, with the data sets that `data_of` gives for some of the rows."""
        near = np.broadcast_to(near, (len(values), near.shape[1]))

        def trials(rows: Rows, inside: bool) -> tuple[Density, Array, Mask]:
            density = self.job.on(data_of(rows))
            return density, *self.starts(density, near[rows], values[rows], inside)

        plan_fits(self.job, trials, np.hstack([values, near]))


def hold_of(job: Job, given: Mapping[str, Any], n: int) -> tuple[Hold, Array]:
    """What `given` holds, and a row of the values for each of `n` data sets."""
    free = job.fitted.graphs.free
    owners = dict.fromkeys(str(name).partition("[")[0] for name in given)
    derived = followed_by(job.model, [o for o in owners if o not in {rv.name for rv in free}])
    view = job.fitted.view([*free, *derived])
    shapes = {v.name: shape for v, shape in zip(view.variables, view.shapes, strict=True)}
    elements, columns = list[int](), [np.empty((n, 0))]
    for name, value in given.items():
        own = [i for i, flat in enumerate(view.names) if name in (flat, flat.partition("[")[0])]
        if not own:
            raise InputError(f"the model has no parameter or Deterministic {name!r}")
        elements += own
        stack = np.broadcast_to(numbers(name, value), (n, *shapes.get(name, ())))
        columns.append(stack.reshape(n, -1))
    # The job is told which parameters are held; any values that it allows will do for that.
    parameters = job.fitted.parameters
    start = dict(zip(parameters.names, parameters(job.fitted.start[None])[0], strict=True))
    fixed: dict[str, Any] = {}
    for name in given:
        if own_start := [v for flat, v in start.items() if name in (flat, flat.partition("[")[0])]:
            fixed[name] = np.reshape(own_start, shapes.get(name, ()))
    hold = Hold(replace(job, fixed=fixed), derived, np.array(elements, dtype=np.intp))
    return hold, np.hstack(columns)


def fit_held(hold: Hold, density: Density, near: Array, values: Array) -> Optima:
    job, view, targets = hold.job, hold.job.view(density), values[:, ~hold.own]
    starts, held = hold.starts(density, near, values, inside=False)
    shape = density.count, len(view.names)
    cost = np.where(np.isnan(starts).any(axis=1), np.inf, np.nan)
    found = Optima(cost, np.full(shape, np.nan), np.zeros(shape, dtype=bool))
    if job.survey is not None:
        if hold.derived:
            tied = density.view([*density.graphs.free, *hold.derived]), hold.elements[~hold.own]
            fits = fit_tied_in_box(density, job.survey, starts, *tied, targets)
        else:
            fits = fit_in_box(density, job.survey, starts)
        cost[fits.sound] = fits.cost[fits.sound]
        rows = np.flatnonzero(np.isfinite(cost))
        cost[np.isnan(cost)] = fits.limit[np.isnan(cost)]
        found.estimates[rows], found.unfixed[rows] = (
            fits.values(view)[rows],
            fits.unfixed(view)[rows],
        )
    if not np.isnan(cost).any():
        return found
    starts, held = hold.starts(density, near, values)
    if has_one_optimum(job) and not hold.derived:
        state, boundary = settle_all(job, density, starts, held, np.flatnonzero(np.isnan(cost)))
        if len(state):
            cost[state.rows] = state.cost
            found.estimates[state.rows] = view(
                state.point + ALL_THE_WAY * boundary.side, state.rows
            )
    is_tied = bool(hold.derived) and job.survey is not None
    for row in np.flatnonzero(np.isnan(cost))[: MOST_TIED_ALONE if is_tied else None].tolist():
        if job.stop.is_set():
            break
        if optimum := locate_alone(job, density, row, starts[row], held):
            _record_alone(hold, found, row, optimum, targets[row])
        else:
            cost[row] = np.inf
    return found


def _record_alone(hold: Hold, found: Optima, row: int, optimum: Optimum, targets: Array) -> None:
    fit, density, state = fit_of("mle", optimum), optimum.density, optimum.state
    if "not_converged" in fit.raised:
        if not len(targets):
            found.cost[row] = state.cost[0] if optimum.ridges.escapes else optimum.limit
        return
    cost, point = state.cost[0], state.point + optimum.ridges.push
    if len(targets):
        view, elements = density.view([*density.graphs.free, *hold.derived]), hold.elements
        inner, elements = fit.peak.state, elements[~hold.own]
        scale = norm(view.factor(inner.point, inner.basis)[0, elements], axis=1)
        deviance, refit = held_deviance(fit.peak, view, list(elements), targets[None], scale)
        cost, point = cost + deviance[0] / 2, refit.point
    view = hold.job.view(density)
    found.cost[row] = cost
    if np.isfinite(cost):
        errors = norm(view.factor(state.point, state.basis)[0], axis=1)
        found.estimates[row] = view(point)[0]
        found.unfixed[row] = optimum.ridges.unfixed(view, state, errors)
