"""Coordinates in which the parameter space is a box, whose sides a fit can reach in one step.

A transform puts a bound at infinity, where Newton's method only creeps towards it. Undoing the
logarithm or the logit brings it back. A wall is a further limit on one coordinate, which the
model states only by a density of zero and which may differ from one data set to the next.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from bothways.inference.batch.descent import Descent, dot
from bothways.inference.model.density import Density, Mask, Rows, View
from bothways.inference.optimise.boundary import ALL_THE_WAY
from bothways.results import Array
from bothways.validate.arrays import EPSILON

# A limit stands this many units inside its bound, where the gradient is still defined. Below 1
# there are too few digits to come closer than the second.
INSET, BELOW_ONE = 1e-10, 1e-11
# A wall is looked for this many units away, and then found to within 2⁻³² of that.
WALL_PROBES: Array = np.logspace(0, 5, 6, base=4)
BISECTIONS = 32
# In units: a wall that gives way by the first when another coordinate moves by the second slants.
PAST, ASIDE = 1e-6, 1e-2
# The width of the penalty that ties a quantity to a coordinate, as a share of its error.
PENALTY_WIDTH = 0.05


class Box:
    """The cost of `density` in these coordinates. It is +inf wherever it is not defined."""

    def __init__(self, density: Density) -> None:
        self.density = density
        self.two_sided: Mask = density.resolution > 0
        self.one_sided: Mask = density.logarithmic & ~self.two_sided
        self._logits, self._logs = map(np.flatnonzero, (self.two_sided, self.one_sided))

    def __call__(self, points: Array, rows: Rows) -> tuple[Array, Array]:
        cost, slope = self.density(self.coordinates(points), rows)
        slope /= self.stretch(points)
        if not np.isfinite(cost.sum() + slope.sum()):
            broken = ~(np.isfinite(cost) & np.isfinite(slope).all(axis=1))
            cost[broken], slope[broken] = np.inf, 0.0
        return cost, slope

    def points(self, coordinates: Array) -> Array:
        points = np.where(self.one_sided, np.exp(coordinates), coordinates)
        return np.where(self.two_sided, expit(coordinates), points)

    def coordinates(self, points: Array) -> Array:
        """The density's own coordinates."""
        coordinates = points[:, : self.density.size].copy()
        for axis in self._logs:
            coordinates[:, axis] = np.log(points[:, axis])
        for axis in self._logits:
            coordinates[:, axis] = logit(points[:, axis])
        return coordinates

    def stretch(self, points: Array) -> Array:
        """The change of a point for a change of its coordinates."""
        stretch = np.ones((len(points), self.density.size))
        for axis in self._logs:
            stretch[:, axis] = points[:, axis]
        for axis in self._logits:
            stretch[:, axis] = points[:, axis] * (1 - points[:, axis])
        return stretch

    def bounds(self, unit: Array) -> tuple[Array, Array]:
        low = np.where(self.density.logarithmic, INSET * unit, -np.inf)
        return low, np.where(self.two_sided, 1 - np.maximum(INSET * unit, BELOW_ONE), np.inf)

    def reached(self, state: Descent) -> tuple[Array, Array]:
        """The `side` of each coordinate that is on a bound, and of each that is on a wall."""
        k = self.density.size
        low, high = self.bounds(state.unit[:, :k])
        point, side = state.point[:, :k], state.side[:, :k]
        on_bound = (point >= high).astype(float) - (point <= low)
        return on_bound, np.where(on_bound == 0, side, 0.0)

    def exactly(self, state: Descent) -> Array:
        """The density's coordinates, pushed all the way to any bound that they are on."""
        return self.coordinates(state.point) + ALL_THE_WAY * self.reached(state)[0]

    def begin(
        self, coordinates: Array, rows: Rows, fixed: Mask, unit: Array, walls: Mask | None = None
    ) -> Descent:
        """Problems that start at `coordinates`. `walls` (2, k) marks where to look for one."""
        unit = np.broadcast_to(unit, coordinates.shape).copy()
        low, high = self.bounds(unit)
        point = np.clip(self.points(coordinates), low, high)
        hessian = np.eye(self.density.size) / np.square(unit)[:, None]
        held = np.broadcast_to(fixed, point.shape).copy()
        cost, slope = self(point, rows)
        converged = np.zeros(len(rows), dtype=bool)
        state = Descent(rows.copy(), point, cost, slope, hessian, low, high, held, unit, converged)
        for upper, axis in np.argwhere(walls) if walls is not None else ():
            (high if upper else low)[:, axis] = self.wall(state, axis, 2 * upper - 1)
        state.low, state.high = np.where(held, point, low), np.where(held, point, high)
        return state

    def wall(self, state: Descent, axis: int, sign: int) -> Array:
        """How far each point can go along one axis: to a density of zero, or else its limit."""
        limit = (state.high if sign > 0 else state.low)[:, axis]
        inside, beyond = state.point[:, axis].copy(), np.full(len(state), np.nan)

        def probe(which: Rows, values: Array) -> None:
            points = state.point.take(which, axis=0)
            points[:, axis] = values
            allowed = np.isfinite(self(points, state.rows[which])[0])
            inside[which[allowed]], beyond[which[~allowed]] = values[allowed], values[~allowed]

        for distance in WALL_PROBES:
            if len(which := np.flatnonzero(np.isnan(beyond) & (inside != limit))):
                values = state.point[which, axis] + sign * distance * state.unit[which, axis]
                probe(which, np.clip(values, state.low[which, axis], state.high[which, axis]))
        which = np.flatnonzero(~np.isnan(beyond) & np.isfinite(state.cost))
        for _ in range(BISECTIONS if len(which) else 0):
            probe(which, (inside[which] + beyond[which]) / 2)
        return np.where(np.isnan(beyond), limit, inside)

    def confirms(self, state: Descent) -> Mask:
        """Whether each limit that a point is on is real, and not where the box merely ends.

        A wall must still be there, for it may slant, and the cost must not fall on for ever
        towards a bound.
        """
        k, open_ = self.density.size, (state.low < state.high)[:, : self.density.size]
        on_bound, on_wall = (side * open_ for side in self.reached(state))
        real = np.abs(dot(on_bound * self.stretch(state.point), state.slope[:, :k])) < 1e-6
        problem, axis = np.nonzero(on_wall)
        if len(problem):
            real[problem[~self.is_square(state[problem], axis, on_wall[problem, axis])]] = False
        return np.asarray(real)

    def is_square(self, state: Descent, axis: Rows, side: Array) -> Mask:
        """Whether a wall is just past each point, and stays there when another coordinate moves."""
        k, each = self.density.size, np.arange(len(state))
        unit, points = state.unit[:, :k], state.point[:, :k].copy()
        past = PAST * unit[each, axis] + 4 * EPSILON * np.abs(points[each, axis])
        points[each, axis] += side * past
        aside = ASIDE * unit * (state.low < state.high)[:, :k]
        aside[each, axis] = 0.0
        probes = points[:, None] + aside[:, None] * np.vstack([np.eye(k), -np.eye(k)])
        cost = self(probes.reshape(-1, k), np.repeat(state.rows, 2 * k))[0]
        return np.asarray(np.isinf(cost).reshape(-1, 2 * k).all(axis=1))


