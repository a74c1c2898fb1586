"""Intervals from data sets that are simulated at the best fit: the parametric bootstrap."""

import math
from typing import Any

import numpy as np

from bothways.assessment.target import LARGEST_ROOT, Target
from bothways.errors import InputError
from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent

# With this many data sets in the tail of 1 − level, an end's error is about 0.5% of the width.
IN_THE_TAIL, FEWEST, HIGHEST_LEVEL = 500, 10_000, 0.999
TASK = "Parametric bootstrap"
ON_A_BOUND = (
    'The best fit is on a bound, where the bootstrap does not keep its level: use method="neyman".'
)


def calibrated_interval(target: Target, level: float) -> tuple[Array, dict[str, Any]]:
    """The profile interval, at the Δ(−2 ln L) that `level` of the simulated data sets stay below.

    Near a bound that is small at the best fit and larger elsewhere, so Wilks's value is the least.
    """
    n = _count(level)
    deviance = target.simulated(target.fitted.best, np.full(n, target.estimate), TASK).deviance
    failed = int(np.isnan(deviance).sum())
    roots = _quantile(np.sqrt(np.where(np.isnan(deviance), np.inf, deviance)), level)
    if not roots.max() < LARGEST_ROOT:
        raise InputError(
            f"the bootstrap finds no end to the interval: {failed:,} of {n:,} simulated data sets "
            "gave no fit, and the likelihood ratio of the others may be huge. Lower the level"
        )
    near, ends, far = map(target.profile_interval, np.maximum(roots, normal_quantile(level)))
    return ends, _fields(target, near, far, n, failed)


def percentile_interval(target: Target, level: float) -> tuple[Array, dict[str, Any]]:
    """The central range of the simulated estimates. One that is missing may lie on either side."""
    n = _count(level)
    (fits,) = target.fitted.simulated(target.fitted.best, n=n, follow=target.follow, task=TASK)
    estimates = target.estimates_in(fits)
    missing, share = np.isnan(estimates), (1 + level) / 2
    sides = [
        sign * _quantile(np.where(missing, np.inf, sign * estimates), share) for sign in (-1, 1)
    ]
    near, ends, far = np.transpose(sides)
    return ends, _fields(target, near, far, n, int(missing.sum()))


def _count(level: float) -> int:
    if level > HIGHEST_LEVEL:
        raise InputError(
            f"a bootstrap interval above {percent(HIGHEST_LEVEL)} needs too many simulated data "
            'sets: lower the level, or use method="profile"'
        )
    return max(math.ceil(IN_THE_TAIL / (1 - level)), FEWEST)


def _quantile(values: Array, share: float) -> Array:
    """It, between the values one Monte Carlo error below and above."""
    error = math.sqrt(share * (1 - share) / len(values))
    return np.asarray(np.quantile(values, share + error * np.array([-1, 0, 1]), method="higher"))


def _fields(target: Target, near: Array, far: Array, n: int, failed: int) -> dict[str, Any]:
    error = np.abs(np.subtract(far, near, out=np.zeros(2), where=far != near)) / 2
    notes = (ON_A_BOUND,) * ("at_bound" in target.fitted.estimate.raised)
    return {"error": tuple(error.tolist()), "n": n, "failed": failed, "notes": notes}
