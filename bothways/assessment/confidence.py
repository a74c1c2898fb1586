"""`bw.confidence_interval`: one quantity's interval, from large-sample theory or by simulation."""

import warnings
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from bothways.assessment.bootstrap import calibrated_interval, percentile_interval
from bothways.assessment.fitted import Fitted
from bothways.assessment.neyman import neyman_interval
from bothways.assessment.target import Target
from bothways.errors import InputError
from bothways.inference import Assignment, model_and
from bothways.results import DEFAULT_LEVEL, Array
from bothways.results.confidence import METHODS, ConfidenceInterval
from bothways.results.levels import checked_level
from bothways.validate.arrays import random_generator

SIMULATED = {
    "neyman": neyman_interval,
    "bootstrap": calibrated_interval,
    "percentile": percentile_interval,
}


def confidence_interval(
    model: Any = None,
    name: str | None = None,
    *,
    level: float = DEFAULT_LEVEL,
    method: str = "profile",
    seed: int | None = None,
    executor: Executor | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
) -> ConfidenceInterval:
    """A confidence interval for one parameter, element or Deterministic.

    "profile" and "wald" hold for large samples. "neyman" simulates the experiment at many true
    values, with Feldman and Cousins's ordering and the other parameters profiled. It is for small
    samples, few counts and bounds. "bootstrap" simulates it at the best fit alone, to set how far
    the profile may rise, and "percentile" gives the central range of those simulated estimates.

    Returns the pair (low, high), which also has the ends' Monte Carlo `error`, the count of
    `failed` fits, `notes`, and for "neyman" the `belt`.

    >>> low, high = bw.confidence_interval(model, "slope", level=0.9, method="neyman", seed=1)
    """
    model, name = model_and(model, name)
    level = checked_level(level)
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, but it is {method!r}")
    if not isinstance(name, str):
        raise InputError(f"name must be that of a parameter or Deterministic, but it is {name!r}")
    fitted = Fitted(model, random_generator(seed), executor, start, potentials)
    owner = fitted.estimate.owner_of(name)
    row = owner.index(name)
    if np.isnan(owner.value[row]):
        raise InputError(f"the data do not fix {name}, so it has no estimate and no interval")
    if method in SIMULATED and owner.sd[row] != 0:
        ends, fields = SIMULATED[method](Target(fitted, owner.names[row]), level)
    else:
        ends, fields = _large_sample(owner, row, level, method)
    if np.isnan(ends).any():
        raise InputError(
            f"an end for {name} was not found, since the refits near it did not settle"
        )
    if failed := fields.get("failed"):
        failure = (
            f"Of {fields['n']:,} data sets, {failed:,} gave no fit. Each counts for the value "
            "that it tests, which can only widen the interval."
        )
        warnings.warn(failure, RuntimeWarning, stacklevel=2)
        fields["notes"] += (failure,)
    described = {"name": owner.shown_names[row], "estimate": float(owner.value[row])}
    return ConfidenceInterval(ends, level=level, method=method, **described, **fields)


def _large_sample(owner: Any, row: int, level: float, method: str) -> tuple[Array, dict[str, Any]]:
    name = owner.names[row]
    if method != "wald":
        low, high = ends = owner[name].interval(level)
        wraps = "The interval runs through infinity: its pair (low, high) has low > high."
        return ends, {"notes": (*owner.notes, *[wraps] * bool(low > high))}
    if np.isnan(owner.sd[row]):
        raise InputError(
            f"the estimate of {name} is on a bound, so it has no sd and no Wald interval: use "
            'method="neyman" or "profile"'
        )
    return owner.wald_interval(level)[row], {"notes": owner.notes}
