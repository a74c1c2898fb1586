"""Studies of Student's interval, and of the χ² one for the noise, in a linear model."""

import math

import numpy as np

from bothways.errors import InputError
from bothways.inference import ExactTheory, linear_model_of, locate
from bothways.results import Array
from bothways.studies.chunks import PILOT
from bothways.studies.job import Job
from bothways.studies.outcomes import Outcomes
from bothways.studies.source import simulate

# A level stands for a root deviance, and past this one it is too close to 1 to hold it.
MOST_ROOT_DEVIANCE = 7.0
NUMBERS_AT_ONCE = 1_000_000


def aim_at_student(job: Job, truths: Array) -> None:
    theory = _theory_of(job, truths)
    job.exact = theory, job.level
    job.intervals, job.level = "profile", _profile_level(theory, job.level)


def _theory_of(job: Job, truths: Array) -> ExactTheory:
    """The rank of the design is the same in every experiment, so one more of them shows it."""
    model = optimum = None
    if not job.is_discrete:
        observed = simulate(job.source, job.source_part(truths[:1]), 1, job.generator(PILOT))
        optimum = locate(job.on(observed).single(0), job.start, job.fixed)
        model = linear_model_of(job.fitted, optimum.fixed)
    if model is None or optimum is None:
        raise InputError(
            'intervals="exact" needs Gaussian observations whose means are linear in the '
            'coefficients, with one unknown scale at most: use "profile"'
        )
    theory = ExactTheory(model, model.freedom(optimum.movable))
    if theory.dof < 1 and not theory.noise_is_known:
        raise InputError(
            "the model has a coefficient for every observation, and none for the noise"
        )
    return theory


def _profile_level(theory: ExactTheory, level: float) -> float:
    """The level at which the profile interval of a linear quantity is Student's at `level`."""
    if (root := theory.root_deviance(level)) > MOST_ROOT_DEVIANCE:
        raise InputError(
            f"with {theory.dof} residual degrees of freedom, Student's interval at this level "
            "reaches too far to be studied: lower the level"
        )
    return math.erf(root / math.sqrt(2))


def put_noise_intervals(job: Job, outcomes: Outcomes) -> None:
    """In place of the profile intervals of the noise and its functions."""
    if job.exact is None:
        return
    theory, level = job.exact
    model, density, view = theory.model, job.fitted, job.view(job.fitted)
    if model.noise is None:
        return
    columns = np.flatnonzero(model.kinds(view.variables)[1])
    fitted = np.flatnonzero(np.isfinite(outcomes.estimates[:, columns]).all(axis=1))
    width, size = len(density.parameters.names), density.observations + len(view.names)
    step = max(NUMBERS_AT_ONCE // size, 1)
    for first in range(0, len(fitted), step):
        rows = fitted[first : first + step]
        points = density.coordinates(outcomes.estimates[rows, :width])
        points = np.where(np.isfinite(points), points, density.start)
        ends = model.noise.intervals(view, points, model.count, theory.dof, level)
        outcomes.intervals[rows[:, None], columns] = ends[:, columns]
