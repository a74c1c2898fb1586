"""What a few data sets show of the rest: their scales, their walls, and where optima compete."""

from dataclasses import dataclass, field

import numpy as np

from bothways.inference.batch.box import Box
from bothways.inference.batch.descent import Descent, descend, measure
from bothways.inference.batch.escapes import cost_at_infinity
from bothways.inference.batch.search import Grid, error_basis, is_sound, search
from bothways.inference.model.density import Density, Mask, Rows
from bothways.inference.optimise.multistart import candidates
from bothways.inference.optimise.rounding import measure_cancellation
from bothways.inference.optimise.state import State, begin, norm
from bothways.results import Array

MOST_PARAMETERS = 40
# A local optimum this far behind, in ln L, could win in about one experiment in 5,000.
SAFE_LEAD = 25.0
# Searches that end this close in cost have found the same optimum, or its mirror image.
SAME_OPTIMUM = 2e-3
# The data values that a pilot may touch in one round, and the limits on what that buys.
BUDGET = 4e3
FEWEST_PILOTS, MOST_PILOTS, FEWEST_RESTARTS, MOST_RESTARTS = 6, 32, 12, 64
# A scan near an optimum has so many points, and reaches so many errors to each side.
NEAR_POINTS, NEAR_REACH = 32, 16.0
# Where there are several optima, the grid must do as well as this many starts.
THOROUGH = 384
# A grid is laid out from scans of the most contested data sets.
MOST_SCANNED, SCAN_POINTS = 6, 1024
# It has so many points for each turning point of the cost along its axis, or else these multiples.
PER_TURN, REFINEMENTS = 3.0, (1, 1, 2, 4)
# Turning points are averaged over so many of their spacings, or chance would leave gaps in a grid.
SMOOTHING = 4.0
FEWEST_ON_AN_AXIS, MOST_IN_A_GRID = 12, 4096
# A slope per unit below this may be rounding.
LEVEL = 1e-6
# Rounding of the cost that would show in an interval's end.
MOST_ROUNDING = 1e-5
# A slope per unit beyond this is that of a density that fades to zero.
STEEPEST = 1e4
# A coordinate below this is at zero, in any units.
NOTHING = 1e-100


@dataclass
class Survey:
    """All in the coordinates of a `Box`. `hessian` and `errors` are those of a typical optimum.

    `walls` (2, k) marks the lower and upper limits that each data set sets for itself. The
    `grid` is not `enough` if other starts have found better optima than it does.
    """

    fixed: Mask
    unit: Array
    walls: Mask
    hessian: Array
    errors: Array
    grid: Grid = field(default_factory=dict)
    enough: bool = True

    def begin(self, box: Box, starts: Array) -> Descent:
        state = box.begin(starts, np.arange(len(starts)), self.fixed, self.unit, self.walls)
        state.hessian[:] = self.hessian
        return state


def pilots_for(density: Density) -> int:
    return int(np.clip(BUDGET / density.observations, FEWEST_PILOTS, MOST_PILOTS))


def survey(density: Density, starts: Array, fixed: Mask, alike: bool) -> Survey | None:
    """None if the data sets of `density`, each with its start, do not suit the box's fits.

    Unless the rest are all `alike`, some may have a weaker signal than any of these.
    """
    if density.size > MOST_PARAMETERS:
        return None
    box, rows = Box(density), np.arange(density.count)
    first, walls = begin_unaided(box, starts, fixed)
    origin, unit = first.point.copy(), first.unit[0]
    basis = error_basis(descend(box, first))
    sound = np.flatnonzero(is_sound(box, first, basis, 0.0))
    escaped = (
        np.isfinite(cost_at_infinity(box, origin, first)).sum() if len(sound) < len(rows) else 0
    )
    if not len(sound) or 2 * len(sound) < len(rows) - escaped:
        return None
    first, sd = first[sound], norm(basis[sound], axis=2)
    if measure_cancellation(density, _as_state(box, first)).max() > MOST_ROUNDING:
        return None
    errors = np.maximum(np.median(sd, axis=0), unit)
    found = Survey(fixed, unit, walls, np.median(first.hessian, axis=0), errors)
    if fixed.all():
        return found
    spread = box.points(candidates(density, density.start, _as_state(box, first), ~fixed))
    behind = _behind(box, first, spread, errors)
    contested = (behind < SAFE_LEAD).any()
    if contested or (np.isfinite(behind).any() and not alike) or first.vanished.any():
        scanned = first[np.argsort(behind)[:MOST_SCANNED]]
        others, owner = _restart(box, first, spread[:THOROUGH], iterations=30)
        needed = _vanishing(box, scanned)
        for fineness in REFINEMENTS:
            found.grid = _grid(box, scanned, spread, errors, needed, fineness)
            best = search(box, found.begin(box, starts), found.grid).best
            found.enough = not (others.cost < best.cost[others.rows] - SAME_OPTIMUM).any()
            found.enough &= bool(found.grid) or not contested
            if found.enough:
                break
            # No scan finds an optimum that several coordinates must move to, as swapped means are.
            rivals = others.converged & (others.cost < first.cost[owner] + SAFE_LEAD)
            apart = np.minimum(np.abs(others.point - first.point[owner]) / errors, NEAR_REACH)
            needed[apart[rivals].sum(axis=0).argmax()] = True
    return found


