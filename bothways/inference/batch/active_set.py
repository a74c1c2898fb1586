"""The Newton step within limits, for many small problems: a primal active-set method."""

from typing import Any, cast

import numba
import numpy as np

# A coordinate has no effect if one unit of it changes the cost by less than this.
NO_EFFECT = 1e-7
# A Hessian that is not positive definite has its diagonal raised by this share, then 4, 16, …
# times as much.
FIRST_SHIFT, MOST_SHIFTS = 0.03, 24
# In units: the step off a crest, such as a width of zero can be, where there is next to no slope.
LEAST_STRIDE = 0.1


def _compiled[F](function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


@_compiled
def _factorise(hessian: Any, size: Any, shift: float, free: Any, lower: Any) -> float:
    """Cholesky's factor of the free part. Returns the least pivot, as a share of its `size`."""
    least = 1.0
    for i in range(len(free)):
        for j in range(i + 1):
            if free[i] and free[j]:
                rest = hessian[i, j] + (shift * size[i] if i == j else 0.0)
                for m in range(j):
                    rest -= lower[i, m] * lower[j, m]
                if i > j:
                    lower[i, j] = rest / lower[j, j]
                elif rest > shift * size[i] / 4:
                    lower[i, i], least = np.sqrt(rest), min(least, rest / size[i])
                else:
                    return 0.0
            else:
                lower[i, j] = i == j
    return least


@_compiled
def _direction(hessian: Any, slope: Any, size: Any, free: Any, lower: Any, way: Any) -> float:
    """Newton's direction for the free part. Returns the least pivot, 0 if it took a shift."""
    pivot = _factorise(hessian, size, 0.0, free, lower)
    if pivot == 0:
        for power in range(MOST_SHIFTS):
            if _factorise(hessian, size, FIRST_SHIFT * 4.0**power, free, lower) > 0:
                break
    k = len(free)
    for i in range(k):
        way[i] = -slope[i] if free[i] else 0.0
        for j in range(i):
            way[i] -= lower[i, j] * way[j]
        way[i] /= lower[i, i]
    for i in range(k - 1, -1, -1):
        for j in range(i + 1, k):
            way[i] -= lower[j, i] * way[j]
        way[i] /= lower[i, i]
    return pivot


@_compiled
def newton_targets(
    hessians: Any, slopes: Any, points: Any, low: Any, high: Any, held: Any, unit: Any
) -> tuple[Any, Any]:
    """Where each quadratic model is least within its limits, and how definite it is there.

    The second is the least pivot of the coordinates that are not on a limit: 1 if they are
    uncorrelated, and 0 at a saddle or on a ridge. A coordinate with no effect stays where it is.
    """
    count, k = points.shape
    targets, pivots = points.copy(), np.zeros(count)
    lower, size, way, slope = np.zeros((k, k)), np.zeros(k), np.zeros(k), np.zeros(k)
    movable, free = np.zeros(k, np.bool_), np.zeros(k, np.bool_)
    for b in range(count):
        hessian, x = hessians[b], targets[b]
        for i in range(k):
            slope[i] = slopes[b, i]
            size[i] = max(abs(hessian[i, i]), 1e-2 * abs(slope[i]) / unit[b, i])
            movable[i] = not held[b, i] and size[i] * unit[b, i] ** 2 > NO_EFFECT
            free[i] = movable[i] and low[b, i] < x[i] < high[b, i]
        for _ in range(3 * k + 1):
            pivots[b] = _direction(hessian, slope, size, free, lower, way)
            share, blocked = 1.0, -1
            for i in range(k):
                room = (high[b, i] if way[i] > 0 else low[b, i]) - x[i]
                if way[i] != 0 and room / way[i] <= share:
                    share, blocked = room / way[i], i
            for i in range(k):
                x[i] += share * way[i]
                for j in range(k):
                    slope[j] += hessian[j, i] * share * way[i]
            if blocked >= 0:
                x[blocked] = high[b, blocked] if way[blocked] > 0 else low[b, blocked]
                free[blocked] = False
                # On a model that is not convex, letting it go again could go round in circles.
                movable[blocked] = pivots[b] > 0
                continue
            pulled = -1
            for i in range(k):
                inwards = slope[i] < 0 if x[i] <= low[b, i] else slope[i] > 0
                if movable[i] and not free[i] and inwards:
                    pulled = i
            if pulled < 0:
                break
            free[pulled] = True
        for i in range(k):
            stride = LEAST_STRIDE * unit[b, i]
            if free[i] and hessian[i, i] < 0 and abs(x[i] - points[b, i]) < stride:
                x[i] = min(
                    max(points[b, i] - np.sign(slopes[b, i]) * stride, low[b, i]), high[b, i]
                )
    return targets, pivots
