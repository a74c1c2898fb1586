"""What a few data sets show of the rest: their scales, their walls, and where optima compete."""

from dataclasses import dataclass, field

import numpy as np

from bothways.inference.batch.box import Box
from bothways.inference.batch.descent import Descent, descend, measure
from bothways.inference.batch.search import Grid, error_basis, is_sound, search
from bothways.inference.model.density import Density, Mask
from bothways.inference.optimise.multistart import candidates
from bothways.inference.optimise.rounding import measure_cancellation
from bothways.inference.optimise.state import State, begin, norm
from bothways.results import Array

MOST_PARAMETERS = 40
# A local optimum this far behind, in ln L, could win in about one experiment in 5,000.
SAFE_LEAD = 25.0
# Searches that end this close in cost have found the same optimum, or its mirror image.
SAME_OPTIMUM = 2e-3
# Other starts are tried until they have touched so many data values, within these numbers.
RESTART_BUDGET, FEWEST_RESTARTS, MOST_RESTARTS = 1e4, 12, 48
# Where there are several optima, the grid must do as well as this many starts for each data set.
THOROUGH = 64
SCAN_POINTS = 1024
# A grid has so many points for each turning point of the cost along its axis.
PER_TURN, FEWEST_ON_AN_AXIS, MOST_IN_A_GRID = 3.0, 8, 4096
# Rounding of the cost that would show in an interval's end.
MOST_ROUNDING = 1e-5
# A slope per unit beyond this is that of a density that fades to zero.
STEEPEST = 1e4
# A coordinate below this is at zero, in any units.
NOTHING = 1e-100


@dataclass
class Survey:
    """All in the coordinates of a `Box`. `hessian` and `errors` are those of a typical optimum.

    `walls` (2, k) marks the lower and upper limits that each data set sets for itself.
    """

    fixed: Mask
    unit: Array
    walls: Mask
    hessian: Array
    errors: Array
    grid: Grid = field(default_factory=dict)

    def begin(self, box: Box, starts: Array) -> Descent:
        state = box.begin(starts, np.arange(len(starts)), self.fixed, self.unit, self.walls)
        state.hessian[:] = self.hessian
        return state


def survey(density: Density, starts: Array, fixed: Mask, alike: bool) -> Survey | None:
    """None if the data sets of `density`, each with its start, do not suit the box's fits.

    Unless the rest are all `alike`, some may have a weaker signal than any of these.
    """
    if density.size > MOST_PARAMETERS:
        return None
    box, rows = Box(density), np.arange(density.count)
    unit = _unit(box, starts)
    walls = _walls(box, box.begin(starts, rows, fixed, unit))
    first = box.begin(starts, rows, fixed, unit, walls)
    first.hessian = measure(box, first)
    basis = error_basis(descend(box, first))
    sound = np.flatnonzero(is_sound(box, first, basis, 0.0))
    if 2 * len(sound) < len(rows):
        return None
    first, sd = first[sound], norm(basis[sound], axis=2)
    if measure_cancellation(density, _as_state(box, first)).max() > MOST_ROUNDING:
        return None
    errors = np.maximum(np.median(sd, axis=0), unit)
    found = Survey(fixed, unit, walls, np.median(first.hessian, axis=0), errors)
    if fixed.all():
        return found
    count = np.clip(RESTART_BUDGET / density.observations, FEWEST_RESTARTS, MOST_RESTARTS)
    spread = box.points(candidates(density, density.start, _as_state(box, first), ~fixed))
    others, behind = _restart(box, first, spread[: int(count)], iterations=16)
    elsewhere = (behind < -SAME_OPTIMUM) | (others.converged & (behind > SAME_OPTIMUM))
    contested = (elsewhere & (behind < SAFE_LEAD)).any()
    if contested or (elsewhere.any() and not alike) or first.vanished.any():
        found.grid = _grid(box, first, spread)
        if contested and not _is_enough(box, found, starts, first, spread):
            return None
    return found


def _as_state(box: Box, state: Descent) -> State:
    scale = np.minimum(state.unit / box.stretch(state.point), 1e3 * state.unit + 1)
    return begin(box.density, box.coordinates(state.point), state.rows, ~state.held, scale)


