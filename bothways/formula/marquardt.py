"""Marquardt's method for many small data sets at once: one at a time would be all overhead."""

from collections.abc import Iterable

import numpy as np

from bothways.formula.descent import Mask
from bothways.formula.surface import ProjectedSurface
from bothways.results import Array

STEPS = 25
SMALL_GAIN = 1e-7  # of the cost: a step that gains less is taken on trust


def downhill(
    surface: ProjectedSurface, starts: Iterable[Array], least_gain: float
) -> tuple[Array, Array, Mask]:
    """Each data set from the best of `starts`, which are one point or a point for each.

    Returns the points, their costs, and whether they are optima.
    """
    count, k = len(surface.y), len(surface.names)
    tried = [surface.completed(np.broadcast_to(own, (count, k))) for own in starts]
    points, costs = map(np.array, zip(*tried, strict=True))
    best = costs.argmin(axis=0), np.arange(count)
    points, costs = points[best], costs[best]
    damping, gain = np.full(count, 1e-4), np.ones(count)
    for _ in range(STEPS):
        if not len(live := np.flatnonzero(np.isfinite(costs) & (gain > least_gain))):
            break
        residual, jacobian = surface.rows(live).residuals(points[live].T[:, :, None])
        across = jacobian.transpose(0, 2, 1)
        normal, slope = across @ jacobian, (across @ residual[:, :, None])[:, :, 0]
        scale = np.sqrt(normal.diagonal(axis1=1, axis2=2))
        normal = normal / scale[:, None] / scale[:, :, None] + damping[live, None, None] * np.eye(k)
        step = np.linalg.solve(normal, -(slope / scale)[:, :, None])[:, :, 0] / scale
        gain[live] = -np.sum(slope * step, axis=1) / costs[live]
        trial, better = np.clip(points[live] + step, *surface.bounds.T), gain[live] < SMALL_GAIN
        if len(far := live[~better]):
            trial[~better], lower = surface.rows(far).completed(trial[~better])
            better[~better], costs[far] = lower < costs[far], np.minimum(lower, costs[far])
        points[live[better]] = trial[better]
        damping[live] = np.clip(damping[live] * np.where(better, 0.05, 30), 1e-12, 1e3)
    return points, costs, gain < SMALL_GAIN
