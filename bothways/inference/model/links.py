"""For one node of a graph, which elements of its inputs each element of its output is made from.

Every rule errs on the safe side: an Op that is not known here makes all of its output a nonlinear
function of all of its inputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.scalar as ps
from pytensor.compile.ops import TypeCastingOp
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.basic import Alloc, ExtractDiag, Join, MakeVector, Split
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.extra_ops import CumOp, Repeat
from pytensor.tensor.linalg.solvers.core import SolveBase
from pytensor.tensor.math import Dot, Sum
from pytensor.tensor.shape import Reshape, SpecifyShape
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
)
from scipy import sparse

from bothways.inference.compile.snapshot import Variable
from bothways.inference.model.reference import Step

NONLINEAR = np.inf

# These keep their first input's type, so any array can be sent through them.
SELECTING = DimShuffle, Subtensor, AdvancedSubtensor, Reshape, SpecifyShape, TypeCastingOp
COPYING = Alloc, ExtractDiag, Repeat, Split
ADDING = ps.Add, ps.Sub, ps.Neg, ps.Identity


@dataclass(frozen=True, eq=False)
class Link:
    """The output holds `source` to this `power`. `stages` are applied to its elements in turn.

    A stage is a matrix with a row for each element that comes out, and a column for each that goes
    in. `is_factor` says that the node multiplies its inputs, so that their degrees add up.
    """

    source: Variable
    stages: tuple[sparse.csr_array, ...]
    power: Any = 1.0
    is_factor: bool = False


@dataclass(frozen=True, eq=False)
class Trace:
    """A graph's `values` at one point. Those that are `moving` depend on a parameter.

    The zeros of `settled` variables cut a link. Observed values are not settled, so that a link
    stays when they are drawn again.
    """

    values: Mapping[Variable, Any]
    moving: set[Variable]
    settled: set[Variable]

    def shape(self, variable: Variable) -> tuple[int, ...]:
        return tuple(np.shape(self.values[variable]))

    def numbered(self, variable: Variable) -> Any:
        return np.arange(np.size(self.values[variable])).reshape(self.shape(variable))


def links_of(node: Any, output: Variable, step: Step, trace: Trace, is_known: bool) -> list[Link]:
    """Unless the inputs' shapes are known, their elements cannot be followed one by one."""
    op = node.op if is_known else None
    core = op.core_op if isinstance(op, Blockwise) else op
    if isinstance(op, Elemwise | CheckAndRaise):
        return _elementwise(node, trace.shape(output), trace)
    if isinstance(op, CAReduce):
        (source,) = node.inputs
        stage = _reduced(trace.numbered(source), op.axis)
        return [Link(source, (stage,), 1.0 if isinstance(op, Sum) else NONLINEAR)]
    if isinstance(core, Dot) and output.ndim >= 2:
        return _product(node, trace)
    carried = _carried(node) if is_known else []
    if carried and trace.moving.isdisjoint(node.inputs[len(carried) :]):
        if _only_rearranges(op, output):
            return [_rearranged(node, i, output, step, trace) for i in _moving(carried, trace)]
    elif isinstance(core, SolveBase):
        carried = [None, node.inputs[1]]
    elif isinstance(core, Dot):
        return [_all_to_all(node, i, output, trace, 1.0, True) for i in _moving(node.inputs, trace)]
    powers = [1.0 if own is not None else NONLINEAR for own in carried]
    powers += [NONLINEAR] * len(node.inputs)
    return [_all_to_all(node, i, output, trace, powers[i]) for i in _moving(node.inputs, trace)]


def _moving(inputs: Sequence[Variable], trace: Trace) -> list[int]:
    return [i for i, variable in enumerate(inputs) if variable in trace.moving]


def _carried(node: Any) -> list[Variable]:
    """The first inputs, in which the node is linear. The rest are indices and shapes."""
    op = node.op
    if isinstance(op, SELECTING + COPYING) or (isinstance(op, CumOp) and op.mode == "add"):
        return list(node.inputs[:1])
    if isinstance(op, IncSubtensor | AdvancedIncSubtensor):
        return list(node.inputs[:2])
    return list(node.inputs) if isinstance(op, Join | MakeVector) else []


def _only_rearranges(op: Any, output: Variable) -> bool:
    """Whether numbering an input's elements shows where each of them goes."""
    adds_up = isinstance(op, CumOp) or (
        isinstance(op, AdvancedIncSubtensor) and not op.set_instead_of_inc
    )
    return isinstance(op, SELECTING) or (not adds_up and output.dtype in ("float64", "int64"))


def _rearranged(node: Any, index: int, output: Variable, step: Step, trace: Trace) -> Link:
    inputs = [trace.values[variable] for variable in node.inputs]
    for i, variable in enumerate(_carried(node)):
        inputs[i] = np.asarray((1 + trace.numbered(variable)) * (i == index))
    picked = np.asarray(step(inputs)[output.index]).astype(np.intp) - 1
    source = node.inputs[index]
    return Link(source, (_gathered(picked, np.size(trace.values[source])),))


