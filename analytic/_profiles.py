"""Optima and profile intervals along one parameter.

A deviance is Δ(−2 ln L), or the same of a posterior density: zero at the optimum.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq

from bothways.results import Array, Estimate, Kind
from bothways.results.levels import normal_quantile

type Curve = Callable[[float], Any]
type Bounds = Sequence[float] | Array

EVERYWHERE = (-math.inf, math.inf)
POSITIVE = (0.0, math.inf)
CHUNK = 2**17


def root(curve: Curve, a: float, b: float) -> float:
    """Where `curve` changes sign between `a` and `b`, to rounding error at any scale."""
    tolerance = max(1e-40 * abs(b - a), 5e-324)
    # Squashed, since the curve may be infinite at a bound.
    return float(brentq(lambda x: math.atan(curve(x)), a, b, xtol=tolerance, maxiter=2000))


def crossing(curve: Curve, height: float, start: float, step: float, bound: float) -> float:
    """Where `curve` rises through `height` between `start` and `bound`; `bound` if it never does.

    `step` is a guess of the distance.
    """
    step = math.copysign(max(step, math.ulp(start)), bound - start)
    inside = start
    while inside != bound:
        outside = min(inside + step, bound) if step > 0 else max(inside + step, bound)
        if math.isfinite(outside) and curve(outside) >= height:
            return root(lambda x: curve(x) - height, inside, outside)
        inside, step = outside, 2 * step
    return bound


def profile_interval(
    deviance: Curve, level: float, optima: Bounds, step: float, bounds: Bounds = EVERYWHERE
) -> Array:
    """The smallest interval that holds every point with deviance below z².

    `optima` lists the deviance's local minima, and `step` is roughly an error bar.
    """
    height = normal_quantile(level) ** 2
    inside = [float(x) for x in optima if len(optima) == 1 or deviance(x) < height]
    ends = zip((min(inside), max(inside)), bounds, strict=True)
    return np.array([crossing(deviance, height, start, step, float(end)) for start, end in ends])


def single_optimum(
    kind: Kind,
    name: str,
    value: float,
    sd: float,
    deviance: Curve,
    bounds: Bounds = POSITIVE,
    notes: tuple[str, ...] = (),
) -> Estimate:
    """The MLE or MAP of a one-parameter problem. On a bound, `sd` serves only as a scale."""
    on_edge = value in bounds
    return Estimate(
        kind=kind,
        names=[name],
        value=np.array([value], dtype=float),
        cov=np.array([[math.nan if on_edge else sd**2]]),
        ends=lambda level: profile_interval(deviance, level, [value], sd, bounds)[None],
        raised=frozenset({"at_bound"} if on_edge else ()),
        notes=notes,
    )


def summits(slope: Callable[[Array], Array], grid: Array) -> Array:
    """The local maxima of a curve over the sorted `grid`, ends included, found from its slope."""

    def at(x: float) -> float:
        return float(slope(np.array([x]))[0])

    rising = slope(grid) > 0
    found = [] if rising[0] else [grid[0]]
    for i in np.flatnonzero(rising[:-1] & ~rising[1:]):
        a, b = grid[i : i + 2]
        # A slope within rounding of zero may change sign when it is computed alone.
        found.append(a if at(a) <= 0 else b if at(b) > 0 else root(at, a, b))
    return np.array([*found, grid[-1]] if rising[-1] else found)


def curvature_cov(information: Array, free: Any) -> Array:
    """The inverse of the `free` parameters' block; NaN for those on a bound."""
    cov = np.full(information.shape, np.nan)
    block = np.ix_(free, free)
    scale = np.sqrt(np.abs(np.diag(information[block])))
    cov[block] = np.linalg.inv(information[block] / scale / scale[:, None]) / scale / scale[:, None]
    return cov


def count_deviance(count: float, mean: Any) -> Any:
    """2[m − n + n·ln(n/m)] for a count n of Poisson mean m, without cancellation at large n."""
    if count == 0:
        return 2 * np.asarray(mean)
    excess = (np.asarray(mean) - count) / count
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = np.where(excess > -0.5, np.log1p(excess), np.log(np.divide(mean, count)))
        return np.where(np.isinf(excess), np.inf, 2 * count * (excess - log_ratio))


def on_support(log_density: Callable[[Array], Any], bounds: Bounds) -> Callable[[Array], Array]:
    """A function of one parameter as a function of points (m, 1), −∞ outside `bounds`."""

    def at(points: Array) -> Array:
        x = np.asarray(points, dtype=float)[:, 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where((bounds[0] <= x) & (x <= bounds[1]), log_density(x), -np.inf)

    return at


def in_chunks(function: Callable[[Array], Array], points: Array, width: int) -> Array:
    """`function(points)` with bounded memory, when each point takes `width` numbers of work."""
    pieces = min(len(points), math.ceil(len(points) * width / CHUNK))
    return np.concatenate([function(piece) for piece in np.array_split(points, max(pieces, 1))])
