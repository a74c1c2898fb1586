"""The truth at which a theory is asked for."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.results.levels import Array
from bothways.results.names import flat_names
from bothways.results.rounding import listed
from bothways.validate.arrays import numbers

type Bounds = tuple[float, float]

EVERYWHERE: Bounds = (-np.inf, np.inf)
NOT_NEGATIVE: Bounds = (0.0, np.inf)
POSITIVE: Bounds = (sys.float_info.min, np.inf)


def truth_vector(
    truth: Mapping[str, Any], names: list[str], support: Mapping[str, Bounds]
) -> Array:
    """`truth` may give a whole variable, `alpha`, or its elements, `alpha[0]`."""
    if not isinstance(truth, Mapping):
        raise InputError(f'truth must map names to values, or be "prior", but it is {truth!r}')
    known: dict[str, float] = {}
    for variable, given in truth.items():
        values = numbers(f"truth[{variable!r}]", given)
        known |= dict(zip(flat_names(variable, values.shape), values.flat, strict=True))
        if not values.ndim:
            known |= {name: float(values) for name in names if name.startswith(f"{variable}[")}
    if lacking := [name for name in names if name not in known]:
        raise InputError(f"truth has no value for {listed(lacking)}")
    for name, (low, high) in support.items():
        if name in known and not low <= known[name] <= high:
            raise InputError(f"truth[{name!r}] {_rule(low, high)}, but it is {known[name]:.10g}")
    return np.array([known[name] for name in names])


def _rule(low: float, high: float) -> str:
    words = {POSITIVE: "must be positive", NOT_NEGATIVE: "must not be negative"}
    start = "above 0" if low == POSITIVE[0] else f"at least {low:.10g}"
    return words.get((low, high), f"must be {start} and at most {high:.10g}")
