"""The best continuous parameters at each value of the discrete ones, all found together."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference.discrete.grid import Grid, TooManyValuesError, grid_of, is_among
from bothways.inference.model.assignments import assign, flatten_onto
from bothways.inference.model.audit import audit
from bothways.inference.model.density import Density, Mask, Rows
from bothways.inference.optimise.bfgs import minimise_nonsmooth
from bothways.inference.optimise.boundary import Boundary, settle
from bothways.inference.optimise.constraints import find_constraints, is_blocked
from bothways.inference.optimise.locate import Assignment, Optimum, for_optimising, locate_from
from bothways.inference.optimise.multistart import MIRRORED, candidates
from bothways.inference.optimise.newton import minimise, ran_away
from bothways.inference.optimise.refine import refine
from bothways.inference.optimise.state import State, begin
from bothways.results import Array
from bothways.results.discrete import TIED

# In numbers touched by one Newton step at every value. This much takes about a minute in all.
MOST_WORK = 5e8
# Other starts are tried at every value while they add up to less than this.
SEARCH_WORK = 5e6
FIRST_RESTARTS, MOST_RESTARTS = 4, 32
# So many searches that did not settle are made again one by one, the most promising first.
MOST_ALONE = 24
ITERATIONS = 100


@dataclass
class GridFits:
    """`density` has a row for each data set and, within that, for each row of `grid`.

    `state` and `boundary` have the optimum of each row. Its cost is infinite if the values are
    impossible, or if the density there has no maximum, which `unbounded` marks.
    `runners_up` has the cost of the best other optimum that was met in a row.
    """

    density: Density
    grid: Grid
    held: Mask
    state: State
    boundary: Boundary
    unbounded: Mask
    runners_up: Array
    _alone: dict[int, Optimum | None] = field(default_factory=dict)

    @classmethod
    def starting_at(cls, density: Density, grid: Grid, points: Array, held: Mask) -> "GridFits":
        state, boundary = _optimised(density, points, held)
        unbounded, runners_up = np.zeros(len(state), dtype=bool), np.full(len(state), np.inf)
        return cls(density, grid, held, state, boundary, unbounded, runners_up)

    @property
    def contested(self) -> bool:
        """Whether different starts led to different optima."""
        return bool(np.isfinite(self.runners_up).any())

    @property
    def costs(self) -> Array:
        """(data sets, values)."""
        return self.state.cost.reshape(-1, len(self.grid.values))

    @property
    def rises(self) -> Array:
        """Each row's cost above the best for its data set. Those that tie with it have 0."""
        with np.errstate(invalid="ignore"):
            rises = (self.costs - self.costs.min(axis=1, keepdims=True)).ravel()
        precise = self.state.regular & ~self.boundary.near_boundary.any(axis=1)
        slack = np.where(precise, TIED, MIRRORED) + 4 * self.state.rounding
        return np.select([~np.isfinite(rises), rises > slack], [np.inf, rises])

    @property
    def best(self) -> Rows:
        """For each data set, the first of its best rows."""
        count, size = self.costs.shape
        return np.asarray(size * np.arange(count) + self.rises.reshape(count, size).argmin(axis=1))

    @cached_property
    def moves(self) -> bool:
        """Whether any continuous parameter is left to fit."""
        return not self.held.all()

    @property
    def plain(self) -> Mask:
        """The rows with a smooth optimum, on a bound or not, which need no search of their own."""
        return np.asarray(self.state.regular & ~self.boundary.flat.any(axis=1))

    def alone(self, row: int) -> Optimum | None:
        """The whole search of `bw.mle` in one row, from where the batch left it."""
        if row not in self._alone:
            given = np.full(len(self.held), np.isfinite(self.state.cost[row]))
            try:
                found = locate_from(
                    self.density.single(row), self.state.point[row], given, self.held
                )
            except InputError:
                found = None
            self._alone[row] = found
        return self._alone[row]

    def point_of(self, row: int, optimum: Optimum) -> Array:
        """In the batch's coordinates, which the search may have changed for others."""
        if optimum.density.graphs is self.density.graphs:
            return np.asarray(optimum.state.point[0])
        values = optimum.density.parameters(optimum.state.point)
        point = self.density.coordinates(values, np.array([row]))[0]
        return np.asarray(np.where(np.isfinite(point), point, self.state.point[row]))

    def restart(self, points: Array) -> None:
        """Search every row from other points, and keep whichever optimum is better."""
        state, boundary = _optimised(self.density, points, self.held)
        old, logarithmic = self.state, self.density.logarithmic
        with np.errstate(invalid="ignore"):
            gain, slack = old.cost - state.cost, MIRRORED + 4 * state.rounding
        tidier = (gain > -slack) & state.regular & ~old.regular
        better = ((gain > slack) | tidier) & ~(ran_away(state, logarithmic) & old.regular)
        apart = np.einsum("bci,bi->bc", old.inverse, state.point - old.point)
        two = old.regular & state.regular & ((abs(apart) > 1).any(axis=1) | (abs(gain) > slack))
        self.runners_up[two] = np.minimum(self.runners_up, np.maximum(old.cost, state.cost))[two]
        old[better] = state[better]
        for own in fields(Boundary):
            getattr(self.boundary, own.name)[better] = getattr(boundary, own.name)[better]
        self._alone = {row: kept for row, kept in self._alone.items() if not better[row]}

    def refine_best(self) -> None:
        """The batch measures a curvature only roughly, and that of one best row is quoted."""
        state = self.state[self.best]
        if self.plain[self.best].all() and state.free.any() and np.isfinite(state.cost).all():
            with np.errstate(all="ignore"):
                refine(self.density, state, self.density.logarithmic)
            self.state[state.rows] = state

    def finish(self) -> None:
        """Search alone where the batch did not settle, and set aside what has no maximum."""
        unsettled = ~self.state.converged & np.isfinite(self.state.cost)
        size = self.costs.shape[1]
        for first in size * np.unique(np.flatnonzero(unsettled) // size):
            rows = first + np.flatnonzero(unsettled[first : first + size])
            for count, row in enumerate(rows[np.argsort(self.state.cost[rows])].tolist()):
                if count >= MOST_ALONE and self.rises[row] > 0:
                    break
                self._settle(row)

    def _settle(self, row: int) -> None:
        optimum = self.alone(row)
        if optimum is None or not (optimum.state.converged[0] or optimum.ridges.escapes):
            self.unbounded[row], self.state.cost[row] = True, np.inf
        else:
            self.state.point[row] = self.point_of(row, optimum)
            self.state.cost[row], self.state.roughness[row] = optimum.state.cost[0], np.inf
            self.state.converged[row] = True


def fit_grid(density: Density, start: Assignment = None, fixed: Assignment = None) -> GridFits:
    """For one data set, searched from many starts. A discrete parameter needs no `start`."""
    grid = grid_of(density, fixed)
    start, fixed = (
        continuous_part(density, "start", start),
        continuous_part(density, "fixed", fixed),
    )
    density = for_optimising(density, fixed)
    work = work_of(density, grid)
    point, _, held = assign(density, start, fixed)
    found = GridFits.starting_at(density.on(grid.stacks), grid, point, held)
    if found.moves:
        _search(found, point, int(SEARCH_WORK / work))
    found.finish()
    (best,) = found.best
    if np.isinf(found.costs).all() and not found.unbounded.any():
        raise InputError(
            f"the model's density is zero or undefined at every value of {grid.variables[0].name} "
            "that was tried. Check that the data are possible under the model, and that the range "
            "and any fixed values allow them"
        )
    if np.isfinite(found.state.cost[best]):
        audit(found.density.single(best), found.state.point[[best]])
    return found


def fit_grids(density: Density, grid: Grid, starts: Array, held: Mask) -> GridFits:
    """For a stack of data sets, each from its own start alone."""
    size = len(grid.values)
    if density.count == 1:
        each = density.single(0).on(grid.stacks)
    else:
        data = {v: np.repeat(stack, size, axis=0) for v, stack in density.experiments.items()}
        whole = {v: np.concatenate([stack] * density.count) for v, stack in grid.stacks.items()}
        each = density.on(data | whole)
    found = GridFits.starting_at(each, grid, np.repeat(starts, size, axis=0), held)
    found.finish()
    return found


def continuous_part(density: Density, argument: str, given: Assignment) -> dict[str, Any]:
    if not given:
        return {}
    flatten_onto(density.all_parameters, argument, given)  # refuses names that the model lacks
    return {name: own for name, own in given.items() if is_among(name, density.graphs.free)}


def work_of(density: Density, grid: Grid) -> float:
    each = (density.observations + 20 * density.size) * (2 * density.size + 1)
    if len(grid.values) * each > MOST_WORK:
        raise TooManyValuesError(
            f"{grid.variables[0].name} is discrete, and a model of this size is too slow to fit at "
            f"each of {len(grid.values):,} values: narrow the range to "
            f"{max(int(MOST_WORK / each), 1):,}, or hold it with fixed="
        )
    return float(len(grid.values) * each)


def _search(found: GridFits, point: Array, affordable: int) -> None:
    """Every row starts again from the best row's optimum, and then from far and wide."""
    for row in _pilots(found):
        if (optimum := found.alone(row)) is not None:
            if (others := optimum.found.local_optima) is not None:
                found.runners_up[row] = others.cost[0]
            found.restart(found.point_of(row, optimum))
            break
    (best,) = found.best
    starts = candidates(found.density.single(best), point, found.state[[best]], ~found.held)
    for count, other in enumerate(starts[: min(affordable, MOST_RESTARTS)]):
        if count >= FIRST_RESTARTS and not found.contested:
            break
        found.restart(np.where(found.held, point, other))
    (best,) = found.best
    if found.contested and (optimum := found.alone(best)) is not None:
        found.restart(found.point_of(best, optimum))


def _pilots(found: GridFits) -> Iterator[int]:
    """The best smooth row or, if the start was impossible in all, a few across the range."""
    cost = (
        np.where(found.plain, found.state.cost, np.inf) if found.plain.any() else found.state.cost
    )
    if np.isfinite(cost).any():
        yield int(cost.argmin())
    yield from np.unique(np.linspace(0, len(cost) - 1, 5).astype(int)).tolist()


def _optimised(density: Density, points: Array, held: Mask) -> tuple[State, Boundary]:
    logarithmic, rows = density.logarithmic, np.arange(density.count)
    points = np.broadcast_to(points, (len(rows), density.size))
    scale = np.where(logarithmic | (points == 0), 1.0, np.abs(points))
    with np.errstate(all="ignore"):
        state = begin(density, points, rows, ~held, scale)
        if held.all():
            state.converged[:], state.roughness[:] = np.isfinite(state.cost), 0.0
            return state, Boundary.none(state)
        minimise(density, state, logarithmic, iterations=ITERATIONS)
        stalled = is_blocked(density, state)
        constraints = find_constraints(density, state[stalled]) if stalled.any() else None
        boundary = settle(density, state, constraints)
        if density.has_corners and (rough := ~state.regular & np.isfinite(state.cost)).any():
            again = state[rough].restarted(density, state.point[rough], ~held, scale[rough])
            state[rough] = minimise_nonsmooth(density, again, ITERATIONS * density.size, 1e-9)
    return state, boundary
