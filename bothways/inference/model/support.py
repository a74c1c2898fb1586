"""Where a log density is −inf or has a corner, read from its graph."""

from collections.abc import Iterator, Sequence

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph.traversal import ancestors
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.basic import Alloc, MakeVector, ScalarFromTensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import Reshape, SpecifyShape

from bothways.inference.compile.structure import Variable, moved_by

type Condition = tuple[Variable, bool]

# People write a very negative number for −inf.
IMPOSSIBLE = -1e6
SAME_VALUES = Alloc, DimShuffle, Reshape, ScalarFromTensor, SpecifyShape, ViewOp
ABOVE, BELOW = (ps.GT, ps.GE), (ps.LT, ps.LE)
CORNERS = ps.Abs, ps.Sign, ps.Maximum, ps.Minimum, ps.Clip, ps.Floor, ps.Ceil


def conditions(term: Variable, *, branches: bool, logged: bool = True) -> Iterator[Condition]:
    """Tests, each with the outcome that it must have for the log density `term` to be finite.

    With `branches` it includes those that count in only one branch of a switch. Inside a logarithm
    `logged` is false, and a zero is what is looked for.
    """
    if term.owner is None:
        return
    op, inputs = op_of(term), term.owner.inputs
    inner: Sequence[Variable] = ()
    if term.dtype == "bool" and not logged:
        yield term, True
    elif isinstance(op, CheckAndRaise):
        yield from ((test, True) for test in inputs[1:])
        inner = inputs[:1]
    elif isinstance(op, ps.Switch):
        test, yes, no = inputs
        for void, other, outcome in ((yes, no, False), (no, yes, True)):
            if _is_void(void, logged):
                yield test, outcome
                inner = [other]
        inner = inner or ([yes, no] if branches else [])
    elif isinstance(op, ps.Log) and logged:
        yield from conditions(inputs[0], branches=branches, logged=False)
    elif isinstance(op, ps.Mul) or (isinstance(op, ps.Add | MakeVector) and logged):
        inner = inputs if branches or not isinstance(op, ps.Mul) else ()
    elif isinstance(op, (*SAME_VALUES, ps.Cast, ps.TrueDiv)) or (isinstance(op, ps.Sub) and logged):
        inner = inputs[:1]
    for part in inner:
        yield from conditions(part, branches=branches, logged=logged)


def margins(term: Variable, parameters: Sequence[Variable]) -> list[Variable]:
    """Possible constraints: arrays that move with the parameters, and must not be negative."""
    found = [m for test in conditions(term, branches=True) for m in _margins(*test)]
    for variable in ancestors([term]):
        op = op_of(variable)
        if isinstance(op, ps.Sqrt) or (isinstance(op, ps.Pow) and _is_root(variable)):
            found.append(variable.owner.inputs[0])
    moving = moved_by(parameters, found)
    return [m for m in dict.fromkeys(found) if m in moving and m.dtype.startswith("float")]


def has_corners(term: Variable, parameters: Sequence[Variable]) -> bool:
    """Whether the log density `term` may have a corner or a step, other than at a constraint."""
    constraints = {test for test, _ in conditions(term, branches=True)}
    for variable in moved_by(parameters, [term]):
        op = op_of(variable)
        is_branch = isinstance(op, ps.Switch) and variable.owner.inputs[0] not in constraints
        tested = moved_by(parameters, variable.owner.inputs[:1]) if is_branch else ()
        if isinstance(op, CORNERS) or any(isinstance(op_of(v), ABOVE + BELOW) for v in tested):
            return True
    return False


def _margins(test: Variable, outcome: bool) -> Iterator[Variable]:
    if test.owner is None:
        return
    op, inputs = op_of(test), test.owner.inputs
    if isinstance(op, ABOVE + BELOW):
        left, right = inputs
        yield left - right if isinstance(op, ABOVE) == outcome else right - left
    elif isinstance(op, ps.Invert):
        yield from _margins(inputs[0], not outcome)
    elif isinstance(op, (*SAME_VALUES, ps.Cast)):
        yield from _margins(inputs[0], outcome)
    elif isinstance(op, (MakeVector, ps.AND, ps.Mul) if outcome else (MakeVector, ps.OR)):
        for part in inputs:
            yield from _margins(part, outcome)


def op_of(variable: Variable) -> object:
    """The operation that made `variable`; for an elementwise one or a reduction, its scalar one."""
    op = getattr(variable.owner, "op", None)
    return getattr(op, "scalar_op", op)


def constant_of(variable: Variable) -> float:
    """The one value of a constant array; NaN for anything else."""
    try:
        return float(pt.get_underlying_scalar_constant_value(variable))
    except pt.exceptions.NotScalarConstantError:
        return np.nan


def _is_void(branch: Variable, logged: bool) -> bool:
    return constant_of(branch) <= IMPOSSIBLE if logged else constant_of(branch) == 0


def _is_root(power: Variable) -> bool:
    """Whether the exponent may be fractional, so that the base must not be negative."""
    return not constant_of(power.owner.inputs[1]).is_integer()
