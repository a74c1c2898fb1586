"""Starts from a sweep along a bounded range that has more peaks than restarts could visit."""

import math

import numpy as np

from bothways.inference.model.density import Density
from bothways.inference.optimise.state import State
from bothways.results import Array

FIRST_POINTS, MOST_POINTS = 64, 200_000
# Among very many peaks a third of the first points are dips. With fewer, the range is just wide.
FEWEST_DIPS = 6
# Data values touched by one sweep: 40,000 peaks' widths for 100,000 readings.
BUDGET = 4e9
# With a point to each width of a peak, a sweep sees at least this share of its height.
SEEN = 0.7
MOST_STARTS = 16


def swept_starts(density: Density, best: State, axis: int, tried: int) -> Array:
    """The tallest peaks along `axis`; none if `tried` starts would have met them all anyway.

    Every peak is taken to be about as wide as the `best` one, as for a frequency or a delay.
    """
    share = 1 / (1 + np.exp(-best.point[0, axis]))
    level = np.nanmedian(rough := _sweep(density, best, axis, FIRST_POINTS)[1])
    dips = np.sum(rough[1:-1] < np.minimum(rough[:-2], rough[2:]) - 1e-3)
    height = np.fmax(level - best.cost[0], 1)
    width = best.sd[0, axis] * share * (1 - share) * np.sqrt(2 * height)
    if dips < FEWEST_DIPS or not 0 < width * tried < 4:
        return best.point[:0]
    affordable = min(BUDGET / (density.observations + 20 * density.size), MOST_POINTS)
    count = math.ceil(min(1 / width, affordable))
    points, cost = _sweep(density, best, axis, max(count, FIRST_POINTS))
    gain = np.pad(np.nan_to_num(level - cost, nan=-np.inf), 1, constant_values=-np.inf)
    inner = gain[1:-1]
    peaks = np.flatnonzero((inner > gain[:-2]) & (inner >= gain[2:]) & (inner > SEEN * gain.max()))
    return np.asarray(points[peaks[np.argsort(cost[peaks])[:MOST_STARTS]]])


def _sweep(density: Density, best: State, axis: int, count: int) -> tuple[Array, Array]:
    """Even steps along `axis`, each with one Newton step of the rest, and the cost it promises."""
    share, points = (np.arange(count) + 0.5) / count, np.repeat(best.point, count, axis=0)
    points[:, axis] = np.log(share / (1 - share))
    cost, slope = density(points)
    others = best.free[0] & (np.arange(density.size) != axis)
    unit = best.sharpness[0, others]
    root = best.inverse[0][:, others] / unit
    step = -(slope[:, others] / unit) @ np.linalg.pinv(root.T @ root) / unit
    points[:, others] += step
    return points, cost + np.vecdot(slope[:, others], step) / 2
