"""The one entry point: from a log density to a `Posterior`."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results import Array, Posterior
from bothways.results.rounding import listed
from bothways.solvers.quadrature import plane, search
from bothways.solvers.quadrature.lines import Axis
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.quadrature.tabulated import Tabulated
from bothways.solvers.quadrature.tails import DivergenceError

type LogDensity = Callable[[Array], Array]

CHUNK = 1024
MOST_EVALUATIONS = 20_000_000
WORST_ERROR = 1e-3
NOTABLE_ERROR = 2e-5
AGREEMENT = 1e-6  # of the two orders of integration, at which the joint nodes are fine enough
LOWEST_START = 200  # below the best one, in log density


class QuadratureError(InputError):
    """The integral could not be found accurately, so no table is given."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Integrated(Posterior):
    """`tables` are the marginals, and `doubts` the notes on their accuracy."""

    tables: tuple[Tabulated, ...] = ()
    doubts: tuple[str, ...] = ()


def integrate(
    log_density: LogDensity,
    names: Sequence[str],
    bounds: ArrayLike,
    *,
    starts: ArrayLike | None = None,
) -> Integrated:
    """The posterior of one or two parameters, or one flagged `improper` if the integral diverges.

    `log_density` maps points (m, k) to (m,) values, with −inf or NaN outside the support.
    `bounds` is (k, 2), and may be infinite. `starts` are points near the mass: give one at every
    narrow mode that could be missed. Raises `QuadratureError` if the result fails its own checks.
    """
    try:
        return by_panels(log_density, list(names), bounds, starts)
    except DivergenceError as error:
        improper = Integrated.missing("posterior", names, "improper", error.reason(names))
        return replace(improper, log_density=log_density)


def by_panels(
    log_density: LogDensity, names: list[str], bounds: ArrayLike, starts: ArrayLike | None
) -> Integrated:
    """`integrate`, which raises `DivergenceError` if the integral is infinite."""
    if (k := len(names)) not in (1, 2):
        raise QuadratureError(f"quadrature takes one or two parameters, but there are {k}")
    axes = [_axis(i, low, high, k) for i, (low, high) in enumerate(checked_bounds(bounds))]
    density = _Budgeted(log_density)
    with zero_densities():
        result = (_one, _two)[k - 1](density, names, axes, _starts(density, axes, starts))
    density.left = math.inf
    return replace(result, log_density=log_density)


def checked_bounds(bounds: ArrayLike) -> Array:
    limits = np.asarray(bounds, dtype=float).reshape(-1, 2)
    if not np.all(limits[:, 0] < limits[:, 1]):
        raise InputError(f"each lower bound must be below its upper one: {limits.tolist()}")
    return limits


@dataclass
class _Budgeted:
    log_density: LogDensity
    left: float = MOST_EVALUATIONS

    def __call__(self, *columns: Array) -> Array:
        points = np.column_stack(columns)
        self.left -= len(points)
        if self.left < 0:
            raise QuadratureError("quadrature gave up: the density has too much fine structure")
        logs = np.empty(len(points))
        for first in range(0, len(points), CHUNK):
            logs[first : first + CHUNK] = self.log_density(points[first : first + CHUNK])
        if np.any(logs == np.inf):
            raise QuadratureError(
                f"the density is infinite at {points[np.nanargmax(logs)].tolist()}"
            )
        return np.fmax(logs, -np.inf)


def _axis(index: int, low: float, high: float, k: int) -> Axis:
    """A bounded range is scanned all over, for modes that no start points to."""
    scan, most_panels = (128, 50_000) if k == 1 else (4, 1500)
    marks = np.linspace(low, high, scan + 1)[1:-1] if math.isfinite(high - low) else np.empty(0)
    return Axis(index, float(low), float(high), marks, most_panels)