def begin_unaided(box: Box, starts: Array, fixed: Mask) -> tuple[Descent, Mask]:
    """The problems at their starts, with units and a Hessian measured there, and their walls."""
    rows, unit = np.arange(len(starts)), _unit(box, starts, fixed)
    walls = _walls(box, box.begin(starts, rows, fixed, unit))
    state = box.begin(starts, rows, fixed, unit, walls)
    state.hessian = measure(box, state)
    return state, walls


def _as_state(box: Box, state: Descent) -> State:
    scale = np.minimum(state.unit / box.stretch(state.point), 1e3 * state.unit + 1)
    return begin(box.density, box.coordinates(state.point), state.rows, ~state.held, scale)


def _unit(box: Box, starts: Array, fixed: Mask) -> Array:
    """How far each coordinate alone must go to change the cost by about 1."""
    points, rows = box.points(starts), np.arange(len(starts))
    at_zero = np.abs(points) < NOTHING
    size = np.median(np.abs(points), axis=0)
    unit = np.where(box.two_sided, 0.5, np.where(size < NOTHING, 1.0, size))
    state = box.begin(starts, rows, np.zeros(len(unit), dtype=bool), np.full(len(unit), NOTHING))
    for _ in range(5 if at_zero.any() else 2):
        # An amplitude at zero would hide the effect of other parameters.
        state.jump(box, np.where(at_zero & ~fixed, unit, state.point))
        state.unit[:], state.hessian[:] = unit, np.diag(unit**-2)
        state.hessian = measure(box, state)
        sharpness = np.median(np.sqrt(np.nan_to_num(state.bend + state.slope**2)), axis=0)
        felt = sharpness > np.sqrt(NOTHING)
        unit = np.minimum(np.where(felt, 1 / sharpness, unit), np.where(box.two_sided, 0.5, np.inf))
    return unit


def _walls(box: Box, state: Descent) -> Mask:
    """The sides on which a density of zero stands square to an axis, with no rise to warn of it."""
    walls = np.zeros((2, box.density.size), dtype=bool)
    every = np.arange(len(state))
    for upper, axis in np.ndindex(walls.shape):
        wall = box.wall(state, axis, 2 * upper - 1)
        if len(met := every[wall != (state.high if upper else state.low)[:, axis]]):
            there = state[met]
            there.point[:, axis] = wall[met]
            steepness = np.abs(there.jump(box, there.point).slope[:, axis]) * there.unit[:, axis]
            # Where the density fades to zero, the slope grows without limit and keeps a fit away.
            sheer = np.isfinite(there.cost) & (steepness < STEEPEST)
            square = box.is_square(there, np.full(len(met), axis), np.array(2.0 * upper - 1))
            walls[upper, axis] = sheer.any() and square[sheer].all()
    return walls


