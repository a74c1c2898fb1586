"""A model's graphs in coordinates that suit an integral over some of its variables."""

from collections.abc import Collection, Mapping
from functools import cached_property, reduce
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bothways.inference.compile.kernel import Formula, Kernel
from bothways.inference.compile.mapping import like, lowered, split
from bothways.inference.compile.structure import COMPILING, Recent, Variable
from bothways.inference.marginal.standardised import Standardised, standardised
from bothways.inference.model.density import Density
from bothways.inference.model.dependence import Dependence, dependence_of
from bothways.inference.model.graphs import Graphs
from bothways.inference.model.parts import Parts, is_outside, total

JOINTS_KEPT, STRUCTURES_KEPT = 8, 32


class Joint(Graphs):
    """The `effects` are standardised where they can be, and their density counts as likelihood.

    So the target "mle" is the density of the data and of the effects' coordinates together, and
    "posterior" is the whole posterior. There is no "map".
    """

    def __init__(
        self, parts: Parts, names: Collection[str], transforms: Mapping[str, Any] | None = None
    ) -> None:
        self.effects = [rv for rv in parts.free if rv.name in names]
        with COMPILING:
            own = {rv.name: standardised(rv, parts.transforms[rv]) for rv in self.effects}
        own = {name: transform for name, transform in own.items() if transform is not None}
        super().__init__(parts, own | dict(transforms or {}))
        self.known: Recent[Any] = Recent(STRUCTURES_KEPT)

    @cached_property
    def likelihoods(self) -> list[Variable]:
        """The log densities of the data and the effects, element by element."""
        parts = self.parts
        with COMPILING:
            terms = [parts.factors[term] for term in (*parts.observed, *parts.likelihoods)]
            terms += [parts.factors[term] for term in self.tied]
            terms += [term for rv in self.effects for term in self._log_density(rv)]
            return lowered(self._in_coordinates(terms))

    @cached_property
    def priors(self) -> list[Variable]:
        """The other log densities, and their Jacobians."""
        parts = self.parts
        with COMPILING:
            terms = [parts.factors[term] for term in parts.priors if term not in self.tied]
            terms += [term for rv in self._others for term in self._log_density(rv)]
            return lowered(self._in_coordinates(terms))

    @cached_property
    def outside(self) -> Variable:
        parts = self.parts
        with COMPILING:
            tests = [is_outside(parts.factors[rv], rv) for rv in self._others]
            tests += [is_outside(parts.factors[v]) for v in parts.priors if v not in self.tied]
            for rv in self.effects:
                if isinstance(transform := self.transforms[rv], Standardised):
                    tests += parts.in_values([~transform.is_proper(*rv.owner.inputs)])
            (outside,) = self._in_coordinates([reduce(pt.or_, tests, pt.constant(False))])
            return lowered([outside])[0]

    @cached_property
    def kernel(self) -> Kernel:
        if not self.effects:
            return super().kernel
        with COMPILING:
            prior, counts = total(self.priors), self.weights[1] > 0
            outside = self.outside | (counts & pt.isinf(prior))
            formula = Formula(self.weights[2] * total(self.likelihoods), prior, counts, outside)
            held = [self.parts.values[rv] for rv in self.parts.discrete]
            return Kernel(self.coordinates, formula, held)

    def as_written(self) -> Variable:
        """The total of `likelihoods`, from PyMC's own densities of the effects."""
        parts = self.parts
        terms = [*parts.observed, *parts.likelihoods, *self.tied, *self.effects]
        with COMPILING:
            jacobians = [term for rv in self.effects for term in self._jacobian(rv)]
            whole = total([*map(parts.factors.get, terms), *jacobians])
            return lowered(self._in_coordinates([whole]))[0]

    def dependence(self, density: Density) -> Dependence:
        """Of the summands of the density's target, on its coordinates."""
        terms = self.likelihoods + (self.priors if density.target != "mle" else [])
        return self.dependence_of(density, terms)

    def dependence_of(
        self, density: Density, expressions: list[Variable], summands: bool = True
    ) -> Dependence:
        start = split(self.coordinates, density.shapes, density.start)
        return dependence_of(self.parts, density.data, expressions, summands=summands, at=start)

    @property
    def _others(self) -> list[Variable]:
        return [rv for rv in self.parts.parameters if rv not in self.effects]

    @cached_property
    def tied(self) -> list[Variable]:
        """The prior's Potentials that are part of the effects' density."""
        blockers = self.parts.parameters
        effects = set(self.effects)
        return [v for v in self.parts.priors if not effects.isdisjoint(ancestors([v], blockers))]

    def _log_density(self, rv: Variable) -> list[Variable]:
        """Terms that add up to that of a variable's coordinates."""
        if isinstance(transform := self.transforms.get(rv), Standardised):
            return self.parts.in_values([transform.logp(self._own(rv), *rv.owner.inputs)])
        return [self.parts.factors[rv], *self._jacobian(rv)]

    def _jacobian(self, rv: Variable) -> list[Variable]:
        if (transform := self.transforms.get(rv)) is None:
            return []
        return self.parts.in_values([transform.log_jac_det(self._own(rv), *rv.owner.inputs)])

    def _own(self, rv: Variable) -> Variable:
        return like(self.coordinates[self.free.index(rv)], rv)


def joint_of(parts: Parts, names: Collection[str]) -> Joint:
    """With the variables `names` as the effects."""
    with COMPILING:
        # Kept on the parts, since a Joint refers to them, and would keep a weak key alive.
        known: Recent[Joint] = vars(parts).setdefault("joints", Recent(JOINTS_KEPT))
    return known.get(frozenset(names), lambda: Joint(parts, names))