def _starts(density: _Budgeted, axes: list[Axis], given: ArrayLike | None) -> Array:
    """Those that matter, best first. If none is in the support, the best point of a coarse grid."""
    points = np.asarray([] if given is None else given, dtype=float).reshape(-1, len(axes))
    points = points[np.isfinite(points).all(axis=1)]
    if len(points):
        columns = [search.just_inside(axis, points[:, axis.index]) for axis in axes]
        logs = density(*columns)
        if np.isfinite(logs).any():
            order = np.argsort(-logs)
            return np.column_stack(columns)[order[logs[order] >= logs.max() - LOWEST_START]]
    grid = np.array(list(itertools.product(*map(_candidates, axes))))
    if np.isinf(logs := density(*grid.T)).all():
        raise QuadratureError("the density is zero wherever it was tried: give a start")
    return np.asarray(grid[[np.argmax(logs)]])


def _candidates(axis: Axis) -> Array:
    if math.isfinite(axis.high - axis.low):
        return np.linspace(axis.low, axis.high, 66)[1:-1]
    origin = next((bound for bound in (axis.low, axis.high) if math.isfinite(bound)), 0.0)
    sizes = 10.0 ** np.array(sorted(range(-20, 21), key=abs))
    points = origin + np.append(0, np.outer(sizes, [1, -1]))
    return np.asarray(points[(axis.low < points) & (points < axis.high)])


def _one(density: _Budgeted, names: list[str], axes: list[Axis], starts: Array) -> Integrated:
    lines = search.marginal(density, axes[0], starts[:, 0])
    notes = _accuracy_notes(lines.error[0])
    table = Tabulated.of(lines)
    mean, variance = table.moments()
    return Integrated(
        names=names,
        value=np.array([mean]),
        cov=np.array([[variance]]),
        marginal=lambda i: table,
        generate=lambda n, rng: table.ppf(rng.random((n, 1))),
        notes=notes + heavy_notes(names, [variance]),
        doubts=notes,
        tables=(table,),
        log_evidence=float(lines.log_mass[0]),
    )


def _two(density: _Budgeted, names: list[str], axes: list[Axis], starts: Array) -> Integrated:
    """Each marginal comes from its own order of integration, and each checks the other."""
    x, y = starts[0]
    across = search.width(lambda at: density(at, np.full(len(at), y)), axes[0], x)
    along = search.width(lambda at: density(np.full(len(at), x), at), axes[1], y)
    sweep = plane.Sweep(density, axes[1], starts, along)
    other = plane.Sweep(lambda b, a: density(a, b), axes[0], starts[:, ::-1], across)
    first = search.marginal(sweep, axes[0], starts[:, 0], across)
    second = search.marginal(other, axes[1], starts[:, 1], along)
    error = max(first.error[0], second.error[0], abs(first.log_mass[0] - second.log_mass[0]))
    _accuracy_notes(error)
    tables = [Tabulated.of(first), Tabulated.of(second)]
    for fineness in (0, 8, 32):
        nodes, weights, inner_error = plane.joint_rule(sweep, tables[0], fineness)
        gap = plane.mismatch(tables[1], nodes[:, 1], weights)
        if gap < max(AGREEMENT, error, inner_error):
            break
    notes = _accuracy_notes(max(error, inner_error, gap))
    mean, variance = np.array([table.moments() for table in tables]).T
    cov, factor = np.where(np.eye(2), variance, np.nan), None
    if np.isfinite(variance).all():
        mean, factor = plane.correlate(mean, np.sqrt(variance), nodes, weights)
        cov = factor @ factor.T
    return Integrated(
        names=names,
        value=mean,
        cov=cov,
        factor=factor,
        marginal=tables.__getitem__,
        generate=plane.Sampler(sweep, tables[0]),
        notes=notes + heavy_notes(names, variance),
        doubts=notes,
        tables=tuple(tables),
        log_evidence=float(first.log_mass[0]),
    )


def _accuracy_notes(error: float) -> tuple[str, ...]:
    if not error < WORST_ERROR:
        raise QuadratureError(
            f"quadrature did not converge (relative error {error:.1g}): the density is too rough, "
            "has a mode that no start points to, or is lost in rounding"
        )
    return (f"The quadrature is good to about {error:.0e}.",) * bool(error > NOTABLE_ERROR)


def heavy_notes(names: list[str], variances: ArrayLike) -> tuple[str, ...]:
    heavy = listed([names[i] for i in np.flatnonzero(~np.isfinite(variances))])
    return (f"The posterior of {heavy} has no finite variance: read the interval.",) * bool(heavy)
