"""The profile interval of a parameter that is Gaussian at each value t of another."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from bothways.analytic._linear_marginals import Normal
from bothways.results import Array


def ridge_interval(
    conditional: Callable[[Array], Normal], room: Callable[[Array], Array], grid: Array
) -> Array:
    """The extremes of mean ± sd·√room over the span of `grid`, which is t's own interval.

    `room` is how far the profile deviance at t is below the interval's level.
    """

    def furthest(side: int) -> float:
        def shortfall(t: Array) -> Array:
            part, left = conditional(t), room(t)
            return np.where(left > -1e-9, -side * part.mean - part.sd * np.abs(left) ** 0.5, np.inf)

        coarse = shortfall(grid)
        best = int(np.clip(np.argmin(coarse), 1, len(grid) - 2))
        low, high = grid[best - 1], grid[best + 1]
        with np.errstate(invalid="ignore"):
            fine = minimize_scalar(
                lambda u: shortfall(np.array([low + u * (high - low)]))[0], bounds=(0, 1)
            )
        return float(-side * min(fine.fun, coarse.min()))

    return np.array([furthest(-1), furthest(1)])
