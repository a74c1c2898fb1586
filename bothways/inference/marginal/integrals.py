"""The four ways to integrate over a block, and the choice among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bothways.errors import InputError
from bothways.inference.compile.structure import Variable
from bothways.inference.marginal.block import Block, Conditional
from bothways.inference.marginal.conjugate import Conjugate, conjugate_block
from bothways.inference.marginal.joint import Joint
from bothways.inference.marginal.quadrature import Weighted, WeightedGraphs
from bothways.inference.marginal.standardised import ZeroSum
from bothways.inference.model.density import Density, Mask, Rows
from bothways.inference.model.dependence import Dependence
from bothways.results import Array

# Operations in one value of the integral. A fit takes some hundreds, and so minutes at this size.
MOST_WORK = 1e9
# Operations for each datum in a gradient, and about how many Newton steps a mode takes.
PER_DATUM, NEWTON_STEPS, NODES = 10, 6, 33
# Beyond these a value has an error of about 1e-9: a pivot's inflation, an effect's size in its
# own sd, and the size of a Beta or Gamma.
MOST_INFLATION, MOST_SHARPNESS, LARGEST_SHAPE = 1e7, 1e7, 1e6
# At this size of a Beta or Gamma, rounding could pass for a peak.
HOPELESS_SHAPE = 1e9
# The slope is corrected if rounding has left the mode this far off, in the slope's own terms.
NOTICEABLE = 1e-11

type Value = tuple[Array, Array, Array]


@dataclass(frozen=True, eq=False)
class Laplace:
    """An integral over `block`. Calling it gives −ln of it and the gradient of that, and
    their blur by rounding, which is above 1 where it matters.

    `calls` is about how many gradients one value takes.
    """

    joint: Density
    block: Block

    method = "by Laplace's approximation, which is not exact"

    @property
    def calls(self) -> int:
        return (2 * NEWTON_STEPS + 4) * self.block.sparsity.colours + NEWTON_STEPS

    def conditional(self, points: Array, rows: Rows) -> Conditional:
        return self.block.laplace(self.joint, points, rows)

    def __call__(self, points: Array, rows: Rows) -> Value:
        at = self.conditional(points, rows)
        slope = self.block.marginal_slope(self.joint, at, rows, is_quadratic=False)
        return _cost(at), slope, self._blur(at)

    def _blur(self, at: Conditional) -> Array:
        sharpness = (np.square(at.points[:, self.block.places]) * at.factor.diagonal).max(axis=1)
        return np.maximum(sharpness / MOST_SHARPNESS**2, at.factor.inflation / MOST_INFLATION)


@dataclass(frozen=True, eq=False)
class Gaussian(Laplace):
    """It `is_linear` if the cost is quadratic in all that has no transform as well."""

    is_linear: bool

    method = "exactly, as a Gaussian integral"

    @property
    def calls(self) -> int:
        return 3 * self.block.sparsity.colours + 1

    def conditional(self, points: Array, rows: Rows) -> Conditional:
        return self.block.gaussian(self.joint, points, rows)

    def __call__(self, points: Array, rows: Rows) -> Value:
        at, places = self.conditional(points, rows), self.block.places
        slope = self.block.marginal_slope(self.joint, at, rows, is_quadratic=True)
        off = np.abs(at.slope[:, places] * at.points[:, places]).max(axis=1) > NOTICEABLE
        if off.any():
            slope[off] -= self._from_rounding(at, np.flatnonzero(off), rows[off])
        return _cost(at), slope, self._blur(at)

    def _from_rounding(self, at: Conditional, which: Rows, rows: Rows) -> Array:
        """The part of the slope that is there only because the residuals are rounded."""
        own = at.slope[np.ix_(which, self.block.places)]
        rest = at.factor.solve(own, which)
        length = np.sqrt(np.vecdot(rest, own))[:, None]
        steps = np.stack([rest / length, -rest / length], axis=1)
        ends = self.block.slopes(self.joint, at.points[which], rows, steps)
        return np.asarray((ends[:, 0] - ends[:, 1]) * length / 2)


@dataclass(frozen=True, eq=False)
class Closed(Laplace):
    conjugate: Conjugate

    method = "exactly, by conjugacy"
    calls = 5

    def conditional(self, points: Array, rows: Rows) -> Conditional:
        return super().conditional(self.conjugate.given(self.joint, points, rows).points, rows)

    def __call__(self, points: Array, rows: Rows) -> Value:
        at = self.conjugate.given(self.joint, points, rows)
        size = np.where(self.conjugate.is_rate, at.a, at.a + at.b).max(axis=1)
        slope = self.conjugate.marginal_slope(self.joint, at, rows)
        return (
            np.where(size < HOPELESS_SHAPE, -at.log_marginal, np.nan),
            slope,
            size / LARGEST_SHAPE,
        )


@dataclass(frozen=True, eq=False)
class Quadrature(Laplace):
    graphs: WeightedGraphs
    grouping: dict[Variable, Rows]

    method = "by adaptive quadrature"
    calls = 3 * NEWTON_STEPS + 2 * NODES

    @cached_property
    def weighted(self) -> Weighted:
        return Weighted(self.joint, self.block.mask, self.graphs, self.grouping)

    def __call__(self, points: Array, rows: Rows) -> Value:
        at = self.conditional(points, rows)
        cost, slope, found = _cost(at), at.slope, np.isfinite(at.log_marginal)
        sd = at.factor.diagonal[found] ** -0.5
        cost[found], slope[found] = self.weighted.integrate(at.points[found], sd, rows[found])
        return cost, slope, self._blur(at)


def integral_over(density: Density, mask: Mask, dependence: Dependence) -> Laplace:
    """The best that the graph allows."""
    joint, names = density.graphs, {density.graphs.free[i].name for i in set(density.owners[mask])}
    assert isinstance(joint, Joint)
    if conjugate := conjugate_block(density, names):
        apart = sparse.eye_array(mask.sum(), dtype=bool, format="csr")
        return Closed(density, Block(mask, apart), conjugate)
    meeting = np.diff(sparse.csr_array(dependence.pattern[:, np.flatnonzero(mask)]).indptr)
    _require_affordable(np.square(meeting, dtype=float).sum())
    block = Block(mask, dependence.coupling(mask))
    integral = Laplace(density, block)
    if dependence.is_quadratic(mask):
        plain = np.array([joint.transforms[rv] is None for rv in joint.free])[density.owners]
        integral = Gaussian(density, block, dependence.is_quadratic(mask | plain))
    elif block.sparsity.is_diagonal:
        graphs = joint.known.get("weighted", lambda: WeightedGraphs(joint))
        if grouping := graphs.grouping(density, mask):
            integral = Quadrature(density, block, graphs, grouping)
    _require_affordable(block.sparsity.work + PER_DATUM * integral.calls * density.observations)
    return integral


def require_few_that_sum_to_zero(joint: Joint, shapes: list[tuple[int, ...]]) -> None:
    """They all meet one another, and in their thousands even finding that takes too long."""
    for rv, shape in zip(joint.free, shapes, strict=True):
        if isinstance(joint.transforms[rv], ZeroSum):
            _require_affordable(float(shape[-1]) ** 3)


def _require_affordable(work: float) -> None:
    if work > MOST_WORK:
        raise InputError(
            "too many of the group effects meet in the same observations to integrate them out: "
            "write a cumulative sum as pm.GaussianRandomWalk and a ZeroSumNormal as a Normal, use "
            "fewer crossed groups, or use bw.sample"
        )


def _cost(at: Conditional) -> Array:
    return np.where(np.isposinf(at.cost), np.inf, -at.log_marginal)
