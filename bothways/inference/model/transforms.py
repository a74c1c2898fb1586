"""Coordinates in which every bound of the parameter space lies at the end of one axis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval
from pymc.logprob.transforms import (
    CircularTransform,
    IntervalTransform,
    LogOddsTransform,
    LogTransform,
    SimplexTransform,
)

from bothways.inference.compile.structure import Variable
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
        # The gradient of a concatenation would be taken one row of a batch at a time.
        logs = pt.zeros((*tuple(value.shape)[:-1], value.shape[-1] + 1), dtype=value.dtype)
        logs = logs[..., 1:].inc(pt.cumsum(-pt.softplus(value), axis=-1))
        return pt.exp(logs[..., :-1].inc(-pt.softplus(-value)))

    def log_jac_det(self, value: Variable, *inputs: Variable) -> Variable:
        left = pt.cumsum(-pt.softplus(value), axis=-1)
        return pt.sum(left - pt.softplus(-value), axis=-1)


class NearerEnd(IntervalTransform):  # type: ignore[misc]
    """PyMC's interval, measured from the nearer bound, so that rounding never crosses either."""

    def backward(self, value: Variable, *inputs: Variable) -> Variable:
        low, high, has_low, has_high = self.get_a_and_b(inputs)
        if not (has_low and has_high):
            return super().backward(value, *inputs)
        no_low, no_high = pt.isinf(low), pt.isinf(high)
        both, neither = ~(no_low | no_high), no_low & no_high
        from_low = pt.switch(both, value < 0, no_high)
        # A branch that is not taken gets harmless numbers, or its gradient would be NaN.
        share = pt.sigmoid(pt.switch(from_low, value, -value))
        unlimited = pt.exp(pt.switch(both | neither, 0.0, value))
        gap = pt.switch(both, pt.switch(both, high - low, 1.0) * share, unlimited)
        return pt.switch(neither, value, pt.switch(from_low, low + gap, high - gap))


class Recentred(_Transform):  # type: ignore[misc]
    """A phase or amplitude at the `middle` of the data, which depends on the other parameters.

    A phase has a `sign` of ±1, and is brought back within `turn` if that is given. An amplitude has
    the sign 0, and may have a transform of its own, `inner`. It serves no sampler.
    """

    name = "recentred"

    def __init__(
        self, middle: Variable, sign: float, inner: Any, turn: tuple[float, float] | None = None
    ) -> None:
        self.middle, self.sign, self.inner, self.turn = middle, sign, inner, turn

    def forward(self, value: Variable, *inputs: Variable) -> Variable:
        if self.sign:
            return value + self.sign * self.middle
        return pt.log(value) + self.middle if self.inner else value * pt.exp(self.middle)

    def backward(self, value: Variable, *inputs: Variable) -> Variable:
        if not self.sign:
            return pt.exp(value - self.middle) if self.inner else value * pt.exp(-self.middle)
        phase = value - self.sign * self.middle
        if self.turn is None:
            return phase
        centre = sum(self.turn) / 2 if np.isfinite(self.turn).all() else self.turn[0] + np.pi
        within = phase - 2 * np.pi * pt.round((phase - centre) / (2 * np.pi))
        return pt.clip(within, *self.turn)

    def log_jac_det(self, value: Variable, *inputs: Variable) -> Variable:
        return pt.zeros_like(value)


def axis_aligned(transform: Any) -> Any:
    if type(transform) in (IntervalTransform, Interval):
        return NearerEnd(transform.args_fn)
    return StickBreaking() if type(transform) is SimplexTransform else transform


def is_elementwise(transform: Any) -> bool:
    kinds = IntervalTransform, LogOddsTransform, LogTransform
    return transform is None or isinstance(transform, kinds)


def unwrapped(transforms: Mapping[Variable, Any]) -> dict[str, Any]:
    """One turn for each angle, by name. Its own coordinate would meet the same in every turn."""
    angles = (rv for rv, own in transforms.items() if isinstance(own, CircularTransform))
    return {rv.name: between(np.array(-np.pi), np.array(np.pi)) for rv in angles}


def between(low: Array, high: Array) -> Any:
    """Bounds, possibly infinite. As one array they are data, and need no compiling of their own."""
    limits = pt.constant(np.stack([low, high]))
    return NearerEnd(lambda *inputs: (limits[0], limits[1]))
