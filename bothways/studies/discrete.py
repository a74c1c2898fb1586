"""Experiments on a model with discrete parameters: each is fitted at every one of their values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference import (
    MIRRORED,
    GridFits,
    Quantities,
    at_an_end,
    at_values,
    fit_grid,
    fit_grids,
    follows_data,
    walk,
)
from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.studies.job import Job
from bothways.studies.outcomes import Outcomes
from bothways.studies.posteriors import CHAINS, DRAWS, record_draws


def can_fit_together(job: Job, observed: Mapping[str, Any], truths: Array) -> bool:
    """Whether, in one experiment, a start at the truth finds all that the whole search does."""
    density = job.on(observed).single(0)
    try:
        searched = fit_grid(density, job.start, job.fixed)
    except InputError:
        job.require_fittable()
        return False
    if searched.contested or follows_data(density) or job.target == "posterior":
        return False
    return bool(np.allclose(_together(job, observed, truths).costs, searched.costs, 0, MIRRORED))


def estimate_all(
    job: Job, observed: Mapping[str, Any], truths: Array, rng: np.random.Generator
) -> Outcomes:
    density = job.on(observed)
    outcomes = Outcomes.empty(density.count, len(job.view(job.fitted).names))
    if job.together:
        _record(job, outcomes, slice(None), _together(job, observed, truths))
        return outcomes
    for row in range(density.count):
        if job.stop.is_set():
            break
        try:
            found = fit_grid(density.single(row), job.start, job.fixed)
        except InputError:
            continue  # the data are impossible under the model
        if job.target == "posterior":
            _record_posterior(job, outcomes, row, found, rng)
        else:
            _record(job, outcomes, slice(row, row + 1), found)
    return outcomes


def _together(job: Job, observed: Mapping[str, Any], truths: Array) -> GridFits:
    density = job.on(observed)
    at_truth, values = at_values(density, np.broadcast_to(truths, (density.count, truths.shape[1])))
    return fit_grids(density, job.grid, *job.starts(at_truth, values))


def _record(job: Job, outcomes: Outcomes, rows: slice, found: GridFits) -> None:
    quantities = Quantities(found, job.view(job.fitted).variables)
    values, z = np.where(quantities.unfixed, np.nan, quantities.value), normal_quantile(job.level)
    ends = values[..., None] + z * quantities.sd[..., None] * np.array([-1, 1])
    if job.intervals == "profile":
        ends = quantities.intervals(z, np.arange(values.shape[1]))
    outcomes.estimates[rows], outcomes.errors[rows] = values, quantities.sd
    outcomes.intervals[rows] = np.where(np.isnan(values)[..., None], np.nan, ends)
    outcomes.bounded[rows] = quantities.bounded.any(axis=1) | at_an_end(found).any(axis=1)


def _record_posterior(
    job: Job, outcomes: Outcomes, row: int, found: GridFits, rng: np.random.Generator
) -> None:
    try:
        drawn = walk(found, rng, DRAWS, CHAINS)
    except InputError as error:
        outcomes.refusals[row] = str(error)
        return
    rows = drawn.rows.ravel()
    values = job.view(found.density)(drawn.points.reshape(len(rows), found.density.size), rows)
    record_draws(job, outcomes, row, values)
