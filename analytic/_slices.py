"""Profiles and slices of a likelihood of two parameters, traced with no optimiser."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic import _quadratic_surface as surface
from bothways.analytic._quadratic_fit import NAMES, Events, maximum_likelihood
from bothways.analytic.quadratic_density import EventSolution
from bothways.errors import InputError
from bothways.results import Array, Posterior, Profile, Solution
from bothways.validate.angular import events

REACH = math.erf(3 / math.sqrt(2))
POINTS, TRIALS, ROUNDS = 61, 13, 5


def profile_and_slice(solution: Solution, name: str) -> tuple[Profile, Profile]:
    """Δ(−2 ln L) up to 9, with the other parameter refitted, and with it held at its MLE.

    The likelihood must have a single peak along the other parameter.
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
    ends = mle.interval(REACH)[1 - own]
    best, reach = np.full(len(values), ends.mean()), np.ptp(ends) / 2
    for _ in range(ROUNDS):
        trials = best + reach * np.linspace(-1, 1, TRIALS)[:, None]
        heights = deviance(trials)
        best, reach = trials[heights.argmin(axis=0), range(len(values))], 2 * reach / (TRIALS - 1)
    held = deviance(mle.value[1 - own])
    refitted = np.minimum(heights.min(axis=0), held)
    return Profile(name, "mle", values, refitted), Profile(name, "mle", values, held)


def fit_events(x: ArrayLike) -> EventSolution:
    """`quadratic_density` without its posterior, whose quadrature takes most of its time."""
    values = events(x)
    mle = maximum_likelihood(Events(np.array([values, values**2])))
    unknown = np.full((2, 2), np.nan)
    skipped = Posterior(names=NAMES, value=unknown[0], cov=unknown, notes=("Not computed.",))
    return EventSolution(
        mle=mle,
        map=skipped,
        posterior=skipped,
        log_likelihood=surface.log_likelihood(values),
        n=len(values),
        prior="none",
        method="not computed",
        x=values,
    )
