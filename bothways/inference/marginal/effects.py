"""Which of a model's variables are group effects, read from its graph.

A variable is governed by the parameters of its distribution or, if it is standardised, by those
that scale it. It is an effect if some of them reach the data in no other way, so that the
likelihood alone cannot fix them, and each of those governs more elements than it has itself.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pytensor.scalar as ps
from pymc.distributions.multivariate import ZeroSumNormalRV
from pymc.distributions.timeseries import AutoRegressiveRV, RandomWalkRV
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import graph_inputs, toposort, walk
from pytensor.tensor.basic import Join, MakeVector
from pytensor.tensor.einsum import Einsum
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.math import Dot
from pytensor.tensor.random import basic
from pytensor.tensor.shape import Reshape, Shape, Shape_i
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
)

from bothways.inference.compile.evaluator import Evaluator, Values
from bothways.inference.compile.mapping import as_tensor, lowered
from bothways.inference.compile.structure import COMPILING, Variable
from bothways.inference.marginal.standardised import STANDARD
from bothways.inference.model.links import SELECTING
from bothways.inference.model.parts import Parts
from bothways.inference.model.reference import Interpreter
from bothways.inference.model.support import constant_of, op_of

# These are chosen for their correlations, and never as a vague prior.
STRUCTURED = basic.MvNormalRV, RandomWalkRV, AutoRegressiveRV
SELECTING_SOME = Subtensor | AdvancedSubtensor | Reshape
SETTING_SOME = IncSubtensor | AdvancedIncSubtensor
LINEAR = *SELECTING, CumOp, ps.Identity, ps.Neg, ps.TrueDiv
JOINING = ps.Add | ps.Sub | Join | MakeVector


class Product(NamedTuple):
    """`output` is an array of the standardised variable `z`, times the parameters' `scales`."""

    output: Variable
    z: Variable
    scales: list[Variable]


