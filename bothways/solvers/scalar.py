"""Roots, maxima and minima along one variable, and sums that stay within memory."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bothways.results import Array
from bothways.results.truth import EVERYWHERE, Bounds

type Function = Callable[[float], Any]
type Indices = NDArray[np.intp]

CHUNK = 2**17  # numbers at a time, so that the temporaries stay in the cache
NARROW = 1e-6  # a bracket's width, as a share of its distance from zero
DIPS_REFINED = 3  # a grid can misjudge which of several dips is the deepest
ZOOM = np.linspace(0, 1, 5)
MOST_ZOOMS = 27  # each makes a bracket four times narrower, and 4²⁷ is 1/eps
NO_WIDTH = 1e-9  # as a share of a bracket
LEVEL = 1e-11  # a bracket whose values are this near each other holds nothing lower


def root(function: Function, a: float, b: float) -> float:
    """Where `function` changes sign between `a` and `b`, to rounding error at any scale."""
    from scipy.optimize import brentq  # slow to import, and a straight line has no use for it

    # Brent's method stops a few floats short, which matters in a bracket that holds few.
    origin = a if abs(b - a) < NARROW * abs(a) else 0.0
    tolerance = max(1e-40 * abs(b - a), math.ulp(origin))

    def squashed(offset: float) -> float:
        """The function may be infinite at a bound."""
        return math.asinh(min(max(function(origin + offset), -1e300), 1e300))

    return float(origin + brentq(squashed, a - origin, b - origin, xtol=tolerance, maxiter=2000))


def crossing(function: Function, height: float, start: float, step: float, bound: float) -> float:
    """Where `function` rises through `height` from `start` towards `bound`; `bound` if never.

    `step` is a guess of the distance.
    """
    excess = cache(lambda x: float(function(x)) - height)
    step = math.copysign(max(step, math.ulp(start)), bound - start)
    inside = start
    while inside != bound:
        outside = min(inside + step, bound) if step > 0 else max(inside + step, bound)
        if math.isfinite(outside) and excess(outside) >= 0:
            return root(excess, inside, outside) if excess(inside) < 0 else inside
        inside, step = outside, 2 * step
    return bound


def peak(slope: Function, start: float, step: float, bounds: Bounds = EVERYWHERE) -> float:
    """The maximum within `bounds` of a function that has only one, found from its slope."""
    slope = cache(slope)
    if (side := float(np.sign(slope(start)))) == 0:
        return start
    return crossing(lambda x: -side * slope(x), 0, start, step, bounds[side > 0])


def first_whole(holds: Callable[[Any], Any], low: Any, high: Any) -> Any:
    """The least whole number from `low` at which `holds`, as it does from there on; else `high`.

    The two ends are arrays of one shape, and each element is a search of its own.
    """
    low, high = np.array([low, high], dtype=np.int64)
    while np.any(low < high):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)  # their sum could overflow
        is_past = holds(middle) | (low == high)
        low, high = np.where(is_past, low, middle + 1), np.where(is_past, middle, high)
    return high


def inverse(cdf: Callable[[Any], Any], q: Any) -> Any:
    """Quantiles to the last digit, however long the tails: floats sort as their bits do."""

    def as_float(bits: Any) -> Any:
        return np.copysign(np.asarray(np.abs(bits)).view(float), bits)

    q = np.asarray(q, dtype=float)
    end = np.full(q.shape, np.inf).view(np.int64)
    found = as_float(first_whole(lambda bits: cdf(as_float(bits)) >= q, -end, end))
    return np.select([(q >= 0) & (q < 1), q == 1], [found, np.inf], np.nan)


def local_maxima(slope: Callable[[Array], Array], grid: Array) -> Array:
    """Every local maximum over the sorted `grid`, ends included, found from the slope."""

    def at(x: float) -> float:
        return float(slope(np.array([x]))[0])

    rising = slope(grid) > 0
    turns = np.flatnonzero(rising[:-1] & ~rising[1:])
    inner = [peak(at, a, b - a, (a, b)) for a, b in zip(grid[turns], grid[turns + 1], strict=True)]
    return np.concatenate([grid[:1][~rising[:1]], inner, grid[-1:][rising[-1:]]])


def minima(functions: Callable[[Array], Array], grid: Array, tolerance: float = LEVEL) -> Array:
    """The least value of each of p functions, over a sorted `grid` that shows their dips.

    `functions` maps places (m, p), or (m, 1) for them all, to values (m, p).
    """
    values = functions(grid[:, None])
    padded = np.pad(values, ((1, 1), (0, 0)), constant_values=np.inf)
    dips = np.where((values < padded[:-2]) & (values <= padded[2:]), values, np.inf)
    count = np.clip(np.isfinite(dips).sum(axis=0).max(), 1, DIPS_REFINED)
    found = values.min(axis=0)
    for index in np.argsort(dips, axis=0)[:count]:
        # Two nodes either way, since a neighbour may be only a rounding error away.
        bracket = grid.take([index - 2, index, index + 2], mode="clip")
        found = np.minimum(found, _zoom(functions, bracket, tolerance))
    return np.asarray(found)


def in_chunks(function: Callable[[Any], Array], points: Any, width: int) -> Array:
    """`function(points)` with bounded memory, when each point takes `width` numbers of work."""
    pieces = min(len(points), math.ceil(len(points) * width / CHUNK))
    if pieces <= 1:
        return function(points)
    return np.concatenate([function(piece) for piece in np.array_split(points, pieces)])


def condense(places: Array, terms: Array, bins: int, order: int) -> tuple[Array, Array]:
    """Nodes and weights such that terms @ f(places) = weights @ f(nodes), for any smooth f.

    Within each of `bins` equal bins, f is taken as a polynomial through `order` nodes.
    """
    from numpy.polynomial import chebyshev

    low, width = places.min(), np.ptp(places) / bins
    if width == 0:
        return places[:1], terms.sum(axis=1, keepdims=True)
    place, local = (places - low) / width, chebyshev.chebpts1(order)
    which = np.minimum(place.astype(int), bins - 1)
    series = chebyshev.chebvander(2 * (place - which) - 1, order - 1).T
    moments = [[np.bincount(which, term * row, bins) for row in series] for term in terms]
    weights = np.linalg.solve(chebyshev.chebvander(local, order - 1).T, moments)
    nodes = low + width * (np.arange(bins) + (1 + local[:, None]) / 2)
    return nodes.ravel(), weights.reshape(len(terms), -1)


def _zoom(functions: Callable[[Array], Array], bracket: Array, tolerance: float) -> Array:
    """Narrow the rows (left, best so far, right), for all the functions at once."""
    for _ in range(MOST_ZOOMS):
        left, best, right = bracket
        places = np.vstack(
            [best + np.outer(ZOOM[:0:-1], left - best), best + np.outer(ZOOM, right - best)]
        )
        values, middle = functions(places), len(ZOOM) - 1
        # At an end of the grid one side has no width, and rounding must not lead into it.
        values = np.where(abs(places - best) <= NO_WIDTH * (right - left), values[middle], values)
        index = np.where(values.min(axis=0) < values[middle], values.argmin(axis=0), middle)
        index = np.clip([index - 1, index, index + 1], 0, len(places) - 1)
        bracket, heights = (np.take_along_axis(part, index, 0) for part in (places, values))
        if np.all((values <= heights[1] + tolerance) | np.isinf(values)):
            break
    return np.asarray(heights[1])