@dataclass
class Tied:
    """The cost with a further coordinate for each of `elements` of `view`, tied to it by a penalty.

    Holding that coordinate holds the quantity, so any quantity is profiled as an axis is.
    `widths` has a row for each data set.
    """

    box: Box
    view: View
    elements: Rows
    widths: Array

    @classmethod
    def of(cls, box: Box, view: View, elements: Rows, state: Descent) -> "Tied":
        """With widths that suit `state`, which has one problem for each data set in it."""
        tied = cls(box, view, elements, np.full((box.density.count, len(elements)), np.nan))
        reach = np.minimum(state.unit, 1 / np.sqrt(state.bend)) * (state.low < state.high)
        errors = np.linalg.norm(tied.normals(state) * reach[:, None], axis=2)
        tied.widths[state.rows] = PENALTY_WIDTH * errors
        return tied

    def __call__(self, points: Array, rows: Rows) -> tuple[Array, Array]:
        own, targets = np.hsplit(points, [self.box.density.size])
        cost, slope = self.box(own, rows)
        strain = (self.quantities(points, rows) - targets) / self.widths[rows]
        pull = strain / self.widths[rows]
        cost += dot(strain, strain) / 2
        slope = np.hstack([slope + self._gradient(own, rows, pull), -pull])
        return np.where(np.isfinite(cost + slope.sum(axis=1)), cost, np.inf), slope

    def quantities(self, points: Array, rows: Rows) -> Array:
        return self.view(self.box.coordinates(points), rows)[:, self.elements]

    def shortfall(self, state: Descent) -> Array:
        """How much farther one quantity must go for its own rise to make up for the penalty."""
        return np.asarray(np.square(self.widths[state.rows, 0]) * np.abs(state.slope[:, -1]) / 2)

    def normals(self, state: Descent) -> Array:
        """The gradient of each quantity: (problems, quantities, coordinates)."""
        units = np.eye(len(self.elements))
        each = [np.tile(unit, (len(state), 1)) for unit in units]
        return np.stack([self._gradient(state.point, state.rows, unit) for unit in each], axis=1)

    def extended(self, state: Descent) -> Descent:
        """The same problems with the further coordinates, held at the quantities' own values."""
        values, widths = self.quantities(state.point, state.rows), self.widths[state.rows]
        more, zeros = values.shape[1], np.zeros(values.shape)
        minus = np.broadcast_to(-np.eye(more), (len(state), more, more))
        strain = np.concatenate([self.normals(state), minus], axis=2) / widths[..., None]
        hessian = np.pad(state.hessian, ((0, 0), (0, more), (0, more)))
        return Descent(
            state.rows.copy(),
            np.hstack([state.point, values]),
            state.cost.copy(),
            np.hstack([state.slope, zeros]),
            hessian + strain.swapaxes(1, 2) @ strain,
            np.hstack([state.low, zeros - np.inf]),
            np.hstack([state.high, zeros + np.inf]),
            np.hstack([state.held, zeros == 0]),
            np.hstack([state.unit, widths / PENALTY_WIDTH]),
            state.converged.copy(),
        )

    def _gradient(self, points: Array, rows: Rows, weights: Array) -> Array:
        spread = np.zeros((len(points), len(self.view.names)))
        spread[:, self.elements] = weights
        gradient = self.view.gradient(self.box.coordinates(points), spread, rows)
        return np.asarray(gradient / self.box.stretch(points))
