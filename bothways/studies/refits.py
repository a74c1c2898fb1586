"""Simulated data sets, each fitted freely or with values held: what tests and intervals rest on."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.inference import Assignment, Mask
from bothways.results import DEFAULT_LEVEL, Array
from bothways.studies.chunks import (
    CHUNK,
    PILOT,
    TRUTHS,
    SimulatedData,
    chunk_size,
    chunks_of,
    distinct,
    run_all,
)
from bothways.studies.consistency import require_consistent
from bothways.studies.holds import Hold, Optima, fit_held, hold_of
from bothways.studies.job import Follow, Job, followed_by
from bothways.studies.repeat import make_job
from bothways.studies.source import simulate, with_new_effects
from bothways.validate.arrays import numbers, whole


@dataclass(frozen=True, eq=False)
class Fits:
    """A row for each data set. `cost` is −ln L at the optimum: +inf if the values held are
    impossible, and NaN if the fit failed. A fit that escapes to infinity has the cost that it
    tends to, and no estimates.

    An `unfixed` parameter has no effect there, and its estimate is any value that is allowed.
    """

    names: list[str]
    cost: Array
    estimates: Array
    unfixed: Mask
    data: Mapping[str, Any]

    @property
    def failed(self) -> Mask:
        return np.isnan(self.cost)


@dataclass
class _Holds:
    each: list[Hold]

    @property
    def stop(self) -> threading.Event:
        return self.each[0].job.stop


def simulated_fits(
    model: Any,
    truths: ArrayLike,
    holds: Sequence[Mapping[str, Any]] = ({},),
    *,
    n: int,
    seed: int | None = None,
    executor: Executor | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
    follow: Follow = (),
    task: str = "Fitting simulated data",
) -> list[Fits]:
    """Draw `n` data sets at `truths`, one row of parameters or `n`, and fit them once a hold.

    A hold maps parameters or Deterministics to values, the same for all data sets or one for each.
    An empty one gives the free fits. Group effects are drawn anew for each data set and integrated
    out of its fits, so `truths` needs no columns for them, and the fits have none.
    """
    job = make_job(model, None, "mle", "wald", DEFAULT_LEVEL, start, None, potentials, follow, seed)
    near = _table(job, truths, whole("n", n, least=1))
    truths = _with_source(job, near, n)
    require_consistent(job.source, job.source_part(truths)[len(truths) // 2])
    each, values = zip(*(hold_of(job, given, n) for given in holds), strict=True)
    rng, made = job.generator(PILOT), job.source_part(truths)
    for hold, own in zip(each, values, strict=True):
        hold.plan(
            lambda rows: simulate(job.source, made[rows % len(made)], len(rows), rng),
            near,
            own,
        )
    size = min(chunk_size(hold.job) for hold in each)
    pieces = list(chunks_of(size, n, truths, *values))
    parts = run_all(task, _Holds(list(each)), _fit_chunk, pieces, executor)
    names, data = job.view(job.fitted).names, SimulatedData(job, truths, n, size)
    return [_joined(names, own, data) for own in zip(*parts, strict=True)]


def observed_fits(
    model: Any,
    near: ArrayLike,
    hold: Mapping[str, Any],
    *,
    n: int,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
    follow: Follow = (),
    data: Mapping[str, Any] | None = None,
) -> Fits:
    """`n` fits of the model's own data, from the parameters `near`, with the values in `hold`.

    `data` may hold `n` other data sets instead.
    """
    followed = followed_by(model, follow)
    job = Job(model, model, "mle", "wald", DEFAULT_LEVEL, start, None, potentials, followed, 0)
    own, values = hold_of(job, hold, n)
    fitted = own.job.fitted
    data = data or {
        rv.name: np.repeat(np.asarray(fitted.data[value])[None], n, axis=0)
        for rv, value in fitted.graphs.observed.items()
    }
    near = _table(job, near, n)
    own.plan(lambda rows: {name: stack[rows] for name, stack in data.items()}, near, values)
    with np.errstate(all="ignore"):
        found = fit_held(own, own.job.on(data), near, values)
    return _joined(job.view(fitted).names, [found], data)


def _table(job: Job, values: ArrayLike, n: int) -> Array:
    table, width = np.atleast_2d(numbers("truths", values)), len(job.fitted.parameters.names)
    if job.fitted.is_marginal and table.shape[1] == len(job.source.parameters.names):
        table = table[:, _places(job)]
    if table.shape not in ((1, width), (n, width)):
        raise InputError(f"truths must have 1 or {n} rows of {width}, not the shape {table.shape}")
    return table


def _places(job: Job) -> Mask:
    """Of the model's variables, the elements that are fitted and not integrated out."""
    return np.isin(job.source.parameters.names, job.fitted.parameters.names)


def _with_source(job: Job, near: Array, n: int) -> Array:
    """Rows of truths as a study has them: for the source, and then for the fit."""
    made = np.full((len(near), len(places := _places(job))), np.nan)
    made[:, places] = near
    made = with_new_effects(job.source, made, n, job.generator(TRUTHS))
    return np.hstack([made, np.broadcast_to(near, (len(made), near.shape[1]))])


def _fit_chunk(
    holds: _Holds, number: int, count: int, truths: Array, *values: Array
) -> list[Optima]:
    job, found = holds.each[0].job, []
    observed = simulate(job.source, job.source_part(truths), count, job.generator(CHUNK, number))
    near = job.fitted_part(truths)
    for hold, own in zip(holds.each, values, strict=True):
        first, copies = distinct([*observed.values(), own.view(np.int64)])
        density = hold.job.on({name: stack[first] for name, stack in observed.items()})
        with np.errstate(all="ignore"):
            optima = fit_held(hold, density, near[first % len(near)], own[first])
        found.append(Optima._make(array[copies] for array in optima))
    return found


def _joined(names: list[str], parts: Sequence[Optima], data: Mapping[str, Any]) -> Fits:
    cost, estimates, unfixed = map(np.concatenate, zip(*parts, strict=True))
    return Fits(names, cost, estimates, unfixed, data)
