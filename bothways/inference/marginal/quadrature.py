"""The integral over effects that each meet no other, as many integrals of one variable.

The rule is the trapezoid's in t, where an effect is its mode + sd·STRETCH·sinh(t/STRETCH). It is
made wider and finer for as long as any group needs it.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph.traversal import toposort
from scipy import sparse

from bothways.inference.compile.kernel import Formula, Kernel
from bothways.inference.compile.precision import substituted
from bothways.inference.compile.structure import COMPILING, Variable
from bothways.inference.marginal.joint import Joint
from bothways.inference.model.density import Density, Mask, Rows
from bothways.inference.model.parts import total
from bothways.results import Array

STRETCH = 3.0
FIRST_STEP, FINEST_STEP = 0.4, 0.02
FIRST_REACH, WIDEST_REACH = 6.4, 60.0
# Every other node must give a group's integral to this, so that all give it to about its square.
COARSE_ERROR = 3e-5
# A share of a group's integral: that of an outermost node, and that of one that is left out.
AT_THE_ENDS, NEGLIGIBLE = 1e-10, 1e-16


class WeightedGraphs:
    """The joint density with a weight on each group's terms, as one more array of coordinates.

    Its gradient in the weights is each group's own cost. The last weight is for terms of no group.
    """

    def __init__(self, joint: Joint) -> None:
        self.joint = joint
        with COMPILING:
            self.terms = [term.ravel() for term in _unchecked(joint.likelihoods)]
        self.groups = [pt.tensor(dtype="int64", shape=(None,)) for _ in self.terms]

    @cached_property
    def kernel(self) -> Kernel:
        weights, no = pt.tensor(dtype="float64", shape=(None,)), pt.constant(False)
        pairs = zip(self.groups, self.terms, strict=True)
        with COMPILING:
            weighted = total([weights[groups] * term for groups, term in pairs])
            formula = Formula(weighted, total([]), no, no)
            return Kernel([*self.joint.coordinates, weights], formula)

    def grouping(self, density: Density, mask: Mask) -> dict[Variable, Rows] | None:
        """Each term's group; None if one is of several, as is a sum that the user has taken."""
        dependence = self.joint.dependence_of(density, self.terms, summands=False)
        touched = sparse.csr_array(dependence.pattern[:, np.flatnonzero(mask)])
        counts = np.diff(touched.indptr)
        if counts.max() > 1:
            return None
        groups = np.full(len(counts), mask.sum())
        groups[counts > 0] = touched.indices
        return {own: groups[dependence.sources == i] for i, own in enumerate(self.groups)}


class Weighted(Density):
    """On the data sets of `joint`. It gives costs and gradients, and has no views."""

    def __init__(
        self, joint: Density, mask: Mask, graphs: Any, grouping: dict[Variable, Rows]
    ) -> None:
        self.graphs, self.data, self.places = graphs, joint.data | grouping, np.flatnonzero(mask)
        self.shapes = [*joint.shapes, (len(self.places) + 1,)]
        self.start = np.append(joint.start, np.ones(self.shapes[-1]))
        self.size = len(self.start)
        self._load(joint.experiments)
        self._guard_if_needed()

    def integrate(
        self,
        modes: Array,
        sd: Array,
        rows: Rows,
        step: float = FIRST_STEP,
        reach: float = FIRST_REACH,
    ) -> tuple[Array, Array]:
        """−ln of the integral, and its gradient in the joint's coordinates."""
        t = step * np.arange(-round(reach / step), round(reach / step) + 1)
        offsets = sd[:, None] * STRETCH * np.sinh(t / STRETCH)[:, None]
        costs = self._at(modes, offsets, 1.0, 1.0, rows)[..., modes.shape[1] :]
        own = np.where(np.isnan(costs[..., :-1]), np.inf, costs[..., :-1])
        least = own.min(axis=1)
        shares = np.exp(least[:, None] - own) * step * np.cosh(t / STRETCH)[:, None]
        areas = shares.sum(axis=1)
        shares /= areas[:, None]
        cost = (least - np.log(areas * sd)).sum(axis=1) + costs[:, 0, -1]
        is_narrow = (shares[:, [0, -1]] > AT_THE_ENDS).any(axis=(1, 2)) & (reach < WIDEST_REACH)
        is_coarse = (np.abs(2 * shares[:, ::2].sum(axis=1) - 1) > COARSE_ERROR).any(axis=1)
        is_coarse &= ~is_narrow & (step > FINEST_STEP)
        slope, done = np.empty(modes.shape), ~(is_narrow | is_coarse)
        used = shares[done] > NEGLIGIBLE
        nodes = offsets[done] * used, shares[done] * used, 1 / len(t)
        slope[done] = self._at(modes[done], *nodes, rows[done])[..., : modes.shape[1]].sum(axis=1)
        for redo, rule in (is_narrow, (step, 1.5 * reach)), (is_coarse, (step / 2, reach)):
            for i in np.flatnonzero(redo)[:, None]:
                cost[i], slope[i] = self.integrate(modes[i], sd[i], rows[i], *rule)
        return cost, slope

    def _at(self, modes: Array, offsets: Array, weights: Any, rest: float, rows: Rows) -> Array:
        """The gradient at each node of each point."""
        count, nodes, _ = offsets.shape
        points = np.empty((count, nodes, self.size))
        points[..., : modes.shape[1]] = modes[:, None]
        points[..., self.places] += offsets
        points[..., modes.shape[1] : -1], points[..., -1] = weights, rest
        return self(points.reshape(-1, self.size), np.repeat(rows, nodes))[1].reshape(points.shape)


def _unchecked(terms: list[Variable]) -> list[Variable]:
    """A check on a distribution's parameters ties all its elements together. The mode passed it."""
    for node in toposort(terms):
        if isinstance(node.op, CheckParameterValue):
            return _unchecked(substituted(terms, {node.outputs[0]: node.inputs[0]}))
    return terms
