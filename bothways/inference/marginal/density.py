"""The marginal likelihood as a Density of the other parameters, to be fitted like any other."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference.compile.evaluator import Values
from bothways.inference.compile.structure import Variable
from bothways.inference.marginal.block import Conditional
from bothways.inference.marginal.integrals import Closed, Gaussian, Laplace
from bothways.inference.marginal.joint import Joint
from bothways.inference.marginal.limits import NEARLY_THERE, Tails, tails_along
from bothways.inference.marginal.peaks import is_convex, only_worsens
from bothways.inference.marginal.standardised import Standardised
from bothways.inference.marginal.structure import depends_on, structure_of
from bothways.inference.model.density import Density, Mask, Rows, Target
from bothways.inference.model.graphs import Graphs
from bothways.results import Array
from bothways.results.rounding import listed

# Numbers held at once, over all the probes of a batch of points.
NUMBERS_IN_A_BATCH = 2e5
# At this blur, not even the size of a slope can be trusted.
HOPELESS = 1e5
# In the logarithm of a shape: the places that must be no better, by more than each effect's
# rounding, than the last, which overflows a variance.
ON_THE_WAY, SAME_COST = np.r_[-4:15:0.25, 15:60:5, 360], 3e-7
# A Beta or Gamma with this shape has its limit's value to more digits than are shown.
POINTLIKE = 1e14


class Marginal(Density):
    """`graphs` know only the outer parameters. The `integral` holds the whole model's density."""

    is_marginal = True

    def __init__(self, graphs: Graphs, integral: Laplace) -> None:
        joint = integral.joint
        self.graphs, self.integral, self.target = graphs, integral, joint.target
        self.data, self.experiments, self.count = joint.data, joint.experiments, joint.count
        self.view_shapes = {}
        self.outer: Mask = ~integral.block.mask
        self.shapes = [joint.shapes[joint.graphs.free.index(rv)] for rv in graphs.free]
        self.start = joint.start[self.outer]
        self.size = len(self.start)

    @classmethod
    def over(cls, joint: Density, names: Collection[str]) -> "Marginal":
        """With the variables `names` integrated out of a density of a `Joint`."""
        return cls(*structure_of(joint, names))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, view_shapes={})

    @property
    def joint(self) -> Density:
        return self.integral.joint

    @property
    def integrated(self) -> list[Any]:
        return [rv for rv in self.joint.graphs.free if rv not in self.graphs.free]

    @property
    def effects(self) -> list[str]:
        """Those integrated over their own distribution, and not over REML's flat one."""
        joint = self.joint.graphs
        assert isinstance(joint, Joint)
        return [rv.name for rv in joint.effects]

    def require_outer(self, variables: Collection[Variable], use: str) -> None:
        """Refuse what is only predicted, and so has no likelihood of its own."""
        parts, inner = self.joint.graphs.parts, self.integrated
        if names := [v.name for v in variables if depends_on(v, inner, parts)]:
            raise InputError(
                f"{listed(names)} depends on what is integrated out, and cannot be {use}: pass "
                "integrate=[] to keep the effects as parameters"
            )

    def given_effects(self) -> Density:
        """The plain likelihood, of all the model's variables."""
        return Density(Graphs(self.joint.graphs.parts, {}), "mle", self.data)

    def __call__(self, points: Array, rows: Rows | None = None) -> tuple[Array, Array]:
        rows = np.zeros(len(points), dtype=np.intp) if rows is None else np.asarray(rows)
        with np.errstate(all="ignore"):
            if self.target == "prior":
                cost, slope = self.joint(self.whole(points), rows)
                return cost, slope[:, self.outer]
            cost, slope, blur = self._integrand(points, rows)
            for which, tails in self._tails(points, rows, slope, blur):
                cost[which], slope[which] = tails.cost, tails.slope
        return cost, slope

    def conditional(self, points: Array) -> Conditional:
        """The integrated variables at their mode, given each point or the last one on its way."""
        points, rows = points.copy(), np.zeros(len(points), dtype=np.intp)
        with np.errstate(all="ignore"):
            for which, tails in self._tails(points, rows, *self._integrand(points, rows)[1:]):
                points[which] = tails.last
            return self.integral.conditional(self.whole(points), rows)

    def rivals_differ_in(self, point: Array, sd: Array) -> Mask | None:
        mode = self.integral.conditional(self.whole(point[None]), np.zeros(1, np.intp)).points[0]
        if not (np.isfinite(mode).all() and is_convex(self, self.joint, mode, self.outer, sd)):
            return None
        return ~self._plain & (not only_worsens(self, point, sd, self.linear))

    @property
    def is_linear(self) -> bool:
        return isinstance(self.integral, Gaussian) and self.integral.is_linear

    @property
    def linear(self) -> Mask:
        """The coordinates in which the cost is proved to be a parabola."""
        return self._plain & self.is_linear

    @property
    def _plain(self) -> Mask:
        return np.array([own is None for own in self.graphs.transforms.values()])[self.owners]

    def escape_from(self, point: Array) -> Array | None:
        line = self._way_out(point)
        return None if line is None else np.asarray(line[-1])

    def pooled(self, point: Array) -> Array | None:
        """In the joint's coordinates, the effects at the limit to which `point` escapes, if any."""
        if (line := self._way_out(point)) is None:
            return None
        assert isinstance(self.integral, Closed)
        at = self.integral.conjugate.given(self.joint, self.whole(line))
        return at.points[[np.argmax(at.a.min(axis=1) > POINTLIKE)]]

    def _way_out(self, point: Array) -> Array | None:
        """Counts that scatter no more than by chance are best fitted with no spread at all."""
        if not isinstance(self.integral, Closed):
            return None
        with np.errstate(all="ignore"):
            is_narrow = not self._integrand(point[None], np.zeros(1, np.intp))[2][0] < 1
        for axes in self._ways_to_a_limit if is_narrow else ():
            line = point + np.outer(ON_THE_WAY - point[axes].min(), axes)
            cost = self(np.vstack([point, line]))[0]
            if cost[-1] < np.fmin.reduce(cost) + SAME_COST * np.sqrt(self.joint.size):
                return np.asarray(line)
        return None

    def whole(self, points: Array) -> Array:
        """In the joint's coordinates, with the block at its start."""
        whole = np.tile(self.joint.start, (len(points), 1))
        whole[:, self.outer] = points
        return whole

    def on(self, experiments: Values) -> "Marginal":
        other = self._with(self.joint.on(experiments))
        other.logarithmic, other.resolution = self.logarithmic, self.resolution
        return other

    def of(self, target: Target) -> "Marginal":
        return self._with(self.joint.of(target))

    def single(self, row: int) -> "Marginal":
        return self._with(self.joint.single(row))

    def with_transforms(self, transforms: Mapping[str, Any]) -> "Marginal":
        old = self.joint.graphs
        assert isinstance(old, Joint)
        own = {rv.name: transform for rv, transform in old.transforms.items()} | dict(transforms)
        joint = Density(Joint(old.parts, [rv.name for rv in old.effects], own), "mle", self.data)
        return self.over(joint, [rv.name for rv in self.integrated])

    @property
    def data_arrays(self) -> list[Array]:
        return self.joint.data_arrays

    @property
    def observations(self) -> int:
        """As many as would make a plain density as dear."""
        return self.joint.observations * self.integral.calls + int(
            self.integral.block.sparsity.work
        )

    def _with(self, joint: Density) -> "Marginal":
        return Marginal(self.graphs, replace(self.integral, joint=joint))

    def _integrand(self, points: Array, rows: Rows) -> tuple[Array, Array, Array]:
        each = self.integral.calls * self.joint.size + len(self.integral.block.sparsity.below)
        size = max(int(NUMBERS_IN_A_BATCH / each), 1)
        (cost, blur), slope = np.empty((2, len(points))), np.empty(points.shape)
        for first in range(0, len(points), size):
            own = slice(first, first + size)
            cost[own], whole, blur[own] = self.integral(self.whole(points[own]), rows[own])
            slope[own] = whole[:, self.outer]
        return cost, slope, blur

    def _tails(
        self, points: Array, rows: Rows, slope: Array, blur: Array
    ) -> Iterator[tuple[Rows, Tails]]:
        """For the points that are blurred because they are near a limit."""
        left = ~(blur < 1)
        for axes in self._ways_to_a_limit if left.any() and self._has_tails else ():
            is_steep = (np.abs(slope @ axes) > NEARLY_THERE) & (blur < HOPELESS)
            if len(which := np.flatnonzero(left & ~is_steep)):
                by_size = isinstance(self.integral, Closed)
                tails = tails_along(self._integrand, points[which], rows[which], axes, by_size)
                left[which[tails.which]] = False
                yield which[tails.which], tails

    @cached_property
    def _ways_to_a_limit(self) -> Mask:
        """Each scale alone. A Beta(a, b) narrows with both together, or with their logarithms."""
        scales, alone = self.logarithmic, np.eye(self.size, dtype=bool)
        if not isinstance(self.integral, Closed):
            return alone[scales]
        # The others, such as a mean, are not tried.
        moved = self.start + np.vstack([0 * self.start, alone])
        size = self._integrand(moved, np.zeros(len(moved), np.intp))[2]
        alone = alone[~np.isclose(size[1:], size[0], rtol=1e-9, atol=0)]
        together = [own for own in (scales, ~scales) if own.sum() > 1]
        return np.vstack([alone, *together])

    @cached_property
    def _has_tails(self) -> bool:
        """Standardised effects have none, unless they are so many that the noise can vanish."""
        joint = self.joint.graphs
        assert isinstance(joint, Joint)
        if not all(isinstance(joint.transforms[rv], Standardised) for rv in joint.effects):
            return True
        readings = (np.size(self.data[value]) for value in joint.observed.values())
        are_many = int((~self.outer).sum()) >= min(readings, default=0)
        return isinstance(self.integral, Gaussian) and are_many
