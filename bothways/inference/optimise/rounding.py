"""Costs in which large terms cancel, as with huge counts, so that only the gradient is precise."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss

from bothways.inference.model.density import Rows
from bothways.inference.optimise.state import Objective, State
from bothways.results import Array

SEGMENTS = 16
# Each segment is this share of an error, and at most this share of the coordinate itself.
OF_AN_ERROR, OF_THE_POINT = 1e-3, 1e-7
# Rounding beyond this would show in an interval's ends.
NOTICEABLE = 1e-6
NODES, WEIGHTS = leggauss(6)


def measure_cancellation(objective: Objective, state: State) -> Array:
    """How far the cost strays from the integral of its gradient, over steps too short to bend."""
    count, k = state.point.shape
    with np.errstate(divide="ignore"):
        size = np.minimum(OF_AN_ERROR / state.sharpness, OF_THE_POINT * np.abs(state.point))
    walk = np.random.default_rng(0).uniform(-1, 1, (SEGMENTS + 1, k))
    points = state.point[:, None] + walk * (size * state.free)[:, None]
    cost, slope = objective(points.reshape(-1, k), np.repeat(state.rows, SEGMENTS + 1))
    slope = np.where(state.free[:, None], slope.reshape(points.shape), 0.0)
    expected = (np.diff(points, axis=1) * (slope[:, 1:] + slope[:, :-1]) / 2).sum(axis=2)
    miss = np.abs(np.diff(cost.reshape(count, -1), axis=1) - expected)
    # Across a corner the gradient jumps, and that is no rounding.
    miss -= np.abs(np.diff(points, axis=1) * np.diff(slope, axis=1)).sum(axis=2)
    return np.asarray(2 * np.quantile(np.where(np.isfinite(miss), miss, 0), 0.8, axis=1).clip(0))


@dataclass
class Integrated:
    """The cost as the integral of its gradient from `anchor`, which has one row a data set.

    The way is straight in the parameter itself for a coordinate with a bound on its `side`.
    """

    objective: Objective
    anchor: State
    side: Array

    def __call__(self, points: Array, rows: Rows) -> tuple[Array, Array]:
        cost, slope = self.objective(points, rows)
        which = np.searchsorted(self.anchor.rows, rows)
        start, side = self.anchor.point[which], self.side[which]
        share = (NODES[:, None, None] + 1) / 2
        ratio = np.exp(side * (points - start))
        blend = share + (1 - share) * ratio
        way = np.where(side == 0, start + share * (points - start), points - side * np.log(blend))
        speed = np.where(side == 0, points - start, side * (ratio - 1) / blend)
        slopes = self.objective(np.vstack(list(way)), np.tile(rows, len(NODES)))[1]
        rise = WEIGHTS / 2 @ (slopes.reshape(way.shape) * speed).sum(axis=2, where=speed != 0)
        # Far away the integral is the worse of the two.
        plain = cost - self.anchor.cost[which]
        return np.where(np.abs(rise - plain) < 4 * self.anchor.rounding[which], rise, plain), slope
