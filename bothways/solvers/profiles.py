"""Optima with their profile intervals, curves and contours.

A deviance is Δ(−2 ln L), or the same of a posterior density: zero at the optimum.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bothways.results import Array, Estimate, Kind, PointEstimate
from bothways.results.levels import normal_quantile
from bothways.results.truth import Bounds
from bothways.solvers.scalar import Function, crossing

# The deviance with one or two elements held at each row of values, and the rest refitted.
type Held = Callable[[list[int], Array], Array]

FURTHEST_CONTOUR = 1e9  # in errors; beyond it a contour is open
GROWTH = 1.25  # of a ray at each step: little enough not to leap to another peak's region
CONTOUR_TOLERANCE = 1e-9  # in errors


@dataclass(frozen=True, eq=False)
class Parabola:
    """The profiler of a Gaussian likelihood or posterior."""

    value: Array
    sd: Array

    def deviance(self, element: int, values: Array, scale: float) -> Array:
        return np.asarray(((values - self.value[element]) / self.sd[element]) ** 2)

    def contour(self, pair: tuple[int, int], factor: Array, radius: float, count: int) -> Array:
        return _closed(self.value[list(pair)] + radius * _rays(factor, count))


@dataclass(frozen=True, eq=False)
class Refitting:
    """The profiler of any other shape, from its deviance with some parameters held."""

    value: Array
    held: Held

    def deviance(self, element: int, values: Array, scale: float) -> Array:
        return np.maximum(self.held([element], values[:, None]), 0)

    def contour(self, pair: tuple[int, int], factor: Array, radius: float, count: int) -> Array:
        """Along rays from the optimum. One that meets a bound stops there."""
        from scipy.optimize.elementwise import find_root

        centre, rays = self.value[list(pair)], _rays(factor, count)

        def excess(reach: Array, ray: Any) -> Array:
            deviance = self.held(list(pair), centre + reach[:, None] * rays[ray.astype(int)])
            return np.arctan(np.sqrt(np.maximum(deviance, 0)) - radius)

        near, far = np.zeros(count), np.full(count, radius / 2)
        inside = every = np.arange(count)
        while len(inside) and far.max() < FURTHEST_CONTOUR:
            inside = inside[excess(far[inside], inside) < 0]
            near[inside], far[inside] = far[inside], GROWTH * far[inside]
        found = find_root(
            excess, (near, far), args=(every,), tolerances={"xatol": CONTOUR_TOLERANCE}
        )
        # At a bound the deviance jumps, and the bracket's near end is the one within it.
        reach = np.where(np.abs(found.f_x) < CONTOUR_TOLERANCE, found.x, found.bracket[0])
        return _closed(centre + np.where(found.success, reach, np.nan)[:, None] * rays)


def profiled_optimum(
    kind: Kind,
    names: list[str],
    value: Array,
    log_density: float,
    held: Held,
    ends: Callable[[float], Array],
    *,
    cov: Array | None = None,
    factor: Array | None = None,
    notes: Sequence[str] = (),
) -> PointEstimate:
    """An optimum, given its `cov` or a `factor` of that. NaN marks a parameter on a bound."""
    if cov is None:
        assert factor is not None
        cov = factor @ factor.T
    return PointEstimate(
        kind=kind,
        names=names,
        value=value,
        cov=cov,
        factor=factor,
        ends=ends,
        profiler=Refitting(value, held),
        log_density=float(log_density),
        raised=frozenset({"at_bound"} if np.isnan(cov).any() else ()),
        notes=tuple(notes),
    )


def each_interval(
    held: Held, value: Array, steps: Array, box: Sequence[Bounds], level: float
) -> Array:
    """The `ends` of an optimum whose profiles each have one dip. `steps` are rough errors."""

    def deviance(i: int, x: float) -> float:
        return float(held([i], np.array([[x]]))[0])

    ends = [
        profile_interval(partial(deviance, i), level, [value[i]], steps[i], bounds)
        for i, bounds in enumerate(box)
    ]
    return np.array(ends)


def profile_interval(
    deviance: Function, level: float, optima: Sequence[float] | Array, step: float, bounds: Bounds
) -> Array:
    """The smallest interval that holds every point with deviance below z².

    `optima` lists the deviance's local minima, and `step` is roughly an error bar.
    """
    height = normal_quantile(level) ** 2
    inside = [float(x) for x in optima if len(optima) == 1 or deviance(x) < height]
    ends = zip((min(inside), max(inside)), bounds, strict=True)
    return np.array([crossing(deviance, height, start, step, float(end)) for start, end in ends])


def curvature_cov(information: Array, free: Iterable[bool]) -> Array:
    """The inverse of the `free` parameters' block; NaN for those on a bound."""
    cov, chosen = np.full(information.shape, np.nan), np.flatnonzero(list(free))
    block = np.ix_(chosen, chosen)
    scale = np.sqrt(np.abs(np.diag(information[block])))
    cov[block] = np.linalg.inv(information[block] / scale / scale[:, None]) / scale / scale[:, None]
    return cov


def factor_of(estimate: Estimate) -> Array:
    """F with cov = F·Fᵀ. A parameter with no error, as on a bound, has a row of NaN."""
    if estimate.factor is not None:
        return estimate.factor
    unit = np.where(estimate.sd == 0, 1, estimate.sd)[:, None]
    sizes, axes = np.linalg.eigh(np.nan_to_num(estimate.cov / unit / unit.T))
    return np.asarray(unit * axes * np.sqrt(np.maximum(sizes, 0)))


def _rays(factor: Array, count: int) -> Array:
    angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
    return np.asarray(np.column_stack([np.cos(angles), np.sin(angles)]) @ factor.T)


def _closed(points: Array) -> Array:
    return np.vstack([points, points[:1]])
