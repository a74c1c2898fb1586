"""Substituting into graphs, in double precision whatever PyTensor's `floatX` is."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.scalar import Cast
from pytensor.tensor.elemwise import Elemwise

from bothways.inference.compile.snapshot import Variable, is_users

SINGLE, DOUBLE = "float32", "float64"


def double_precision() -> Any:
    """A context in which gradients and rewrites make doubles."""
    return pytensor.config.change_flags(floatX=DOUBLE)


def is_single(variable: Variable) -> bool:
    return getattr(variable.type, "dtype", None) == SINGLE


def wide_input(variable: Variable) -> Variable:
    """A new input to stand for the variable."""
    return variable.type.clone(dtype=DOUBLE)() if is_single(variable) else variable.type()


def substituted(
    outputs: Sequence[Variable], replacements: Mapping[Variable, Variable]
) -> list[Variable]:
    """The graph with variables replaced. What is not downstream of one is not copied."""
    new = dict(replacements)
    for node in toposort(outputs, blockers=replacements):
        if any(variable in new for variable in node.inputs):
            twin = node.clone_with_new_inputs([new.get(v, v) for v in node.inputs], strict=False)
            for old, output in zip(node.outputs, twin.outputs, strict=True):
                new.setdefault(old, output)
    return [new.get(output, output) for output in outputs]


def widened(
    outputs: Sequence[Variable], replacements: Mapping[Variable, Variable]
) -> list[Variable]:
    """As `substituted`, with every single-precision step redone in double."""
    new = {root: _wide(root) for root in graph_inputs(outputs, blockers=replacements)}
    new |= replacements
    with double_precision():
        for node in toposort(outputs, blockers=replacements):
            results = _redone(node, [new[variable] for variable in node.inputs])
            for old, result in zip(node.outputs, results, strict=True):
                new.setdefault(old, _wide(result))
    return [new[output] for output in outputs]


def _wide(variable: Variable) -> Variable:
    return variable.astype(DOUBLE) if is_single(variable) else variable


def _redone(node: Any, inputs: list[Variable]) -> Sequence[Variable]:
    op = node.op
    if not any(map(is_single, [*node.inputs, *node.outputs])):
        return list(node.clone_with_new_inputs(inputs, strict=False).outputs)
    if isinstance(op, OpFromGraph):
        inner = op.fgraph.unfreeze()
        return widened(inner.outputs, dict(zip(inner.inputs, inputs, strict=True)))
    if isinstance(op, HasInnerGraph) or is_users(op):
        # These fix their own types.
        pairs = zip(node.inputs, inputs, strict=True)
        inputs = [new.astype(SINGLE) if is_single(old) else new for old, new in pairs]
    elif isinstance(op, Elemwise) and isinstance(op.scalar_op, Cast) and is_single(node.out):
        return [pt.cast(inputs[0], DOUBLE)]
    elif getattr(op, "dtype", None) == SINGLE:
        op = copy(op)
        op.dtype = DOUBLE
    return list(op.make_node(*inputs).outputs)