def _restart(box: Box, first: Descent, points: Array, iterations: int) -> tuple[Descent, Rows]:
    """Searches from `points`, dealt out to the data sets, and the one that each belongs to."""
    owner = np.arange(len(points)) % len(first)
    others, free = first[owner], np.flatnonzero(~first.held[0])
    # Every other round moves one coordinate only, since the rest may be hopeless.
    rounds = np.arange(len(points)) // len(first)
    alone = np.arange(box.density.size) == free[(owner + rounds // 2) % len(free), None]
    others.jump(box, np.where(alone | (rounds[:, None] % 2 == 0), points, others.point))
    descend(box, others, iterations=iterations)
    return others, owner


def _behind(box: Box, first: Descent, spread: Array, errors: Array) -> Array:
    """For each data set, how far behind is the best other optimum that a quick look finds."""
    affordable = BUDGET / box.density.observations
    starts = spread[: int(np.clip(affordable / 2, FEWEST_RESTARTS, MOST_RESTARTS))]
    others, owner = _restart(box, first, starts, iterations=16)
    gap, behind = others.cost - first.cost[owner], np.full(len(first), np.inf)
    others.converged &= gap > SAME_OPTIMUM
    elsewhere = (gap < -SAME_OPTIMUM) | is_sound(box, others, error_basis(others), errors)
    np.minimum.at(behind, owner[elsewhere], gap[elsewhere])
    # A scan is far cheaper than a search, so every data set gets one along each axis.
    points = int(min(10 * affordable / len(first) / box.density.size, NEAR_POINTS))
    for axis in np.flatnonzero(~first.held[0]).tolist() if points > FEWEST_ON_AN_AXIS else ():
        reach = np.linspace(-1, 1, points) * NEAR_REACH * errors[axis]
        cost, signs = _scan(box, first, axis, first.point[:, [axis]] + reach)
        dips = (signs[:, :-1] < 0) & (signs[:, 1:] > 0) & (reach[:-1] * reach[1:] > 0)
        gaps = np.where(dips, np.minimum(cost[:, :-1], cost[:, 1:]), np.inf) - first.cost[:, None]
        behind = np.minimum(behind, gaps.min(axis=1))
    return behind


def _scan(box: Box, first: Descent, axis: int, values: Array) -> tuple[Array, Array]:
    """The cost, and the sign of its slope, at a row of `values` of one axis for each data set."""
    values = np.clip(values, first.low[:, [axis]], first.high[:, [axis]])
    points = np.repeat(first.point, values.shape[1], axis=0)
    points[:, axis] = values.ravel()
    cost, slope = box(points, np.repeat(first.rows, values.shape[1]))
    slope = slope[:, axis].reshape(values.shape) * first.unit[:, [axis]]
    return cost.reshape(values.shape), np.sign(slope) * (np.abs(slope) > LEVEL)


def _grid(
    box: Box, first: Descent, spread: Array, errors: Array, needed: Mask, fineness: float
) -> Grid:
    """Along each axis that has several dips, or that is `needed` anyway."""
    grid = {}
    # An amplitude at zero would hide the effect of other parameters.
    first = first[np.arange(len(first))]
    first.point -= first.side * first.unit * (first.vanished.any(axis=1)[:, None] & ~first.vanished)
    for axis in np.flatnonzero(~first.held[0]).tolist():
        values = np.sort(spread[:SCAN_POINTS, axis])
        values = values[np.isfinite(values)]
        signs = _scan(box, first, axis, values)[1]
        turns = signs[:, 1:] * signs[:, :-1] < 0
        if not (turns.sum(axis=1).max() > 1 or (needed[axis] and signs.any())):
            continue
        # Half the points are spread evenly, and half go where the turning points are.
        felt = np.ones(len(values)) if box.two_sided[axis] else signs.any(axis=0)
        most = max(float(turns.sum(axis=1).max()), 2 * SMOOTHING)
        window = np.ones(int(SMOOTHING * len(values) / most))
        crowd = np.convolve(turns.sum(axis=0), window, "same")
        crowd /= np.convolve(np.ones(len(crowd)), window, "same")
        weight = felt[1:] / felt.sum() + crowd / max(crowd.sum(), NOTHING)
        count = int(fineness * max(PER_TURN * turns.sum(axis=1).max(), FEWEST_ON_AN_AXIS))
        shares = np.linspace(0, 1, count + 1) * weight.sum()
        places = np.interp(shares, np.r_[0, np.cumsum(weight)], values)
        grid[axis] = np.column_stack([places, np.zeros(len(places))])
        if not box.two_sided[axis]:
            # With no range to cover, the optima may follow the data.
            near = np.linspace(-1, 1, int(fineness * NEAR_POINTS)) * NEAR_REACH * errors[axis]
            grid[axis] = np.vstack([grid[axis], np.column_stack([near, np.ones(len(near))])])
    return grid if np.prod([len(nodes) for nodes in grid.values()]) <= MOST_IN_A_GRID else {}


def _vanishing(box: Box, first: Descent) -> Mask:
    """The coordinates that have no effect when some other one is on its lower bound."""
    axes = np.flatnonzero(box.density.logarithmic & ~first.held[0])
    bounded = first[np.zeros(len(axes), dtype=np.intp)]
    bounded.point[np.arange(len(axes)), axes] = -np.inf
    bounded.hessian = measure(box, bounded.jump(box, bounded.point))
    lost = bounded.vanished & np.isfinite(bounded.cost)[:, None] & (bounded.side == 0)
    return np.asarray(lost.any(axis=0))
