"""Arrays that are functions of the coordinates, with their derivatives, for many points at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError
from pytensor.graph.replace import graph_replace
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors

from bothways.inference.compile.evaluator import Evaluator
from bothways.inference.compile.fractions import as_fractions
from bothways.inference.compile.precision import double_precision, substituted
from bothways.inference.compile.structure import COMPILING, Variable, in_order
from bothways.results import Array

type Shapes = Sequence[tuple[int, ...]]

# For central differences along a tangent, which is about one standard deviation long.
STEP = 1e-4


def as_tensor(variable: Variable) -> Variable:
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def like(tensor: Variable, rv: Variable) -> Variable:
    """`tensor` with named dimensions, if `rv` comes from `pymc.dims`."""
    if not hasattr(rv.type, "dims") or hasattr(tensor.type, "dims"):
        return tensor
    from pytensor.xtensor import as_xtensor

    return as_xtensor(tensor, dims=rv.type.dims)


def lowered(outputs: Sequence[Variable]) -> list[Variable]:
    """The same graph in plain tensors, if it has the named dimensions of `pymc.dims`."""
    if any(hasattr(variable.type, "dims") for variable in ancestors(outputs)):
        return list(
            rewrite_graph(list(outputs), include=["lower_xtensor", "canonicalize"], clone=True)
        )
    return list(outputs)


class Mapped:
    def __init__(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        self.inputs = list(inputs)
        self.is_identity = list(outputs) == self.inputs
        self.outputs = lowered(outputs)
        self.values = Evaluator(self.outputs)
        self.tangents = [variable.type() for variable in self.inputs]
        self.cotangents = [variable.astype("float64").type() for variable in self.outputs]

    def __getstate__(self) -> Any:
        return in_order(self.outputs), self.inputs, self.outputs

    def __setstate__(self, state: Any) -> None:
        Mapped.__init__(self, *state[1:])

    @cached_property
    def pushed(self) -> Evaluator:
        """The change of the outputs along `tangents`; NaN for whole numbers."""
        with COMPILING, double_precision():
            return Evaluator([self._push(output) for output in self.outputs])

    @cached_property
    def pulled(self) -> Evaluator:
        """The gradient of Σ cotangents·outputs."""
        with COMPILING, double_precision():
            return Evaluator(_weighted_gradient(self.outputs, self.cotangents, self.inputs))

    @cached_property
    def fractions(self) -> "Mapped | None":
        """The outputs' numerators and then their denominators, if any of them is a quotient."""
        with COMPILING, double_precision():
            both = as_fractions(self.inputs, self.outputs)
            return Mapped(self.inputs, both) if both else None

    def _push(self, output: Variable) -> Variable:
        if not output.dtype.startswith("float"):
            return pt.full_like(output, np.nan, dtype="float64")
        try:
            # The gradient is linear in the weight, and its derivative by the weight is the change.
            weight = output.astype("float64").type()
            pulled = _weighted_gradient([output], [weight], self.inputs)
            (pushed,) = _weighted_gradient(pulled, self.tangents, [weight])
            return graph_replace(pushed, {weight: pt.zeros_like(output, "float64")}, strict=False)
        except (NotImplementedError, NullTypeGradError):
            # Such as a product has no second derivative in PyTensor, and a user's Op may have none.
            ahead, behind = (self._shifted(output, step) for step in (STEP, -STEP))
            return (ahead - behind) / (2 * STEP)

    def _shifted(self, output: Variable, step: float) -> Variable:
        pairs = zip(self.inputs, self.tangents, strict=True)
        return substituted([output], {v: v + step * tangent for v, tangent in pairs})[0]


def _weighted_gradient(
    outputs: Sequence[Variable], weights: Sequence[Variable], inputs: Sequence[Variable]
) -> list[Variable]:
    # PyTensor's own pullback and pushforward lose terms when one output feeds another.
    total = pt.add(*((w * output).sum() for w, output in zip(weights, outputs, strict=True)), 0.0)
    return list(pt.grad(total, list(inputs), disconnected_inputs="ignore"))


def split(variables: Sequence[Variable], shapes: Shapes, flat: Array) -> dict[Variable, Array]:
    """Cut the last axis of `flat` into the variables."""
    parts, start = {}, 0
    for variable, shape in zip(variables, shapes, strict=True):
        end = start + int(np.prod(shape))
        parts[variable] = flat[..., start:end].reshape((*flat.shape[:-1], *shape))
        start = end
    return parts


def join(arrays: Sequence[Any], shapes: Shapes, count: int) -> Array:
    """The inverse of `split`, for `count` points; an array without that axis is repeated."""
    columns = [
        np.broadcast_to(array, (count, *shape)).reshape(count, int(np.prod(shape)))
        for array, shape in zip(arrays, shapes, strict=True)
    ]
    return np.concatenate([np.empty((count, 0)), *columns], axis=1, dtype=float)
