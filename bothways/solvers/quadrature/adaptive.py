"""Adaptive panels over one or two parameters: slower than a grid, and good to 1e-8."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bothways.results import Array, Marginal
from bothways.solvers.quadrature import plane, search
from bothways.solvers.quadrature.lines import Axis
from bothways.solvers.quadrature.nodes import LEAST_WEIGHT, Nodes, Outer, neighbours_in
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.quadrature.rays import Ray
from bothways.solvers.quadrature.space import LogDensity, QuadratureError, Space, evaluated
from bothways.solvers.quadrature.tabulated import Tabulated
from bothways.solvers.scalar import Indices

MOST_EVALUATIONS = 20_000_000
WORST_ERROR = 1e-3
NOTABLE_ERROR = 2e-5
AGREEMENT = 1e-6  # of the two orders of integration, at which the joint nodes are fine enough
LOWEST_START = 200  # below the best one, in log density
THIN = 1e-6  # 1 − ρ², of a ridge that two separate integrals would miss, however good they are


class Adaptive(Outer):
    """`starts` are points near the mass, with one at every narrow mode that could be missed.

    Raises `DivergenceError` if the integral is infinite.
    """

    @zero_densities()
    def __init__(self, space: Space, starts: Array, rays: Sequence[Ray] = ()) -> None:
        if (k := len(space.names)) not in (1, 2):
            raise QuadratureError(f"this rule takes one or two parameters, but there are {k}")
        axes = [_axis(i, low, high, k) for i, (low, high) in enumerate(space.bounds)]
        density, self.rays = _Budgeted(space.log_density), rays
        self.sampler: plane.Sampler | None = None
        (self._line, self._plane)[k - 1](density, axes, _starts(density, axes, starts))
        density.left = math.inf

    def marginal(self, j: int) -> Marginal:
        return self.tables[j]

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        if self.sampler is None:
            return np.asarray(self.tables[0].ppf(rng.random((n, 1))))
        return self.sampler(n, rng)

    @zero_densities()
    def known_moments(self) -> dict[int, tuple[float, float]]:
        moments = [table.moments() for table in self.tables]
        if self.sampler is not None and np.isfinite(moments).all():
            (a, b), (_, c) = np.cov(self.nodes.points.T, aweights=self.nodes.weights)
            if 1 - b / a * (b / c) < THIN:
                return {}
        return dict(enumerate(moments))

    @zero_densities()
    def refined(self, times: Indices) -> Nodes:
        if self.sampler is None:
            x, weights = self.tables[0].rule(times=times[0])
            nodes = Nodes(x[:, None], weights, neighbours_in(np.ones(len(x), dtype=bool)))
            return nodes.kept(weights > LEAST_WEIGHT)
        found = plane.joint_rule(self.sampler.sweep, self.tables[0], self.fineness, *times)
        return _on_lines(*found[:2])

    def _line(self, density: "_Budgeted", axes: list[Axis], starts: Array) -> None:
        lines = search.marginal(density, axes[0], starts[:, 0])
        self.notes, self.log_evidence = _accuracy_notes(lines.error[0]), float(lines.log_mass[0])
        self.tables = [Tabulated.of(lines)]
        self.nodes = self.refined(np.ones(1, dtype=np.intp))

    def _plane(self, density: "_Budgeted", axes: list[Axis], starts: Array) -> None:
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
        self.tables = [Tabulated.of(first), Tabulated.of(second)]
        for fineness in (0, 8, 32):
            points, weights, inner_error = plane.joint_rule(sweep, self.tables[0], fineness)
            gap = plane.mismatch(self.tables[1], points[:, 1], weights)
            if gap < max(AGREEMENT, error, inner_error):
                break
        self.notes = _accuracy_notes(max(error, inner_error, gap))
        self.log_evidence, self.nodes = float(first.log_mass[0]), _on_lines(points, weights)
        self.sampler, self.fineness = plane.Sampler(sweep, self.tables[0]), fineness


def _on_lines(points: Array, weights: Array) -> Nodes:
    """A node's neighbours are at the same quantile of the next line, and next on its own line."""
    line = np.cumsum(np.append(0, np.diff(points[:, 0]) != 0))
    share = weights / np.bincount(line, weights)[line]
    rank, index = np.cumsum(share) - share / 2, np.arange(len(line))
    onward, within = index[line < line[-1]], index[:-1][np.diff(line) == 0]
    across = np.minimum(np.searchsorted(rank, rank[onward] + 1), index[-1])
    return Nodes(points, weights, (np.array([onward, across]), np.array([within, within + 1])))


@dataclass
class _Budgeted:
    log_density: LogDensity
    left: float = MOST_EVALUATIONS

    def __call__(self, *columns: Array) -> Array:
        points = np.column_stack(columns)
        self.left -= len(points)
        if self.left < 0:
            raise QuadratureError("quadrature gave up: the density has too much fine structure")
        return np.fmax(evaluated(self.log_density, points), -np.inf)


def _axis(index: int, low: float, high: float, k: int) -> Axis:
    """A bounded range is scanned all over, for modes that no start points to."""
    scan, most_panels = (128, 50_000) if k == 1 else (4, 1500)
    marks = np.linspace(low, high, scan + 1)[1:-1] if math.isfinite(high - low) else np.empty(0)
    return Axis(index, float(low), float(high), marks, most_panels)


def _starts(density: _Budgeted, axes: list[Axis], given: Array) -> Array:
    """Those that matter, best first. If none is in the support, the best point of a coarse grid."""
    points = given[np.isfinite(given).all(axis=1)]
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


def _accuracy_notes(error: float) -> tuple[str, ...]:
    if not error < WORST_ERROR:
        raise QuadratureError(
            f"quadrature did not converge (relative error {error:.1g}): the density is too rough, "
            "has a mode that no start points to, or is lost in rounding"
        )
    return (f"The quadrature is good to about {error:.0e}.",) * bool(error > NOTABLE_ERROR)
