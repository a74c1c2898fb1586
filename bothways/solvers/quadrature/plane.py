"""Two parameters: integrate over one along a line, at each value of the other."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bothways.results import Array
from bothways.solvers.quadrature.lines import HOPELESS, Axis, Lines, adapt
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.quadrature.tabulated import Tabulated
from bothways.solvers.quadrature.tails import DivergenceError
from bothways.solvers.scalar import Indices

LINES_AT_ONCE = 256
NEAREST_STARTS = 8
NEGLIGIBLE = 50  # below the peak, in log mass: a line whose divergence does not count
USABLE_ERROR = 0.1  # of a line's mass, for the line to guide its neighbours
LEAST_SHARE = 1e-13  # of the mass or the variance, in a line that is kept
LEAST_WEIGHT = 1e-14  # of a node within its line
LEAST_DRAWN = 1e-11  # the share of a line that draws may come from


@dataclass(eq=False)
class Sweep:
    """The log marginal of the outer parameter, as a function.

    It keeps `trail`, the (position, median, width) of the lines solved so far, as guesses for
    the next ones. That is what follows a thin or a curved ridge.
    """

    density: Callable[[Array, Array], Array]  # (outer, inner) -> log density
    inner: Axis
    starts: Array  # rows of (outer, inner), the best first
    first_width: float
    peak: float = -math.inf
    trail: Array = field(default_factory=lambda: np.empty((0, 3)))

    def __call__(self, positions: Array) -> Array:
        return np.concatenate(
            [np.empty(0), *(lines.log_mass for _, lines in self.solve(positions))]
        )

    def solve(self, positions: Array) -> Iterator[tuple[Array, Lines]]:
        for first in range(0, len(positions), LINES_AT_ONCE):
            some = positions[first : first + LINES_AT_ONCE]
            yield some, self._integrate(some)

    def _integrate(self, positions: Array) -> Lines:
        nearest = np.argsort(np.abs(positions[:, None] - self.starts[:, 0]))[:, :NEAREST_STARTS]
        marks = self.starts[nearest[:, : NEAREST_STARTS * (len(self.starts) > 1)], 1]
        lines = adapt(
            lambda line, x: self.density(positions[line], x),
            self.inner,
            *self._guess(positions),
            marks,
            self.peak,
        )
        for tail in lines.tails:
            if np.any(lines.diverges(tail, self.inner) & (lines.log_mass > self.peak - NEGLIGIBLE)):
                raise DivergenceError(self.inner.index, tail.bound)
        sound = (lines.error < USABLE_ERROR) & np.isfinite(lines.log_mass)
        self.peak = lines.log_mass.max(initial=self.peak, where=sound)
        self._remember(
            positions, lines, np.flatnonzero(sound & (lines.log_mass > self.peak - HOPELESS))
        )
        return lines

    def _guess(self, positions: Array) -> tuple[Array, Array]:
        trail = self.trail if len(self.trail) else np.append(self.starts[0], self.first_width)[None]
        places, medians, widths = trail.T
        centre = np.interp(positions, places, medians)
        # Past the ends of the trail go straight on, if it leans by more than its own width.
        if abs(lean := medians[-1] - medians[0]) > widths[0] + widths[-1]:
            overshoot = positions - np.clip(positions, places[0], places[-1])
            centre += overshoot * (lean / (places[-1] - places[0]))
        return centre, np.interp(positions, places, widths)

    def _remember(self, positions: Array, lines: Lines, chosen: Indices) -> None:
        if not len(chosen):
            return
        line, x, weight = lines.rule()
        mass = np.bincount(line, weight, len(positions))
        weight /= mass[line]
        before = np.cumsum(mass > 0)[chosen] - 1
        low, median, high = np.interp(
            before + np.array([[0.16], [0.5], [0.84]]), np.cumsum(weight) - weight / 2, x
        )
        trail = np.vstack(
            [self.trail, np.column_stack([positions[chosen], median, (high - low) / 2])]
        )
        self.trail = trail[np.unique(trail[:, 0], return_index=True)[1]]


def joint_rule(
    sweep: Sweep, table: Tabulated, fineness: float, across: int = 1, along: int = 1
) -> tuple[Array, Array, float]:
    """Nodes (m, 2), their weights, and the relative error that the inner integrals leave.

    The lines are `across` times closer than `fineness` makes them, and their nodes `along` times.
    """
    positions, shares = table.rule(fineness, across)
    used = shares * (1 + _standardised(table, positions) ** 2) > LEAST_SHARE
    positions, shares = positions[used], shares[used]
    nodes, weights, error = [], [], 0.0
    for some, lines in sweep.solve(positions):
        share, shares = shares[: len(some)], shares[len(some) :]
        line, x, weight = lines.rule(along)
        kept = weight > LEAST_WEIGHT
        nodes.append(np.column_stack([some[line[kept]], x[kept]]))
        weights.append((share[line] * weight)[kept])
        error += float(share @ np.minimum(lines.error, 1))
    every = np.concatenate(weights)
    return np.vstack(nodes), every / every.sum(), error


def mismatch(table: Tabulated, values: Array, weights: Array) -> float:
    """How far weighted `values` are from `table`, by statistics that heavy tails do not upset."""

    def statistics(x: Array, weight: Array) -> Array:
        u = _standardised(table, x)
        bounded = u / np.hypot(1, u)
        return np.array([weight @ bounded, weight @ bounded**2])

    return float(np.abs(statistics(values, weights) - statistics(*table.rule())).max())


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws of the outer parameter, completed from the same quantile of the two nearest lines."""

    sweep: Sweep
    outer: Tabulated

    @zero_densities()
    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        (places, tables), density = self._lines, self.sweep.density
        x, (level, coin) = self.outer.ppf(rng.random(n)), rng.random((2, n))
        place = np.interp(x, places, np.arange(len(places)))
        left = np.minimum(place.astype(int), len(places) - 2)
        sides, onward = np.empty((2, len(x))), place - left
        order = np.argsort(left)
        for i, rows in enumerate(np.split(order, np.cumsum(np.bincount(left))[:-1])):
            if len(rows):
                sides[:, rows] = [tables[j].ppf(level[rows], newton_steps=0) for j in (i, i + 1)]
        y = sides[0] + onward * (sides[1] - sides[0])
        # A blend can land between two modes or off the support; such a draw takes a grid point.
        floor = np.minimum(*(density(places[left + j], sides[j]) for j in (0, 1)))
        stray = np.flatnonzero(~(density(x, y) > floor - 1))
        draws, side = np.column_stack([x, y]), (coin < onward)[stray].astype(int)
        draws[stray] = np.column_stack([places[left[stray] + side], sides[side, stray]])
        return draws

    @cached_property
    def _lines(self) -> tuple[Array, list[Tabulated]]:
        positions, shares = self.outer.rule(fineness=10)
        places, tables = [], []
        for some, lines in self.sweep.solve(positions[shares > LEAST_DRAWN]):
            for line in np.flatnonzero(np.isfinite(lines.log_mass)):
                places.append(some[line])
                tables.append(Tabulated.of(lines, int(line)))
        return np.array(places), tables


def _standardised(table: Tabulated, x: Array) -> Array:
    low, median, high = table.ppf([0.01, 0.5, 0.99])
    return np.asarray((x - median) / ((high - low) / 2))
