"""A study's truth as a vector."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.results import Array, flat_names
from bothways.validate.arrays import numbers


def truth_vector(truth: Mapping[str, Any], names: list[str]) -> Array:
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
        raise InputError(f"truth has no value for {', '.join(lacking)}")
    return np.array([known[name] for name in names])
