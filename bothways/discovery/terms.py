"""The expressions that are traced or evaluated for a model, each made once."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar.math import GammaLn
from pytensor.tensor.shape import Shape, Shape_i

from bothways.inference import (
    Evaluator,
    Graphs,
    Variable,
    as_tensor,
    lowered,
    once,
    substituted,
)

# These map all of a space onto the variable's range by a straight line, so a Gaussian stays one.
STRAIGHT = ("zerosum", "noncentred")
# These take one element at a time, and know of no other parameter.
SIMPLE = ("log", "logodds")
SUMS_TO_ZERO = "mean(value, axis"


def transform_name(graphs: Graphs, rv: Variable) -> str | None:
    transform = graphs.transforms[rv]
    return None if transform is None else str(transform.name)


def is_bounded(graphs: Graphs, rv: Variable) -> bool:
    return transform_name(graphs, rv) not in (None, *STRAIGHT)


@once
def density_terms(graphs: Graphs) -> list[Variable]:
    """The log density's factors, and a term for what each transform ties together.

    A transform may narrow a range, and make it move with other parameters, though the variable's
    density does not show that.
    """
    parts, terms = graphs.parts, []
    for variable, factor in parts.factors.items():
        name = transform_name(graphs, variable) if variable in graphs.transforms else None
        if name == "zerosum":
            whole = parts.values[variable].sum()
            terms += [_without_zero_sum_check(factor), pt.sqr(whole)]
        elif name not in (None, *STRAIGHT, *SIMPLE):
            terms += [factor, pt.exp(_forward(graphs, variable))]
        elif variable not in parts.summed:
            terms.append(factor)
    return terms


@once
def deterministic_terms(graphs: Graphs) -> list[Variable]:
    return lowered(graphs.parts.in_values(graphs.parts.deterministics))


@once
def evaluator(graphs: Graphs, expressions: tuple[Variable, ...]) -> Evaluator:
    return Evaluator(expressions)


@once
def chart(graphs: Graphs, variables: tuple[Variable, ...]) -> Evaluator:
    """From values to the coordinates of these variables, and last the log of their Jacobian."""
    jacobian = pt.constant(0.0, dtype="float64")
    for rv in variables:
        transform, inputs = graphs.transforms[rv], rv.owner.inputs
        jacobian += as_tensor(transform.log_jac_det(transform.forward(rv, *inputs), *inputs)).sum()
    forward = [_forward(graphs, rv) for rv in variables]
    return Evaluator([*forward, *lowered(graphs.parts.in_values([jacobian]))])


@once
def gamma_sizes(graphs: Graphs) -> Evaluator | None:
    """About the root sum of squares of the density's terms ln Γ(x) that move with a parameter.

    Such terms nearly cancel where x is huge, as in a beta-binomial that has become a binomial.
    """
    moving, squares = {graphs.parts.values[rv] for rv in graphs.free}, []
    for node in toposort(list(graphs.parts.factors.values())):
        if not (moving.isdisjoint(node.inputs) or isinstance(node.op, Shape | Shape_i)):
            moving.update(node.outputs)
            if isinstance(getattr(node.op, "scalar_op", None), GammaLn):
                (x,) = node.inputs
                squares.append(pt.sqr(x).sum())
    if not squares:
        return None
    size = pt.sqrt(pt.add(*squares))
    return Evaluator([size * pt.log1p(size)])


@once
def has_moving_range(graphs: Graphs, rv: Variable) -> bool:
    """Whether the bounds of a transformed variable depend on other parameters."""
    values = graphs.parts.values
    others = {values[own] for own in graphs.parts.parameters if own is not rv}
    return not others.isdisjoint(ancestors([_forward(graphs, rv)]))


@once
def _forward(graphs: Graphs, rv: Variable) -> Variable:
    forward = graphs.transforms[rv].forward(rv, *rv.owner.inputs)
    return lowered(graphs.parts.in_values([forward]))[0]


def _without_zero_sum_check(factor: Variable) -> Any:
    """In the variable's coordinates it always holds."""
    checks = [
        variable
        for variable in ancestors([factor])
        if variable.owner
        and isinstance(variable.owner.op, CheckParameterValue)
        and variable.owner.op.msg.startswith(SUMS_TO_ZERO)
    ]
    return substituted([factor], {own: own.owner.inputs[0] for own in checks})[0]
