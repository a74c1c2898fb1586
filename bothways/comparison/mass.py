"""Where a density of one or two parameters has its mass, found with no help from the optimiser."""

import numpy as np
from scipy import ndimage, special

from bothways.checking.densities import LogDensity
from bothways.results import Array

# Points on each axis of the first grid, for one parameter and for two.
GRID_POINTS = {1: 2001, 2: 61}
# The grid reaches 1e20 from a bound or from zero, and as near as 1e-20 to a bound.
REACH = 46.0
PEAKS_CLIMBED, MOST_STEPS = 8, 120
STENCIL = np.array([0, -0.5, 0.5, -1, 1])
# In ln p: a climb ends when all of its stencil is this close to the top.
LEVEL = 0.01


def survey(log_density: LogDensity, ranges: Array) -> tuple[Array, Array]:
    """The tops of the highest peaks of a grid over all of `ranges`, best first, and that grid.

    Heights are of mass and not of density, so a spike against a bound counts for what it holds.
    """
    k = len(ranges)

    def log_mass(places: Array) -> Array:
        points, log_volume = _stretched(places.reshape(-1, k), ranges)
        heights = log_density(points) + log_volume
        return np.where(np.isfinite(heights), heights, -np.inf).reshape(places.shape[:-1])

    # Places are closest near zero, where most parameters are.
    axis = np.sinh(np.linspace(-1, 1, GRID_POINTS[k]) * np.arcsinh(REACH))
    grid = _product(axis, k)
    heights = log_mass(grid)
    is_peak = (heights == ndimage.maximum_filter(heights, 3)) & np.isfinite(heights)
    highest = np.argsort(-heights[is_peak])[:PEAKS_CLIMBED]
    steps = _product(np.gradient(axis), k)[is_peak][highest]
    tops = _climb(log_mass, grid[is_peak][highest], steps)
    if len(tops):
        tops = tops[np.argsort(-log_mass(tops))]
    return _stretched(tops, ranges)[0], _stretched(grid.reshape(-1, k), ranges)[0]


def _climb(log_mass: LogDensity, places: Array, steps: Array) -> Array:
    """A pattern search from each of `places`. It needs no gradient, so a cliff cannot stop it."""
    stencil = _product(STENCIL, places.shape[1]).reshape(-1, places.shape[1])
    climbing = np.arange(len(places))
    for _ in range(MOST_STEPS):
        if not len(climbing):
            break
        trials = places[climbing, None] + steps[climbing, None] * stencil
        trials = np.clip(trials, -REACH, REACH)
        heights = log_mass(trials)
        best = heights.argmax(axis=1)
        places[climbing] = trials[np.arange(len(best)), best]
        steps[climbing] *= np.where(np.abs(stencil[best]) == 1, 1.5, 0.5)
        allowed = np.where(np.isfinite(heights), heights, np.inf)
        alone = np.isfinite(heights).sum(axis=1) == 1
        climbing = climbing[alone | (heights.max(axis=1) - allowed.min(axis=1) > LEVEL)]
    return places


def _product(axis: Array, k: int) -> Array:
    return np.stack(np.meshgrid(*[axis] * k, indexing="ij"), axis=-1)


def _stretched(places: Array, ranges: Array) -> tuple[Array, Array]:
    """The parameters at `places`, and the logarithm of their volume for each unit of place."""
    points, log_volume = np.empty_like(places), np.zeros(len(places))
    for i, (low, high) in enumerate(ranges):
        t = places[:, i]
        if np.isfinite(high - low):
            points[:, i] = low + (high - low) * special.expit(t)
            log_volume += special.log_expit(t) + special.log_expit(-t)
        elif np.isfinite(low) or np.isfinite(high):
            points[:, i] = low + np.exp(t) if np.isfinite(low) else high - np.exp(t)
            log_volume += t
        else:
            points[:, i] = np.sinh(t)
            log_volume += np.log(np.cosh(t))
    return points, log_volume
