"""Guards put into a graph before it is compiled."""

from collections.abc import Callable, Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph.traversal import toposort
from pytensor.raise_op import Assert
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
)

from bothways.inference.compile.structure import Variable

type Change = Callable[[Any, list[Variable], list[bool]], list[Variable]]


def with_indices_checked(
    outputs: Sequence[Variable], parameters: Sequence[Variable]
) -> list[Variable]:
    """An index that moves with the parameters fails when out of range, reading no stray memory."""
    return _changed(outputs, parameters, _check_indices)


def with_gradient_guarded(term: Variable, parameters: Sequence[Variable]) -> Variable:
    """The same value, with 0·∞ taken for 0 in its gradient, as 1 / (1 + k/x) needs at x = 0."""
    return _changed([term], parameters, _guard_operands)[0]


class _NoNaN(ViewOp):  # type: ignore[misc]
    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        return [pt.switch(pt.isnan(cotangent), 0.0, cotangent) for cotangent in cotangents]


def _guard_operands(node: Any, inputs: list[Variable], moves: list[bool]) -> list[Variable]:
    if not isinstance(node.op, Elemwise):
        return inputs
    # Broadcast first, or one element's NaN would be summed with the others before the guard.
    return [
        _NoNaN()(pt.second(node.outputs[0], v)) if moving and v.dtype.startswith("float") else v
        for v, moving in zip(inputs, moves, strict=True)
    ]


def _check_indices(node: Any, inputs: list[Variable], moves: list[bool]) -> list[Variable]:
    if not isinstance(node.op, Subtensor | AdvancedSubtensor | IncSubtensor | AdvancedIncSubtensor):
        return inputs
    first = 2 if isinstance(node.op, IncSubtensor | AdvancedIncSubtensor) else 1
    checked, axis = list(inputs), 0
    for entry in node.op.idx_list:
        index = None if isinstance(entry, slice) else inputs[first + entry]
        if index is not None and index.dtype == "bool":
            axis += index.ndim
            continue
        if index is not None and moves[first + entry]:
            whole, size = pt.as_tensor(index), inputs[0].shape[axis]
            inside = pt.all((whole >= -size) & (whole < size))
            checked[first + entry] = Assert("index out of range")(index, inside)
        axis += 1
    return checked


def _changed(
    outputs: Sequence[Variable], parameters: Sequence[Variable], change: Change
) -> list[Variable]:
    """The graph with `change` made to the inputs of each node that moves with the parameters."""
    moving = set(parameters)
    new: dict[Variable, Variable] = {}
    for node in toposort(outputs):
        inputs = [new.get(variable, variable) for variable in node.inputs]
        moves = [variable in moving for variable in node.inputs]
        if any(moves) and not isinstance(node.op, Shape | Shape_i):
            moving.update(node.outputs)
            inputs = change(node, inputs, moves)
        if inputs != list(node.inputs):
            twin = node.clone_with_new_inputs(inputs, strict=False)
            new.update(zip(node.outputs, twin.outputs, strict=True))
    return [new.get(output, output) for output in outputs]
