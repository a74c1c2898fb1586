"""Intervals read from a slice: −2 ln L rises by z² with the other parameters held.

That is a common mistake, which a study can show up.
"""

import numpy as np

from bothways.inference import Density, Rows
from bothways.results import Array

PRECISION = 1e-4  # of an end's distance from the estimate
MOST_STEPS = 80
ON_THE_BOUND = 700.0  # a coordinate that its transform takes to the bound, and that stays finite


def slice_intervals(
    density: Density, rows: Rows, values: Array, costs: Array, errors: Array, z: float
) -> Array:
    """Of shape (rows, parameters, 2). `errors`, where they are known, are the first guess."""
    intervals = np.repeat(values[..., None], 2, axis=2)
    guesses = z * np.where(errors > 0, errors, np.where(values == 0, 1.0, np.abs(values)))
    for i, end in np.ndindex(values.shape[1], 2):
        own = np.flatnonzero((errors[:, i] != 0) & np.isfinite(values).all(axis=1))
        direction = (2 * end - 1) * np.eye(values.shape[1])[i]
        reach = _reach(density, rows[own], values[own], costs[own], direction, guesses[own, i], z)
        intervals[own, i, end] += direction[i] * reach
    return intervals


@np.errstate(all="ignore")
def _reach(
    density: Density,
    rows: Rows,
    values: Array,
    costs: Array,
    direction: Array,
    guess: Array,
    z: float,
) -> Array:
    """How far each slice runs before it has risen enough or left the parameter space.

    The root of the rise is nearly in proportion to the step. Where that misleads, it bisects.
    """
    step, inside, outside = guess.copy(), np.zeros(len(rows)), np.full(len(rows), np.inf)
    left = np.arange(len(rows))
    for _ in range(MOST_STEPS):
        if not len(left):
            break
        points = density.coordinates(values[left] + step[left, None] * direction, rows[left])
        points = np.nan_to_num(points, nan=np.nan, posinf=ON_THE_BOUND, neginf=-ON_THE_BOUND)
        cost = np.where(np.isnan(points).any(axis=1), np.inf, density(points, rows[left])[0])
        height = np.sqrt(2 * np.maximum(cost - costs[left], 0))
        within = height < z
        inside[left[within]], outside[left[~within]] = step[left[within]], step[left[~within]]
        aimed = step[left] * np.minimum(z / height, 4)
        found = np.abs(height - z) < PRECISION * z
        usable = found | (aimed > inside[left]) & (aimed < outside[left]) & (height < 2 * z)
        step[left] = np.where(usable, aimed, (inside[left] + outside[left]) / 2)
        width = outside[left] - inside[left]
        left = left[
            ~found & ~(width < PRECISION * np.maximum(inside[left], PRECISION * guess[left]))
        ]
    step[left[np.isinf(outside[left])]] = np.inf
    return step