class Hierarchy:
    """What the graph says, whatever the lengths of the data. Most models are `is_flat`."""

    def __init__(self, parts: Parts) -> None:
        self._free = [rv for rv in parts.free if rv not in parts.missing]
        self._variables = set(parts.values)
        self._parents = {rv: self._reached(rv.owner.inputs) for rv in self._free}
        self._data = [v for rv in parts.observed for v in rv.owner.inputs] + parts.likelihoods
        self._products = list(self._scaled())
        self.is_flat = not self._products and not any(self._parents.values())
        if not self.is_flat:
            arrays = (v for own in self._products for v in self._walk(map(self._core, own.scales)))
            self._arrays = {v for v in arrays if v.owner is None and getattr(v, "ndim", 0) > 0}
            self._sized = [*self._free, *(own.output for own in self._products), *self._arrays]
            self._sizes = Evaluator(lowered([v.size for v in parts.in_values(self._sized)]))

    def effects(self, values: Values) -> list[Variable]:
        """`values` holds the data, and any values of the parameters."""
        size = dict(zip(self._sized, map(int, self._sizes(values)), strict=True))
        governors = {rv: set(parents) for rv, parents in self._parents.items()}
        absorbing = self._absorbing(size)
        for product in absorbing:
            governors[product.z] |= self._reached(product.scales)
        unscaled, outputs = [own.z for own in absorbing], {own.output for own in absorbing}
        direct = self._reached([*self._data, *unscaled], outputs)
        hidden = {rv: own - direct for rv, own in governors.items()}
        governed: Counter[Variable] = Counter()
        for rv, own in hidden.items():
            governed.update(dict.fromkeys(own, size[rv]))
        found: list[Variable] = []
        for rv in self._free:
            if hidden[rv] and all(size[g] < governed[g] or g in found for g in hidden[rv]):
                found.append(rv)
        return found

    def _scaled(self) -> Iterator[Product]:
        """Follows each standardised variable through what is linear, to where it is scaled."""
        made_of = {rv: [rv] for rv in self._free if _is_standard(rv)}
        for node in toposort([*self._free, *self._data]) if made_of else ():
            if not self._variables.isdisjoint(node.outputs):
                continue
            output, op = node.outputs[0], op_of(node.outputs[0])
            multiplies = isinstance(getattr(op, "core_op", op), ps.Mul | Dot | Einsum)
            carried = node.inputs if multiplies else node.inputs[: isinstance(op, LINEAR)]
            for own in filter(made_of.__contains__, carried):
                if scales := [v for v in node.inputs if v is not own and self._reached([v])]:
                    yield from (Product(output, z, scales) for z in made_of[own])
                else:
                    made_of[output] = made_of[own]
            # With any other term, as in k·(x − z), a change of z could not undo a scale.
            if isinstance(op, JOINING) and all(v in made_of for v in node.inputs):
                made_of[output] = list(dict.fromkeys(z for v in node.inputs for z in made_of[v]))

    def _absorbing(self, size: dict[Variable, int]) -> list[Product]:
        """The products whose scales are lost in z, which the data must not also see bare."""
        products = [own for own in self._products if self._absorbs(own, size)]
        scales = [self._reached(own.scales) for own in products]
        scaled: Counter[Variable] = Counter()
        for rv, z in {(rv, p.z) for p, own in zip(products, scales, strict=True) for rv in own}:
            scaled[rv] += size[z]
        # Of two standardised numbers, as in tau·z₁ and tau·z₂, the scale is the one that is shared.
        pairs = zip(products, scales, strict=True)
        products = [p for p, own in pairs if all(size[rv] < scaled[rv] for rv in own)]
        bare = self._reached(self._data, {own.output for own in products})
        return [own for own in products if own.z not in bare]

    def _absorbs(self, product: Product, size: dict[Variable, int]) -> bool:
        """Whether a change of z can undo any of the scales: of tau·x, but not of exp(−k·t)."""
        output, z, scales = product
        if any(size[rv] >= max(size[z], 2) for rv in self._reached(scales)):
            return False
        if size[output] <= size[z]:
            return True
        made_from = set(self._walk(map(self._core, scales)))
        has_data = any(size[array] > 1 for array in self._arrays & made_from)
        return not has_data and not any(map(self._is_anchored, made_from))

    def _is_anchored(self, scale: Variable) -> bool:
        """The data fix factors that have a known sum, or a reference level as in [1, gain]."""
        op = getattr(scale.owner, "op", None)
        if isinstance(op, Join | MakeVector):
            return not all(self._reached([v]) for v in scale.owner.inputs)
        return isinstance(op, basic.DirichletRV | ZeroSumNormalRV)

    def _core(self, scale: Variable) -> Variable:
        """What is left of a scale without the data that index it or multiply it."""
        while scale not in self._variables and isinstance(op_of(scale), (*SELECTING, ps.Mul)):
            moving = [v for v in scale.owner.inputs if self._reached([v])]
            if len(moving) != 1:
                break
            (scale,) = moving
        return scale

    def _reached(self, outputs: Iterable[Variable], stops: Collection[Variable] = ()) -> set[Any]:
        """The parameters that the values of `outputs` are made from, other than through `stops`."""
        return set(self._walk(outputs, stops)).intersection(self._free)

    def _walk(self, outputs: Iterable[Variable], stops: Collection[Variable] = ()) -> Iterator[Any]:
        def inputs(v: Variable) -> list[Variable]:
            if v in self._variables or v in stops or v.owner is None:
                return []
            op, own = v.owner.op, list(v.owner.inputs)
            # Shapes and indices say only where values go.
            if isinstance(op, Shape | Shape_i | SELECTING_SOME):
                return own[: isinstance(op, SELECTING_SOME)]
            return own[:2] if isinstance(op, SETTING_SOME) else own

        yield from walk(list(outputs), inputs)


def effects_of(parts: Parts) -> list[str]:
    """The names of the group effects, with the model's data as they are now."""
    with COMPILING:
        # Kept on the parts, to which it refers.
        if "hierarchy" not in vars(parts):
            vars(parts)["hierarchy"] = Hierarchy(parts)
    hierarchy: Hierarchy = vars(parts)["hierarchy"]
    if hierarchy.is_flat:
        return []
    data = parts.read()
    parts.require_data_fit(data)
    return [rv.name for rv in hierarchy.effects({**data, **parts.start(data)})]


def _is_standard(rv: Variable) -> bool:
    """Whether it has a scale of 1, where a vague prior would not, or is an array about 0."""
    op, inputs = getattr(rv.owner.op, "core_op", rv.owner.op), rv.owner.inputs
    if type(op) in (*STANDARD, basic.HalfNormalRV):
        is_spread = rv.ndim > 0 and type(op) is not basic.HalfNormalRV
        return _is_always(inputs[-2], 0) and (is_spread or _is_always(inputs[-1], 1))
    if isinstance(op, basic.ExponentialRV):
        return _is_always(inputs[-1], 1)
    return isinstance(op, (*STRUCTURED, ZeroSumNormalRV))


def _is_always(parameter: Variable, value: float) -> bool:
    """Also if it takes arithmetic to see, as it does for the scale of Normal(tau=1)."""
    if not all(isinstance(root, Constant) for root in graph_inputs([parameter])):
        return False
    (plain,) = lowered([as_tensor(parameter)])
    if np.isnan(known := plain.data if isinstance(plain, Constant) else constant_of(plain)).any():
        (known,) = Interpreter([plain])({})
    return bool(np.all(known == value))
