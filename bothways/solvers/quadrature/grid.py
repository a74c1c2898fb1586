"""The trapezoid rule round one mode, which converges exponentially if the density is smooth.

The grid is even in u, where t = mode + lower·s and s = bend·sinh(u/bend): so it is whitened, and
its steps lengthen in the tails. Only nodes that are near some mass are evaluated.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Marginal
from bothways.solvers.quadrature.interpolation import (
    CELLS,
    FLOOR,
    OVERSHOOT,
    Table,
    along_rows,
    between,
    roughness,
    stencils,
    upsample,
)
from bothways.solvers.quadrature.modes import Peaks
from bothways.solvers.quadrature.nodes import Nodes, Outer, neighbours_in
from bothways.solvers.quadrature.rays import Ray, distance_along
from bothways.solvers.quadrature.space import RoughError, Space
from bothways.solvers.scalar import Indices, in_chunks

# Widths from the mode at which the steps begin to lengthen: sooner if the mass reaches far.
BEND, SHARP_BEND, FAR = 3.0, 1.7, 300.0
FIRST_STEP = 0.42
MOMENT_DEPTH = 13.5  # in ln p below the heaviest node: where a moment's terms are negligible
# By the number of parameters: the same for the mass, the nodes beyond it, and the most in all.
DEPTH, RIM, MOST_NODES = (20.0, 18.0, 16.5), (6, 3, 2), (1500, 400_000, 1_000_000)
DEEPEST = 22.0  # of the cells that are drawn from or refined
MOST_CELLS = 10_000_000  # of the box that holds the nodes
# The mean error of the log density between the nodes. A corner's is mostly averaged away.
TOLERANCE, CORNER_TOLERANCE, WORST = 6e-5, 2e-4, 2e-3
LINE_TOLERANCE = 2e-5  # with one parameter, even at a corner: its nodes are cheap
CORNER_STEP = FIRST_STEP / 10  # a density that needs a shorter step has a corner
HIGHEST = 8.0  # in ln p: a node so much heavier than the mode's shows that its width was wrong
ROUGH = "the density has an edge, a thin curved ridge or fine structure"
DRAW_ORDER = 6


class Grid(Outer):
    """`emphasis` has, at the points of each ray, ln of how much more some moment needs them than
    the mass does. `seeds` are more coordinates at which there is mass."""

    def __init__(
        self, space: Space, mode: Peaks, rays: list[Ray], emphasis: list[Array], seeds: Array
    ) -> None:
        self.space, self.mode, self.rays, self.emphasis = space, mode, rays, emphasis
        self.lower = np.linalg.qr(mode.frame.T, mode="r").T
        self.lower *= np.sign(np.diag(self.lower))
        d = len(self.lower)
        self.step, self.first = np.full(d, FIRST_STEP), np.zeros(d, dtype=int)
        # Each node's log density in u, and the same with its emphasis. NaN is not yet evaluated.
        self.logs, self.worth = np.full((2,) + (1,) * d, np.nan)
        paths = [self._weighty_part(*pair) for pair in zip(rays, emphasis, strict=True)]
        self.bend = SHARP_BEND if np.abs(self._whitened(np.vstack(paths))).max() > FAR else BEND
        first = self._along([*paths, *seeds[:, None]])
        # On a line, a few more nodes cost less than one more call.
        self._flood(np.vstack([first - RIM[0], first + RIM[0], first]) if d == 1 else first)
        self._converge()
        top, weighty = np.nanmax(self.logs), self._weighty()
        self.logs = np.fmax(self.logs - top, FLOOR)
        self.log_evidence = float(top + np.log(np.exp(self.logs).sum() * self.step.prod()))
        self.nodes = self._nodes(self.logs, weighty | (self.logs > -DEPTH[0]), np.ones(d))
        del self.worth

    def marginal(self, j: int) -> Marginal:
        """Each line along the axis that moves parameter j most is read off at each value of it."""
        row, centre = self.lower[j], self.mode.place[j]
        axis, width = int(np.abs(row).argmax()), float(np.linalg.norm(row))
        logs = self.logs if j else special.logsumexp(self.logs.reshape(len(self.logs), -1), axis=1)
        lines = np.moveaxis(logs, axis, -1).reshape(-1, logs.shape[axis])
        sides = [row[a] * self._stretched(self._u(a)) * (a != axis) for a in range(logs.ndim)]
        offsets = np.moveaxis(np.sum(np.meshgrid(*sides, indexing="ij"), axis=0), axis, -1)[
            ..., 0
        ].ravel()
        used = lines.max(axis=1) > -DEEPEST
        lines, offsets = lines[used], offsets[used, None]
        ends = self._squeezed(
            (offsets + row[axis] * self._stretched(self._u(axis)[[0, -1]])) / width
        )
        step = self.step[: j + 1].min() / 2
        u = np.arange(ends.min(), ends.max() + step, step)

        def at(rows: Indices) -> Array:
            own = self._squeezed((width * self._stretched(u) - offsets[rows]) / row[axis])
            heights = along_rows(lines[rows], own / self.step[axis] - self.first[axis])
            return np.asarray(np.exp(heights - self._log_stretch(own)).sum(axis=0, keepdims=True))

        density = in_chunks(at, np.arange(len(lines)), 2 * len(u)).sum(axis=0)
        space, cell = self.space, step / CELLS

        def t_at(place: Array) -> Array:
            return np.asarray(centre + width * self._stretched(u[0] + cell * place))

        def log_slope(place: Array) -> Array:
            stretch = np.log(width * cell) + self._log_stretch(u[0] + cell * place)
            return np.asarray(space.log_slope(j, t_at(place)) + stretch)

        return Table.of(
            np.log(np.maximum(density, np.finfo(float).tiny)) + self._log_stretch(u),
            lambda place: space.value(j, t_at(place)),
            lambda x: (self._squeezed((space.coordinate(j, x) - centre) / width) - u[0]) / cell,
            log_slope,
        )

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """By rejection, from cells that are level with their highest corner."""
        d, (cells, ceilings, below) = self.logs.ndim, self._cells
        found, count = [np.empty((0, d))], 0
        while count < n:
            tries = math.ceil(1.05 * (n - count) * below[-1] / np.exp(self.logs).sum()) + 16
            which = np.searchsorted(below, below[-1] * rng.random(min(tries, 2**20 // 6**d)))
            places = cells[which] + rng.random((len(which), d))
            kept = rng.random(len(which)) < np.exp(
                between(self._stencils, places) - ceilings[which]
            )
            found.append(places[kept])
            count += kept.sum()
        return self.space.values(self._t(np.vstack(found)[:n]))

    def refined(self, times: Indices) -> Nodes:
        """By interpolation."""
        logs = self.logs
        for axis in np.argsort(times):
            logs = upsample(logs, times[axis], axis)
        return self._nodes(logs, logs > -DEEPEST, times)

    def _u(self, axis: int) -> Array:
        return np.asarray((self.first[axis] + np.arange(self.logs.shape[axis])) * self.step[axis])

    def _t(self, places: Array) -> Array:
        """At places (m, d) that are counted in nodes."""
        s = self._stretched((places + self.first) * self.step)
        return np.asarray(self.mode.place + s @ self.lower.T)

    def _nodes(self, logs: Array, mask: Any, times: Any) -> Nodes:
        weights = np.exp(logs[mask])
        points = self.space.values(self._t(np.argwhere(mask) / times))
        return Nodes(points, weights / weights.sum(), neighbours_in(mask))

    def _weighty(self) -> Any:
        top = np.nanmax(self.logs)
        return (self.logs > top - DEPTH[self.logs.ndim - 1]) | (self.worth > top - MOMENT_DEPTH)

    def _weighty_part(self, ray: Ray, emphasis: Array) -> Array:
        weighty = ray.log_mass > -DEPTH[len(self.lower) - 1]
        return ray.t[: np.flatnonzero(weighty | (ray.log_mass + emphasis > -MOMENT_DEPTH))[-1] + 1]

    def _along(self, paths: list[Array]) -> Indices:
        """Nodes along paths through the mass, so that one pass covers most of it."""
        places = []
        for path in paths:
            own = self._squeezed(self._whitened(path)) / self.step
            length = np.append(0, np.cumsum(np.abs(np.diff(own, axis=0)).max(axis=1)))
            along = np.arange(0, length[-1] + 1, 2)
            places.append(np.column_stack([np.interp(along, length, column) for column in own.T]))
        return np.rint(np.vstack(places)).astype(int)

    def _whitened(self, t: Array) -> Array:
        return np.linalg.solve(self.lower, (t - self.mode.place).T).T

    def _flood(self, seeds: Any) -> None:
        """Evaluate every node near `seeds`, and then near any node with mass, until none is new."""
        from scipy.ndimage import maximum_filter

        rim, most = RIM[self.logs.ndim - 1], MOST_NODES[self.logs.ndim - 1]
        count, top = np.count_nonzero(~np.isnan(self.logs)), np.fmax.reduce(self.logs, None)
        while len(seeds):
            low, high = seeds.min(axis=0) - rim, seeds.max(axis=0) + rim
            self._cover(low, high)
            near = np.zeros(high + 1 - low, dtype=bool)
            near[tuple((seeds - low).T)] = True
            box = tuple(map(slice, low - self.first, high + 1 - self.first))
            new = maximum_filter(near, 2 * rim + 1) & np.isnan(self.logs[box])
            fresh = np.argwhere(new) + low
            if (count := count + len(fresh)) > most:
                raise RoughError(ROUGH)
            logs, worth = self._evaluate(fresh - self.first)
            self.logs[box][new], self.worth[box][new] = logs, worth
            top = np.fmax(top, logs.max(initial=-np.inf))
            seeds = fresh[(logs > top - DEPTH[near.ndim - 1]) | (worth > top - MOMENT_DEPTH)]

    def _cover(self, low: Array, high: Array) -> None:
        before = np.maximum(self.first - low, 0)
        after = np.maximum(high + 1 - self.first - self.logs.shape, 0)
        if np.prod(before + after + self.logs.shape, dtype=float) > MOST_CELLS:
            raise RoughError("the density has long tails as well as fine structure")
        if before.any() or after.any():
            inner = tuple(map(slice, before, before + self.logs.shape))
            self._embed(before + after + self.logs.shape, inner)
            self.first = self.first - before

    def _embed(self, shape: Any, where: tuple[slice, ...]) -> None:
        both = np.full((2, *shape), np.nan)
        both[0][where], both[1][where] = self.logs, self.worth
        self.logs, self.worth = both

    def _evaluate(self, places: Array) -> tuple[Array, Array]:
        t, emphasis = self._t(places), np.zeros(len(places))
        known = np.ones(len(t), dtype=bool)
        for ray, own in zip(self.rays, self.emphasis, strict=True):
            distance = ray.side * distance_along(self.space, self.mode, ray.axis, t[:, ray.axis])
            emphasis = np.maximum(emphasis, np.interp(distance, ray.distance, own))
            known &= (distance < ray.end) | (ray.end == ray.distance[-1])
        logs = np.full(len(t), -np.inf)
        logs[known] = np.fmax(self.space(t[known]), -np.inf)
        logs += self._log_stretch((places + self.first) * self.step).sum(axis=1)
        logs += np.log(np.diag(self.lower)).sum()
        return logs, logs + emphasis

    def _converge(self) -> None:
        """Halve the step along each axis on which the grid does not yet resolve the density."""
        while True:
            errors = self._errors()
            allowed = np.where(self.step < CORNER_STEP, CORNER_TOLERANCE, TOLERANCE)
            if len(errors) == 1:
                allowed = np.full(1, LINE_TOLERANCE)
            if (errors < allowed).all():
                return
            # Roughness along one axis shows on the others too, but less.
            times = 1 + ((errors >= allowed) & (errors > errors.max() / 8))
            d, weighty = len(times), self._weighty()
            crowded = np.count_nonzero(~np.isnan(self.logs)) * times.prod() > MOST_NODES[d - 1]
            if crowded and d == 3 and errors.max() < WORST:
                self.notes = (f"The quadrature is good to about {errors.max():.0e}.",)
                return
            if crowded:
                raise RoughError(ROUGH)
            seeds = (np.argwhere(weighty) + self.first) * times
            shape = (np.array(self.logs.shape) - 1) * times + 1
            self._embed(shape, tuple(slice(None, None, own) for own in times))
            self.first, self.step = self.first * times, self.step / times
            self._flood(seeds)

    def _errors(self) -> Array:
        """For each axis, the error of the mass or of the moments, whichever is worse."""
        top, errors = np.nanmax(self.logs), np.zeros(self.logs.ndim)
        if not top < self.logs[tuple(-self.first)] + HIGHEST:
            raise RoughError(ROUGH)
        weighty = self._weighty()
        weights = np.exp(np.array([self.logs[weighty], self.worth[weighty]]) - top)
        for axis in range(len(errors)):
            own = roughness(self.logs, axis)[weighty]
            errors[axis] = np.max(weights @ own / weights.sum(axis=1))
        return errors

    @cached_property
    def _cells(self) -> tuple[Indices, Array, Array]:
        """The first corner of each cell with mass, its ceiling, and their running sum."""
        top = self.logs
        for axis in range(top.ndim):
            top = np.maximum(np.delete(top, 0, axis), np.delete(top, -1, axis))
        ceilings = top[top > -DEEPEST] + OVERSHOOT
        return np.argwhere(top > -DEEPEST), ceilings, np.cumsum(np.exp(ceilings))

    @cached_property
    def _stencils(self) -> Array:
        return stencils(self.logs, DRAW_ORDER)

    def _stretched(self, u: Any) -> Any:
        return self.bend * np.sinh(u / self.bend)

    def _squeezed(self, s: Any) -> Any:
        return self.bend * np.arcsinh(s / self.bend)

    def _log_stretch(self, u: Any) -> Any:
        return np.log(np.cosh(u / self.bend))
