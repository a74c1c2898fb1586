"""How far out a logarithmic coordinate can go before the cost is lost in rounding.

A censored t, for one, levels off as nu grows, and then turns to noise that has dips of any depth.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bothways.inference.model.density import Density, Rows
from bothways.inference.optimise.boundary import FAR_OUT
from bothways.inference.optimise.state import State
from bothways.results import Array

RUNGS: Array = np.arange(4.0, 45.0)
# No fit or profile goes where the cost is this much higher.
OUT_OF_REACH = 100.0
MOST_WAYS = 12
# So many rungs of steady levelling come before the noise, which then grows by this factor.
STEADY, GROWTH = 4, 1e3
# The most that the cost may still bend where it has levelled off.
QUIET = 1e-2
# The horizon is so many rungs short of the noise, where the cost still slopes the right way.
MARGIN = 1


def find_horizon(density: Density, state: State) -> Array | None:
    """The least and greatest trustworthy value of each coordinate, if there is any such limit."""
    point, axes = state.point[0], np.flatnonzero(density.logarithmic & state.free[0])
    if not len(axes):
        return None
    axes, signs = np.tile(axes, 2), np.repeat([-1.0, 1.0], len(axes))

    def costs(ways: Rows, depths: Array) -> Array:
        """NaN where a finite cost has no gradient."""
        points = np.tile(point, (len(ways), len(depths), 1))
        points[np.arange(len(ways)), :, axes[ways]] = np.outer(signs[ways], depths)
        cost, slope = density(points.reshape(-1, len(point)))
        cost = np.where(np.isfinite(cost), cost + 0 * slope.sum(axis=1), np.inf)
        return cost.reshape(points.shape[:2])

    rise = costs(np.arange(len(axes)), np.array([FAR_OUT]))[:, 0] - state.cost[0]
    depth = signs * point[axes]
    ways = np.flatnonzero(~(rise > OUT_OF_REACH) | (depth > FAR_OUT))
    ways = ways[np.argsort(-depth[ways], kind="stable")[:MOST_WAYS]]
    horizon = np.outer([-np.inf, np.inf], np.ones(len(point)))
    for way, along in zip(ways, costs(ways, RUNGS), strict=True):
        last = _last_sound(along)
        if np.isinf(last) or (state.regular[0] and depth[way] > last):  # noise makes no parabola
            continue
        ends = np.tile(point, (2, 1))
        ends[:, axes[way]] = signs[way] * (last + MARGIN + np.array([3, 4]))
        # A parameter that has rounded to its bound, as a probability does to 1, lost no digits.
        if not np.array_equal(*density.parameters(ends)):
            horizon[int(signs[way] > 0), axes[way]] = signs[way] * last
    return horizon if np.isfinite(horizon).any() else None


def _last_sound(costs: Array) -> float:
    """Of the `RUNGS`; infinite unless the cost levels off, and then turns to NaN or to noise."""
    bend = np.diff(costs, 2)
    shrinks = (bend[1:] / bend[:-1] > 0) & (np.abs(bend[1:]) < np.abs(bend[:-1]))
    is_steady = sliding_window_view(shrinks, STEADY).all(axis=1)
    ends = np.flatnonzero(is_steady[:-1] & ~is_steady[1:]) + STEADY
    if not len(ends := ends[np.abs(bend[ends]) < QUIET]):
        return np.inf
    end, size = ends[0], np.abs(bend[ends[0] :])
    heard = bend[end:][size > 1e-7 + 1e-13 * abs(costs[end])]
    is_erratic = np.count_nonzero(np.diff(np.sign(heard))) >= 3
    is_lost = np.isnan(costs[end + 3]) or (is_erratic and (size > GROWTH * size[0]).any())
    return float(RUNGS[end - MARGIN]) if is_lost else np.inf
