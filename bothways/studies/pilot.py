"""A few extra experiments, searched thoroughly, which show how the rest may be fitted."""

from collections.abc import Callable

import numpy as np

from bothways.inference import (
    MIRRORED,
    SAFE_LEAD,
    Density,
    Mask,
    Optimum,
    Rows,
    begin,
    estimate_of,
    minimise,
    pilots_for,
    survey,
)
from bothways.results import Array
from bothways.studies.chunks import PILOT
from bothways.studies.discrete import can_fit_together
from bothways.studies.fits import locate_alone
from bothways.studies.job import Job
from bothways.studies.source import simulate

PILOTS_FROM_THE_PRIOR, MOST_PILOTS = 3, 8

# For some of a study's rows: their data sets, their starts, and the coordinates to hold. A start
# may be on a bound, unless the second argument asks for it to be inside.
type Trials = Callable[[Rows, bool], tuple[Density, Array, Mask]]


def take_pilot(job: Job, truths: Array) -> None:
    rng = job.generator(PILOT)
    if job.is_discrete:
        job.together = all(
            can_fit_together(
                job, simulate(job.source, job.source_part(one), 1, rng), job.fitted_part(one)
            )
            for one in truths[:PILOTS_FROM_THE_PRIOR, None]
        )
        return

    def trials(rows: Rows, inside: bool) -> tuple[Density, Array, Mask]:
        density = job.on(simulate(job.source, job.source_part(truths[rows]), len(rows), rng))
        return density, *job.starts(density, job.fitted_part(truths[rows]), inside)

    plan_fits(job, trials, job.fitted_part(truths) if job.fitted.is_marginal else truths)


def plan_fits(job: Job, trials: Trials, settings: Array) -> None:
    """Give the job a survey, or else a template, if either will do.

    `settings` holds what differs between the study's rows, such as their truths.
    """
    alike = bool((settings == settings[0]).all())
    if job.target != "posterior":
        order = np.lexsort(settings.T[::-1])
        rows = order[np.linspace(0, len(order) - 1, pilots_for(job.fitted)).astype(int)]
        with np.errstate(all="ignore"):
            found = survey(*trials(rows, False), alike)
        if found is not None:
            job.survey = found if found.enough else None
            return
    _find_template(job, trials, len(settings), 1 if alike else PILOTS_FROM_THE_PRIOR)


def _find_template(job: Job, trials: Trials, count: int, wanted: int) -> None:
    """Make the search of `bw.mle`, to see if the rest may simply start at their truths."""
    found = []
    for attempt in range(MOST_PILOTS):
        density, (start,), held = trials(np.array([attempt % count]), True)
        optimum = locate_alone(job, density, 0, start, held, pilot=True)
        if optimum is None and not attempt:
            job.require_fittable()
        if optimum is None or optimum.ridges.escapes or not optimum.state.converged[0]:
            continue
        template = optimum.state
        if optimum.density.graphs is not density.graphs:
            # The search changed coordinates, perhaps only for a wall that is far from the peak.
            template = minimise(
                density, begin(density, start[None], free=~held), density.logarithmic
            )
        if not (_is_typical(optimum) and template.regular[0]):
            return
        found.append((template, optimum.found.quadratic))
        if len(found) == wanted:
            job.template, job.gaussian = found[0][0], all(quadratic for _, quadratic in found)
            return


def why_no_estimate(job: Job, truths: Array) -> str:
    """What `bw.mle` says of one more experiment. If it refuses that, so does the study."""
    density = job.on(simulate(job.source, job.source_part(truths[:1]), 1, job.generator(PILOT)))
    return " ".join(estimate_of("mle", density.single(0), job.start, job.fixed).notes)


def _is_typical(optimum: Optimum) -> bool:
    others = optimum.found.local_optima
    lead = np.inf if others is None else others.cost - optimum.state.cost
    contested = np.any((lead > MIRRORED) & (lead < SAFE_LEAD))
    return not (contested or optimum.ridges.pinned.any() or optimum.nonsmooth)