def _elementwise(node: Any, shape: tuple[int, ...], trace: Trace) -> list[Link]:
    op, inputs = getattr(node.op, "scalar_op", node.op), node.inputs
    powers: list[Any] = [NONLINEAR] * len(inputs)
    used: list[Any] = [True] * len(inputs)
    if isinstance(op, ADDING) or (isinstance(op, ps.Cast) and node.out.dtype == "float64"):
        powers = [1.0] * len(inputs)
    elif isinstance(op, ps.Mul):
        powers = [1.0] * len(inputs)
        for zeros in trace.settled.intersection(inputs):
            used = [own & (trace.values[zeros] != 0) for own in used]
    elif isinstance(op, ps.TrueDiv | CheckAndRaise):
        powers[0] = 1.0
    elif isinstance(op, ps.Sqr):
        powers[0] = 2.0
    elif isinstance(op, ps.Pow) and inputs[1] in trace.settled:
        exponent = np.broadcast_to(trace.values[inputs[1]], shape).ravel()
        powers[0] = np.where((exponent >= 1) & (exponent % 1 == 0), exponent, NONLINEAR)
    elif isinstance(op, ps.Second):
        powers[1], used[0] = 1.0, False
    elif isinstance(op, ps.Switch):
        powers[1:] = 1.0, 1.0
        if inputs[0] in trace.settled:
            used[1:] = trace.values[inputs[0]] != 0, trace.values[inputs[0]] == 0

    def link(i: int) -> Link:
        numbered = trace.numbered(inputs[i])
        picked = np.broadcast_to(np.where(used[i], numbered, -1), shape)
        stages = () if used[i] is True and numbered.shape == shape else (picked,)
        matrices = tuple(_gathered(stage, numbered.size) for stage in stages)
        return Link(inputs[i], matrices, powers[i], isinstance(op, ps.Mul))

    return [link(i) for i in _moving(inputs, trace)]


def _product(node: Any, trace: Trace) -> list[Link]:
    """Matrices, or stacks of them."""
    shape, links = trace.shape(node.out), []
    for i in _moving(node.inputs, trace):
        source, other = node.inputs[i], node.inputs[1 - i]
        numbered, summed = trace.numbered(source), -1 - i
        if other in trace.settled and numbered.size == numbered.shape[summed]:
            # A design matrix times a vector: the zeros of dummy columns keep groups apart.
            rows = np.moveaxis(trace.values[other], i - 2, -1).reshape(-1, numbered.size)
            links.append(Link(source, _distinct_rows(rows != 0), is_factor=True))
        else:
            links.append(Link(source, _pooled(numbered, (summed,), shape), is_factor=True))
    return links


def _distinct_rows(used: Any) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Two stages: each pattern of a long design once, and then the rows that have it."""
    packed = np.ascontiguousarray(np.packbits(used, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel() if packed.size else np.zeros(len(used))
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return sparse.csr_array(used[first]), _gathered(kind, len(first))


def _all_to_all(
    node: Any, index: int, output: Variable, trace: Trace, power: float, is_factor: bool = False
) -> Link:
    """Each element of the output holds the whole input, or its own block of a stack."""
    source, shape = node.inputs[index], trace.shape(output)
    numbered = trace.numbered(source)
    batch = node.op.batch_ndim(node) if isinstance(node.op, Blockwise) else 0
    blocks = numbered.reshape(*numbered.shape[:batch], -1, *[1] * (len(shape) - batch))
    pooled, spread = _pooled(blocks, (batch,), (*shape[:batch], 1, *shape[batch:]))
    return Link(source, (pooled, spread), power, is_factor)


def _pooled(
    numbered: Any, axes: tuple[int, ...], shape: tuple[int, ...]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Two small stages in place of one of every pair: reduce along `axes`, then broadcast."""
    pooled = _reduced(numbered, axes)
    kept = np.sum(numbered, axis=axes, keepdims=True).shape
    totals = np.arange(pooled.shape[0]).reshape(kept)
    return pooled, _gathered(np.broadcast_to(totals, shape), totals.size)


def _reduced(numbered: Any, axes: tuple[int, ...] | None) -> sparse.csr_array:
    axes = tuple(range(numbered.ndim)) if axes is None else axes
    moved = np.moveaxis(numbered, axes, range(-len(axes), 0))
    kept = moved.ndim - len(axes)
    rows, each = (int(np.prod(part)) for part in (moved.shape[:kept], moved.shape[kept:]))
    entries = np.ones(moved.size, dtype=bool), moved.ravel(), each * np.arange(rows + 1)
    return sparse.csr_array(entries, shape=(rows, numbered.size))


def _gathered(picked: Any, size: int) -> sparse.csr_array:
    """Element i comes from element picked[i], or from none if that is negative."""
    picked = np.ravel(picked)
    used = picked >= 0
    entries = np.ones(used.sum(), dtype=bool), picked[used], np.append(0, np.cumsum(used))
    return sparse.csr_array(entries, shape=(len(picked), size))
