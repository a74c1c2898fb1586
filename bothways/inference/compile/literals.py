"""Numbers written into a model become inputs, so that models differing in them share a compile."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.traversal import toposort
from pytensor.scalar import Pow
from pytensor.tensor.basic import MakeVector
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.subtensor import AdvancedIncSubtensor, AdvancedSubtensor
from pytensor.tensor.type import TensorType
from pytensor.tensor.variable import TensorConstant

from bothways.inference.compile.snapshot import Variable, private

# PyTensor's rewrites look for these, as in ln(1 + x), so they stay in the code.
SPECIAL = (0, 1, -1, -0.5, np.inf, -np.inf)
# So do the powers that it turns into products and square roots.
FAST_POWERS = (*range(-16, 17), 0.5)
FOLDED = CAReduce, DimShuffle, Elemwise, MakeVector
# To these an array of whole numbers is data. To others it may be a shape, which types depend on.
TAKE_ARRAYS = AdvancedIncSubtensor, AdvancedSubtensor, Blockwise, DimShuffle, Dot, Elemwise


def is_input(root: Variable) -> bool:
    """Arrays of floats are data wherever they stand, and other constants once they are marked."""
    if not isinstance(root, Constant) or getattr(root.tag, "is_input", False):
        return True
    data = root.data
    return isinstance(data, np.ndarray) and data.dtype.kind == "f" and data.size > 1


def with_literals_marked(outputs: Sequence[Variable]) -> list[Variable]:
    """The same graph on private constants, with those that can be inputs marked as such."""
    new: dict[Variable, Variable] = {}

    def current(variable: Variable) -> Variable:
        if variable not in new:
            new[variable] = private(variable)
        return new[variable]

    for node in toposort(outputs):
        inputs = [current(variable) for variable in node.inputs]
        if isinstance(node.op, FOLDED) and all(map(_is_literal, inputs)):
            results = _folded(node, inputs)
        else:
            inputs = [_as_operand(node, i, variable) for i, variable in enumerate(inputs)]
            results = Apply(node.op, inputs, [output.clone() for output in node.outputs]).outputs
        new.update(zip(node.outputs, results, strict=True))
    results = [current(output) for output in outputs]
    return [_marked(v, v.dtype) if _is_literal(v) else v for v in results]


def _is_literal(variable: Variable) -> bool:
    return isinstance(variable, TensorConstant) and not is_input(variable)


def prepared(node: Any, inputs: Sequence[Variable]) -> Any:
    """A copy that its Op can `perform`. Unprepared, the reciprocal of a whole number may be 0."""
    copy = Apply(node.op, inputs, [output.clone() for output in node.outputs])
    node.op.prepare_node(copy, None, None, "py")
    return copy


def _folded(node: Any, inputs: Sequence[Variable]) -> list[Variable]:
    node = prepared(node, inputs)
    cells: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, [variable.data for variable in inputs], cells)
    pairs = zip(node.outputs, cells, strict=True)
    return [private(TensorConstant(output.type, cell[0])) for output, cell in pairs]


def _as_operand(node: Any, position: int, operand: Variable) -> Variable:
    if not _is_literal(operand):
        return operand
    if operand.data.size != 1:
        return _marked(operand, operand.dtype) if isinstance(node.op, TAKE_ARRAYS) else operand
    value = operand.data.item()
    if value in SPECIAL:
        return operand
    if not isinstance(node.op, Elemwise):
        return _marked(operand, operand.dtype) if isinstance(value, float) else operand
    if isinstance(node.op.scalar_op, Pow) and position == 1 and value in FAST_POWERS:
        return operand
    # PyTensor stores 3, 300, 3.5 and 3.1 in four types. The widest of the step serves for all.
    dtypes = {variable.dtype for variable in (*node.inputs, *node.outputs)}
    widest = "float64" if "float64" in dtypes or isinstance(value, float) else "int64"
    keeps_type = node.outputs[0].dtype in (widest, "bool")
    return _marked(operand, widest if keeps_type else operand.dtype)


def _marked(constant: Variable, dtype: str) -> Variable:
    marked = TensorConstant(TensorType(dtype, constant.type.shape), constant.data.astype(dtype))
    marked.tag.is_input = marked.tag.is_private = True
    return marked
