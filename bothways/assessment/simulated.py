"""The likelihood-ratio statistics of data sets drawn under a null hypothesis."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from bothways.inference import (
    DiscreteFit,
    GridFits,
    LikelihoodRatio,
    Quantities,
    at_values,
    elements_of,
    fit_grid,
    fit_grids,
    least_deviances,
)
from bothways.progress import progress
from bothways.results import DEFAULT_LEVEL, Array
from bothways.results.names import variable_of
from bothways.studies.job import Job
from bothways.studies.refits import simulated_fits
from bothways.studies.repeat import make_job
from bothways.studies.source import simulate

TASK = "Simulating under the null"
# Numbers held at once, over all the discrete values of a batch of data sets.
NUMBERS_AT_ONCE = 2e6
# A held Deterministic may miss its value by this share of the spread of its free estimates.
MISSED = 0.01


def simulated_statistics(
    model: Any,
    ratio: LikelihoodRatio,
    n: int,
    seed: int,
    potentials: Mapping[str, str] | None,
    executor: Executor | None,
) -> Array:
    """At the null's best fit. NaN marks a failed fit."""
    if isinstance(ratio.full, DiscreteFit):
        return _over_grids(model, ratio, n, seed, potentials)
    options: dict[str, Any] = {"executor": executor, "potentials": potentials, "task": TASK}
    derived = _derived_in(ratio)
    follow = dict.fromkeys(map(variable_of, derived))
    free, held = simulated_fits(
        model, ratio.null_point, ({}, ratio.null), n=n, seed=seed, follow=[*follow], **options
    )
    statistics = np.maximum(2 * (held.cost - free.cost), 0)
    if derived and (observed := ratio.full.derived) is not None:
        elements, values = elements_of(observed, derived)
        columns = [held.names.index(observed.names[i]) for i in elements]
        gaps, misses = (np.abs(own.estimates[:, columns] - values) for own in (free, held))
        # A fit that never reached the null would make the statistic too small.
        statistics[(misses > MISSED * np.nanquantile(gaps, 0.9, axis=0)).any(axis=1)] = np.nan
    return statistics


def _derived_in(ratio: LikelihoodRatio) -> dict[str, Any]:
    full = ratio.full
    return {name: value for name, value in ratio.null.items() if full.owner_of(name) is not full}


def _over_grids(
    model: Any, ratio: LikelihoodRatio, n: int, seed: int, potentials: Mapping[str, str] | None
) -> Array:
    full, truth = ratio.full, ratio.null_point[None]
    assert isinstance(full, DiscreteFit)
    derived = _derived_in(ratio)
    own = {name: value for name, value in ratio.null.items() if name not in derived}
    free, held = (
        make_job(model, None, "mle", "wald", DEFAULT_LEVEL, None, fixed, potentials, (), seed, True)
        for fixed in (None, own)
    )
    each = len(free.grid.values) * (free.fitted.observations + 8 * free.fitted.size**2)
    # With rival optima, a start at the truth would miss some, and each data set needs a search.
    searched = full.quantities.found.contested
    size, rng, found = 1 if searched else max(int(NUMBERS_AT_ONCE / each), 1), free.generator(), []

    def fits(job: Job, data: Mapping[str, Any]) -> GridFits:
        density = job.on(data)
        if searched:
            return fit_grid(density.single(0), None, job.fixed)
        starts = job.starts(*at_values(density, np.repeat(truth, density.count, axis=0)))
        return fit_grids(density, job.grid, *starts)

    with progress(TASK, n) as advance, np.errstate(invalid="ignore"):  # ∞ − ∞ is a failed fit
        for first in range(0, n, size):
            data = simulate(free.source, truth, min(size, n - first), rng)
            best = fits(free, data)
            kept = fits(held, data) if own else best
            found.append(2 * (kept.costs.min(axis=1) - best.costs.min(axis=1)))
            if derived and full.derived is not None:
                quantities = Quantities(kept, kept.density.graphs.parts.deterministics)
                found[-1] += least_deviances(quantities, *elements_of(full.derived, derived))
            advance(len(found[-1]))
    return np.maximum(np.concatenate(found), 0)