def _unit(box: Box, starts: Array) -> Array:
    """How far each coordinate alone must go to change the cost by about 1."""
    points, rows = box.points(starts), np.arange(len(starts))
    at_zero = np.abs(points) < NOTHING
    size = np.median(np.abs(points), axis=0)
    unit = np.where(box.two_sided | (size < NOTHING), 1.0, size)
    state = box.begin(starts, rows, np.zeros(len(unit), dtype=bool), np.full(len(unit), NOTHING**2))
    for _ in range(3):
        state.unit[:] = unit
        state.hessian = measure(box, state)
        sharpness = np.median(np.sqrt(np.nan_to_num(state.bend + state.slope**2)), axis=0)
        felt = sharpness > np.sqrt(NOTHING)
        unit = np.minimum(np.where(felt, 1 / sharpness, unit), np.where(box.two_sided, 0.5, np.inf))
        # An amplitude at zero hides the effect of other parameters.
        state.jump(box, np.where(at_zero & felt, unit, state.point))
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


def _restart(box: Box, first: Descent, points: Array, iterations: int) -> tuple[Descent, Array]:
    """Searches from `points`, dealt out to the data sets, and how far each ends behind `first`."""
    owner = np.arange(len(points)) % len(first)
    others, free = first[owner], np.flatnonzero(~first.held[0])
    # Every other round moves one coordinate only, since the rest may be hopeless.
    rounds = np.arange(len(points)) // len(first)
    alone = np.arange(box.density.size) == free[(owner + rounds // 2) % len(free), None]
    others.jump(box, np.where(alone | (rounds[:, None] % 2 == 0), points, others.point))
    descend(box, others, iterations=iterations)
    return others, others.cost - first.cost[owner]


def _grid(box: Box, first: Descent, spread: Array) -> Grid:
    """Along each axis that has several dips, or that a bound can rob of its effect."""
    grid, vanishing = {}, _vanishing(box, first)
    for axis in np.flatnonzero(~first.held[0]).tolist():
        values = np.sort(spread[:SCAN_POINTS, axis])
        values = values[np.isfinite(values)]
        scans = first[np.repeat(np.arange(len(first)), len(values))]
        scans.point[:, axis] = np.tile(values, len(first))
        slope = scans.jump(box, scans.point).slope[:, axis] * scans.unit[:, axis]
        signs = (np.sign(slope) * (np.abs(slope) > 1e-6)).reshape(len(first), -1)
        turns = signs[:, 1:] * signs[:, :-1] < 0
        if not (turns.sum(axis=1).max() > 1 or (vanishing[axis] and signs.any())):
            continue
        # Half the points are spread evenly, and half go where the turning points are.
        felt = np.ones(len(values)) if box.two_sided[axis] else signs.any(axis=0)
        weight = felt[1:] / felt.sum() + turns.sum(axis=0) / max(turns.sum(), 1)
        count = max(int(PER_TURN * turns.sum(axis=1).max()), FEWEST_ON_AN_AXIS)
        shares = np.linspace(0, 1, count + 1) * weight.sum()
        grid[axis] = np.interp(shares, np.r_[0, np.cumsum(weight)], values)
    return grid if np.prod([len(nodes) for nodes in grid.values()]) <= MOST_IN_A_GRID else {}


def _vanishing(box: Box, first: Descent) -> Mask:
    """The coordinates that have no effect when some other one is on its lower bound."""
    axes = np.flatnonzero(box.density.logarithmic & ~first.held[0])
    bounded = first[np.zeros(len(axes), dtype=np.intp)]
    bounded.point[np.arange(len(axes)), axes] = -np.inf
    bounded.hessian = measure(box, bounded.jump(box, bounded.point))
    lost = bounded.vanished & np.isfinite(bounded.cost)[:, None] & (bounded.side == 0)
    return np.asarray(lost.any(axis=0))


def _is_enough(box: Box, found: Survey, starts: Array, first: Descent, spread: Array) -> bool:
    """Whether the grid finds optima as good as a search from many starts does."""
    if not found.grid:
        return False
    others, _ = _restart(box, first, spread[: THOROUGH * len(first)], iterations=30)
    best = search(box, found.begin(box, starts), found.grid).best
    return not (others.cost < best.cost[others.rows] - SAME_OPTIMUM).any()
