"""A profile beside a slice, and a fit to events that is quick enough for a slider."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic.quadratic_density import NAMES, Events, EventSolution
from bothways.errors import InputError
from bothways.results import Array, Posterior, Profile, Solution
from bothways.solvers.scalar import minima
from bothways.validate.angular import events

REACH = math.erf(3 / math.sqrt(2))
POINTS, TRIALS = 61, 17
UNSEEN = 1e-2  # the spread of a search's last trials; its best is some 50 times nearer than that


def profile_and_slice(solution: Solution, name: str) -> tuple[Profile, Profile]:
    """Δ(−2 ln L) up to 9, with the other parameter refitted, and with it held at its MLE.

    It is coarser than `mle.profile`, and quick enough for a slider.
    """
    mle, log_likelihood = solution.mle, solution.log_likelihood
    if log_likelihood is None or len(mle.names) != 2 or not np.isfinite(mle.interval(REACH)).all():
        raise InputError("solution must have two parameters, each with a closed interval")
    own = mle.index(name)
    low, high = mle.interval(REACH)[own]
    half = np.linspace(0, 1, POINTS // 2 + 1)
    values = np.unique(mle.value[own] + np.outer([low, high] - mle.value[own], half))

    def deviance(other: Array) -> Array:
        pairs = np.stack(np.broadcast_arrays(values, other), axis=-1)[..., [own, 1 - own]]
        drop = log_likelihood(mle.value[None]) - log_likelihood(pairs.reshape(-1, 2))
        return np.asarray(2 * drop.reshape(pairs.shape[:-1]))

    # Below the cut, the refitted value stays inside the other parameter's own interval.
    first, last = mle.interval(REACH)[1 - own]
    trials = np.linspace(first, last, TRIALS)
    held = deviance(mle.value[1 - own])
    refitted = np.minimum(minima(deviance, trials, UNSEEN), held)
    return Profile(name, "mle", values, refitted), Profile(name, "mle", values, held)


def fit_events(x: ArrayLike) -> EventSolution:
    """`quadratic_density` without its posterior, whose quadrature takes most of its time."""
    sample = Events(events(x))
    unknown = np.full((2, 2), np.nan)
    skipped = Posterior(names=NAMES, value=unknown[0], cov=unknown, notes=("Not computed.",))
    return EventSolution(
        mle=sample.mle(),
        map=skipped,
        posterior=skipped,
        log_likelihood=sample.log_likelihood,
        n=len(sample.x),
        prior="none",
        method="not computed",
        x=sample.x,
    )
