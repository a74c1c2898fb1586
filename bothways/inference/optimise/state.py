"""Where a batch of minimisations stands."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from bothways.inference.model.density import Mask, Rows
from bothways.results import Array
from bothways.validate.arrays import EPSILON

type Objective = Callable[[Array, Rows], tuple[Array, Array]]

SMOOTH = 0.1
STEP = 1e-2


class Landscape(Protocol):
    """An objective that describes its coordinates, as a Density does."""

    @property
    def logarithmic(self) -> Mask: ...

    @property
    def resolution(self) -> Array: ...

    def __call__(self, points: Array, rows: Rows) -> tuple[Array, Array]: ...


@dataclass
class State:
    """Each array has one row a problem.

    The columns of `basis` have unit curvature, so basis·basisᵀ is the covariance; `inverse`
    undoes it. Coordinates that are not `free` have zero rows and columns in both. `roughness`
    says, for each column, how far from a parabola the cost was found to be, over ±`step` sd.
    `cancellation` is the cost's rounding error beyond what its size shows.
    No column moves a coordinate by more than `span` times its own size or conditional error.
    """

    rows: Rows
    point: Array
    cost: Array
    slope: Array
    basis: Array
    inverse: Array
    free: Mask
    converged: Mask
    roughness: Array
    step: Array
    resolution: Array
    cancellation: Array
    span: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Rows | Mask | list[int]) -> "State":
        return State(*(getattr(self, field.name)[which] for field in fields(self)))

    def __setitem__(self, which: Rows | Mask | list[int], other: "State") -> None:
        for field in fields(self):
            getattr(self, field.name)[which] = getattr(other, field.name)

    @property
    def sd(self) -> Array:
        return norm(self.basis, axis=2)

    @property
    def sharpness(self) -> Array:
        """1/sd of each coordinate with the others held fixed."""
        return norm(self.inverse, axis=1)

    @property
    def leverage(self) -> Array:
        """How many times longer each column is than the valley it runs along is wide."""
        return np.asarray(np.einsum("bi,bic->bc", self.sharpness, np.abs(self.basis)))

    @property
    def noise(self) -> Array:
        """The rounding error of the point, in sd."""
        return EPSILON * np.asarray(
            ((np.abs(self.point) + self.resolution) * self.sharpness).sum(axis=1)
        )

    @property
    def rounding(self) -> Array:
        """The rounding error of the cost."""
        return np.asarray(16 * EPSILON * np.abs(self.cost) + self.cancellation)

    @property
    def whitened_slope(self) -> Array:
        return np.asarray(np.einsum("bi,bic->bc", self.slope, self.basis))

    @property
    def regular(self) -> Mask:
        """At an optimum around which the cost is a parabola in every free direction."""
        return np.asarray(self.converged & (self.roughness < SMOOTH).all(axis=1))

    def moved(self, objective: Objective, points: Array) -> "State":
        """A copy at other points, which keeps the basis."""
        other = self[np.arange(len(self))]
        other.point = np.array(points, dtype=float)
        other.cost, other.slope = evaluate(objective, other.point, other.rows, other.free)
        other.converged[:] = False
        return other

    def freed(self, objective: Objective, free: Mask, points: Array | None = None) -> "State":
        """A new start with another set of free coordinates, at the scales found so far."""
        points = self.point if points is None else points
        with np.errstate(divide="ignore"):
            scale = np.where(self.free, 1 / self.sharpness, 1.0)
        return self.restarted(objective, points, free, np.minimum(scale, 1e3 * (1 + abs(points))))

    def restarted(self, objective: Objective, points: Array, free: Mask, scale: Array) -> "State":
        """The same problems at other points, knowing only a rough `scale` of each coordinate."""
        other = self[np.arange(len(self))]
        other.free = np.broadcast_to(free, self.point.shape).copy()
        other.basis, other.inverse = _diagonal(other.free, scale)
        other.roughness[:], other.step[:] = np.inf, STEP
        return other.moved(objective, points)

    def rescaled(self, factor: Array) -> "State":
        """A copy for a cost that is `factor` times as large; the cost itself is left to be set."""
        other, root = self[np.arange(len(self))], np.sqrt(factor)[:, None, None]
        other.basis, other.inverse, other.cancellation = (
            self.basis / root,
            self.inverse * root,
            self.cancellation * factor,
        )
        return other


def begin(
    objective: Landscape,
    points: Array,
    rows: Rows | None = None,
    free: Mask | None = None,
    scale: Array | None = None,
) -> State:
    points = np.array(points, dtype=float)
    count, k = points.shape
    rows = np.zeros(count, dtype=np.intp) if rows is None else np.array(rows)
    free = np.broadcast_to(True if free is None else free, points.shape).copy()
    scale = np.where(points == 0, 1.0, np.abs(points)) if scale is None else scale
    cost, slope = evaluate(objective, points, rows, free)
    basis, inverse = _diagonal(free, scale)
    unknown = np.full((count, k), np.inf)
    converged, step = np.zeros(count, dtype=bool), np.full(count, STEP)
    # A logarithm near zero stands for a value that is rounded like any other.
    resolution = np.maximum(objective.resolution, objective.logarithmic)
    limits = np.tile(resolution, (count, 1)), np.zeros(count), np.full(count, np.inf)
    return State(rows, points, cost, slope, basis, inverse, free, converged, unknown, step, *limits)


def _diagonal(free: Mask, scale: Array) -> tuple[Array, Array]:
    identity = np.eye(free.shape[1])
    return identity * (free * scale)[:, None, :], identity * (free / scale)[:, None, :]


def evaluate(objective: Objective, points: Array, rows: Rows, free: Mask) -> tuple[Array, Array]:
    """The cost, +inf wherever it or its gradient is not finite, and the free gradient."""
    cost, slope = objective(points, rows)
    slope = np.where(free, slope, 0.0)
    usable = np.isfinite(cost) & np.isfinite(slope).all(axis=1)
    if usable.all():
        return cost, slope
    return np.where(usable, cost, np.inf), np.where(usable[:, None], slope, 0.0)


def norm(array: Array, axis: int) -> Array:
    return np.asarray(np.sqrt(np.square(array).sum(axis=axis)))


def along(basis: Array, steps: Array) -> Array:
    """basis·step for each row."""
    return np.asarray(np.einsum("bic,bc->bi", basis, steps))
