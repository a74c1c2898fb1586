"""A phase or an amplitude that refers to a far origin, as in cos(2πt/T + φ) against Unix time.

As written, φ must swing through millions of turns whenever T changes, and their valley is too
bent to follow. The optimiser takes the phase, or the amplitude, in the middle of the data instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.logprob.transforms import LogTransform
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.random.basic import UniformRV

from bothways.inference.compile.structure import Variable, once
from bothways.inference.model.density import Density, Mask
from bothways.inference.model.parts import Parts
from bothways.inference.model.support import op_of
from bothways.inference.model.transforms import Recentred

# How many times its own spread an angle or exponent must be from zero. A phase that is kept within
# one turn must be farther, so that the data say nothing about it.
FAR, FAR_FOR_ONE_TURN = 30.0, 1e3
# An error in radians beyond which such a phase is not known at all.
VAGUE = 1.0


@dataclass(frozen=True)
class _Reference:
    """`rv` enters as `sign`·rv + rest if it is a phase, and as rv·exp(rest) if the sign is 0."""

    rv: Variable
    rest: Variable
    sign: float


def recentring_transforms(density: Density, fixed: set[str]) -> dict[str, Any]:
    """For the phases and amplitudes that refer to a far origin, and that no prior ties down."""
    transforms: dict[str, Any] = {}
    is_plain = density.target != "posterior" and not density.is_marginal
    for own in _references(density.graphs.parts) if is_plain else ():
        rv, inner = own.rv, density.graphs.transforms[own.rv]
        is_flat = isinstance(rv.owner.op, FlatRV | HalfFlatRV | UniformRV)
        if rv.name in fixed or not (density.target == "mle" or is_flat):
            continue
        with np.errstate(all="ignore"):
            # The ratio is the same anywhere, except where a rate is zero.
            rest = density.view([own.rest])(density.start + np.array([[0.0], [0.37]]))
            distance = np.fmax.reduce(np.abs(rest.mean(axis=1)) / np.ptp(rest, axis=1))
        middle = own.rest.mean()
        if inner is None or (isinstance(inner, LogTransform) and not own.sign):
            if FAR < distance < np.inf:
                transforms[rv.name] = Recentred(middle, own.sign, inner)
        elif own.sign and FAR_FOR_ONE_TURN < distance < np.inf:
            low, high = _range_of(density, rv)
            if high - low > 6.28:
                transforms[rv.name] = Recentred(middle, own.sign, None, (low, high))
    return transforms


def lost_phases(density: Density, sd: np.ndarray) -> Mask:
    """The parameters that are kept within one turn, but whose error is larger than that."""
    wraps = [getattr(own, "turn", None) is not None for own in density.graphs.transforms.values()]
    sizes = [int(np.prod(shape)) for shape in density.parameters.shapes]
    return np.asarray(np.repeat(wraps, sizes) & (sd > VAGUE))


def _range_of(density: Density, rv: Variable) -> tuple[float, float]:
    own = density.owners == density.graphs.free.index(rv)
    low, high = np.sort(density.view([rv])(density.start + np.outer([-800, 800], own))[:, 0])
    return float(low), float(high)


@once
def _references(parts: Parts) -> list[_Reference]:
    found = {own.rv: own for own in _candidates(parts)}
    # Each is defined by the other parameters, so none may depend on another of them.
    inputs = [v for own in found.values() for v in ancestors([own.rest], parts.free)]
    inputs += ancestors([v for rv in parts.free for v in rv.owner.inputs])
    return [own for rv, own in found.items() if rv not in set(inputs)]


def _candidates(parts: Parts) -> Iterator[_Reference]:
    scalars = {rv for rv in parts.free if rv.ndim == 0 and not hasattr(rv.type, "dims")}

    @cache
    def moves(variable: Variable) -> bool:
        return variable.ndim > 0 and not set(parts.free).isdisjoint(ancestors([variable]))

    for variable in ancestors([*parts.observed, *parts.likelihoods], parts.free):
        if isinstance(op_of(variable), ps.Cos | ps.Sin):
            (angle,) = variable.owner.inputs
            for term, sign in _operands(angle, ps.Add):
                if term in scalars:
                    rest = graph_replace(angle, {term: pt.zeros((), term.dtype)})
                    yield from [_Reference(term, rest, sign)] * moves(rest)
        elif isinstance(op_of(variable), ps.Mul):
            factors = [factor for factor, _ in _operands(variable, ps.Mul)]
            rests = [v.owner.inputs[0] for v in factors if isinstance(op_of(v), ps.Exp)]
            amplitudes = [factor for factor in factors if factor in scalars]
            if amplitudes and len(rests) == 1 and moves(rests[0]):
                yield _Reference(amplitudes[0], rests[0], 0.0)


def _operands(
    variable: Variable, kind: type, sign: float = 1.0
) -> Iterator[tuple[Variable, float]]:
    """The terms of a sum, or the factors of a product, with their signs."""
    op = op_of(variable)
    if isinstance(op, kind | DimShuffle):
        for part in variable.owner.inputs:
            yield from _operands(part, kind, sign)
    elif isinstance(op, ps.Sub) and kind is ps.Add:
        for part, own in zip(variable.owner.inputs, (sign, -sign), strict=True):
            yield from _operands(part, kind, own)
    else:
        yield variable, sign
