"""Coordinates in which every bound of the parameter space lies at the end of one axis."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval
from pymc.logprob.transforms import (
    IntervalTransform,
    LogOddsTransform,
    LogTransform,
    SimplexTransform,
)

from bothways.inference.structure import Variable
from bothways.results import Array

_Transform: Any = SimplexTransform.__base__


class StickBreaking(_Transform):  # type: ignore[misc]
    """Each share is a logistic fraction of what the earlier shares left."""

    name = "stick"
    ndim_supp = 1

    def forward(self, value: Variable, *inputs: Variable) -> Variable:
        later = pt.cumsum(value[..., :0:-1], axis=-1)[..., ::-1]
        return pt.log(value[..., :-1]) - pt.log(later)

    def backward(self, value: Variable, *inputs: Variable) -> Variable:
        zero = pt.zeros_like(value[..., :1])
        left = pt.concatenate([zero, pt.cumsum(-pt.softplus(value), axis=-1)], axis=-1)
        return pt.exp(left + pt.concatenate([-pt.softplus(-value), zero], axis=-1))

    def log_jac_det(self, value: Variable, *inputs: Variable) -> Variable:
        left = pt.cumsum(-pt.softplus(value), axis=-1)
        return pt.sum(left - pt.softplus(-value), axis=-1)


def axis_aligned(transform: Any) -> Any:
    return StickBreaking() if type(transform) is SimplexTransform else transform


def is_elementwise(transform: Any) -> bool:
    kinds = IntervalTransform, LogOddsTransform, LogTransform
    return transform is None or isinstance(transform, kinds)


def between(low: Array, high: Array) -> Any:
    """Bounds, possibly infinite, kept in one array, which is data: other values need no new compilation."""
    limits = pt.constant(np.stack([low, high]))
    return Interval(bounds_fn=lambda *inputs: (limits[0], limits[1]))
