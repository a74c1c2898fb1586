"""An expression as a numerator over a denominator, both of which stay smooth across its pole."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import toposort
from pytensor.tensor.basic import Join, MakeVector
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import Reshape, SpecifyShape
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor

from bothways.inference.compile.structure import Variable

# A denominator of None is one.
type Fraction = tuple[Variable, Variable | None]

JOINING = Join, MakeVector
REARRANGING = DimShuffle, Reshape, SpecifyShape, ViewOp, Subtensor, AdvancedSubtensor


def as_fractions(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
    """Every output's numerator, then every denominator. Empty if none divides by the `inputs`.

    Sums, products, quotients and indexing are followed. Any other function is a numerator.
    """
    moving, found = set(inputs), dict[Variable, Fraction]()
    for node in toposort(outputs):
        if moving.isdisjoint(node.inputs):
            continue
        moving.update(node.outputs)
        own = [found.get(x, (x, None)) for x in node.inputs]
        if isinstance(node.op, JOINING + REARRANGING):
            above, below = _rearranged(node, own)
        else:
            above, below = _arithmetic(node, own, node.inputs[-1] in moving)
        if below is not None:
            found[node.outputs[0]] = above, below
    if found.keys().isdisjoint(outputs):
        return []
    pairs = [_filled(found.get(x, (x, None))) for x in outputs]
    return [pair[side] for side in (0, 1) for pair in pairs]


def _arithmetic(node: Any, own: list[Fraction], last_moves: bool) -> Fraction:
    (above, below), (last, under_last) = own[0], own[-1]
    match getattr(node.op, "scalar_op", None):
        case ps.Identity():
            return above, below
        case ps.Neg():
            return -above, below
        case ps.Add():
            return reduce(_sum, own)
        case ps.Sub():
            return _sum(own[0], (-last, under_last))
        case ps.Mul():
            return reduce(_product, own)
        case ps.TrueDiv():
            return _product(own[0], _inverse(own[1]) if last_moves else (1 / last, None))
        case ps.Reciprocal():
            return _inverse(own[0])
        case ps.Pow() if (
            pt.basic.get_underlying_scalar_constant_value(last, raise_not_constant=False) == -1
        ):
            return _inverse(own[0])
        case ps.Tan():
            return pt.sin(node.inputs[0]), pt.cos(node.inputs[0])
    return node.outputs[0], None


def _rearranged(node: Any, own: list[Fraction]) -> Fraction:
    if all(below is None for _, below in own):
        return node.outputs[0], None
    # The other inputs are an axis, a shape or indices.
    holds_values = [
        x.ndim > 0 or isinstance(node.op, MakeVector) if isinstance(node.op, JOINING) else i == 0
        for i, x in enumerate(node.inputs)
    ]
    triples = zip(node.inputs, own, holds_values, strict=True)
    pairs = [_filled(fraction) if holds else (x, x) for x, fraction, holds in triples]
    above, below = (node.op.make_node(*side).outputs[0] for side in zip(*pairs, strict=True))
    return above, below


def _sum(first: Fraction, second: Fraction) -> Fraction:
    (a, b), (c, d) = first, second
    # A shared denominator must not be squared, which would give the numerator its zero too.
    if b is d or (b is not None and d is not None and equal_computations([b], [d])):
        return a + c, b
    return _times(a, d) + _times(c, b), _times(b, d)


def _product(first: Fraction, second: Fraction) -> Fraction:
    return first[0] * second[0], _times(first[1], second[1])


def _inverse(fraction: Fraction) -> Fraction:
    above, below = fraction
    return pt.ones_like(above) if below is None else below, above


def _times(a: Variable | None, b: Variable | None) -> Any:
    return b if a is None else a if b is None else a * b


def _filled(fraction: Fraction) -> tuple[Variable, Variable]:
    """Both in the shape of their quotient."""
    above, below = pt.broadcast_arrays(*_inverse(fraction)[::-1])
    return above, below
