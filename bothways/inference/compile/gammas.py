"""Differences ln Γ(a + k) − ln Γ(a), rewritten to keep their digits however large a is.

Student's t, the negative binomial and their kin have them, and data with light tails or no
overdispersion send a to infinity. As PyMC writes them, rounding makes a false optimum on the way.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import permutations
from operator import add

import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import Elemwise

from bothways.inference.compile.structure import Variable, moved_by

# Terms, each with its multiplier. None stands for the number 1.
type Sum = dict[Variable | None, float]

STIRLING = 1e3  # from here on, one term of Stirling's series is good to rounding
SIGNS = {ps.Sub: (1, -1), ps.Neg: (-1,)}


def with_gammas_paired(
    outputs: Sequence[Variable], parameters: Sequence[Variable]
) -> list[Variable]:
    moving = moved_by(parameters, outputs)
    if sum(map(_is_gamma, moving)) < 2:
        return list(outputs)
    sums, new = _Sums(moving), dict[Variable, Variable]()
    for node in toposort(outputs):
        inputs, results = [new.get(variable, variable) for variable in node.inputs], node.outputs
        if inputs != list(node.inputs):
            results = node.clone_with_new_inputs(inputs, strict=False).outputs
            moving.update(results)
        new.update(zip(node.outputs, map(sums.paired, results), strict=True))
    return [new.get(output, output) for output in outputs]


class _Sums:
    """Reads a graph's variables as sums. They must be met in the order in which they are made."""

    def __init__(self, moving: set[Variable]) -> None:
        self.moving, self.known = moving, dict[Variable, Sum]()

    def of(self, variable: Variable) -> Sum:
        if variable not in self.known:
            self.known[variable] = self._read(variable)
        return self.known[variable]

    def paired(self, variable: Variable) -> Variable:
        """With one term for each two that are a difference of ln Γ, a constant apart."""
        terms, ratios = dict(self.of(variable)), dict[Variable, float]()
        gammas = [term for term in terms if term in self.moving and _is_gamma(term)]
        for upper, lower in permutations(gammas, 2):
            if terms.get(upper, 0) > 0 and terms[upper] == -terms.get(lower, 0):
                (a, above), (other, below) = self._argument(upper), self._argument(lower)
                if a == other:
                    ratios[_log_ratio(_built(a), above, below)] = terms.pop(upper)
                    del terms[lower]
        if not ratios:
            return variable
        whole = pt.atleast_Nd(_built(terms | ratios), n=variable.ndim)
        if whole.broadcastable != variable.broadcastable:
            return variable  # its shape came from a term that cancels
        self.moving.update([*ratios, whole := variable.type.filter_variable(whole)])
        self.known[whole] = terms | ratios
        return whole

    def _argument(self, gamma: Variable) -> tuple[Sum, Sum]:
        """The part that moves with the parameters, and the rest."""
        terms = self.of(gamma.owner.inputs[0]).items()
        moves = {term: times for term, times in terms if term in self.moving}
        return moves, {term: times for term, times in terms if term not in moves}

    def _read(self, variable: Variable) -> Sum:
        op, inputs = _operation(variable), variable.owner.inputs if variable.owner else []
        if isinstance(variable, pt.TensorConstant) and all(variable.broadcastable):
            return (
                {None: own} if math.isfinite(own := float(variable.data.item())) else {variable: 1}
            )
        if getattr(op, "is_left_expand_dims", False):
            return self.of(inputs[0])
        if (
            not isinstance(getattr(variable.owner, "op", None), Elemwise)
            or variable.dtype == "bool"
        ):
            return {variable: 1}
        parts = list(map(self.of, inputs))
        if isinstance(op, (ps.Add, *SIGNS)):
            return _total(zip(parts, SIGNS.get(type(op), [1] * len(parts)), strict=True))
        if isinstance(op, ps.Mul | ps.TrueDiv) and len(parts) == 2:
            is_product = isinstance(op, ps.Mul)
            for part, number in [parts, parts[::-1]][: 1 + is_product]:
                if list(number) == [None] and number[None]:
                    return _total([(part, number[None] if is_product else 1 / number[None])])
        return {variable: 1}


def _operation(variable: Variable) -> object:
    op = getattr(variable.owner, "op", None)
    return op.scalar_op if isinstance(op, Elemwise) else op


def _is_gamma(variable: Variable) -> bool:
    return isinstance(_operation(variable), ps.GammaLn)


def _total(parts: Iterable[tuple[Sum, float]]) -> Sum:
    total: Sum = defaultdict(float)
    for part, factor in parts:
        for term, times in part.items():
            total[term] += factor * times
    return {term: times for term, times in total.items() if times}


def _built(terms: Sum) -> Variable:
    def scaled(term: Variable | None, times: float) -> Variable:
        number = pt.constant(times, dtype="float64")
        return number if term is None else number * term

    return reduce(add, [scaled(*own) for own in (terms or {None: 0}).items()])


def _log_ratio(a: Variable, above: Sum, below: Sum) -> Variable:
    """ln Γ(a + above) − ln Γ(a + below)"""
    upper, lower = a + _built(above), a + _built(below)
    is_small = (upper < STIRLING) | (lower < STIRLING)
    # Where the series is not used it must still be a number, or the gradient would not be.
    base = pt.switch(lower < STIRLING, STIRLING, lower)
    gap = pt.switch(is_small, 0, _built(_total([(above, 1), (below, -1)])))
    series = (base + gap - 0.5) * pt.log1p(gap / base) + gap * (pt.log(base) - 1)
    series -= gap / base / (base + gap) / 12
    return pt.switch(is_small, pt.gammaln(upper) - pt.gammaln(lower), series)
