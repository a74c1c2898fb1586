"""The optima of many data sets: from their starts, and from a grid where there may be several."""

from dataclasses import dataclass

import numpy as np

from bothways.inference.batch.box import Box
from bothways.inference.batch.descent import Descent, descend
from bothways.inference.model.density import Mask, Rows
from bothways.inference.optimise.state import Objective, norm
from bothways.results import Array

# For some axes, a row for each point: its place, and 1 if that is counted from a first optimum.
type Grid = dict[int, Array]

# In sd: how roughly the other coordinates are fitted at all of a grid's points, then at the
# promising ones, and how finely rival optima are, since their costs are compared.
ROUGHLY, CLOSELY, FINELY = 1.0, 0.1, 5e-3
# A peak between two points is higher than either shows. So a point is followed if it is behind the
# best by this much in ln L, plus this share for each axis of the best's lead over a typical point.
MARGIN, MARGIN_SHARE = 0.5, 0.2
# Optima whose costs differ by less than this are one and the same, or mirror images.
EQUAL = 1e-5
# In units: an optimum nearer to a limit than the first is finished precisely, and then counts as
# on it if nearer than the second.
BESIDE, ON_THE_LIMIT = 1e-2, 1e-5
# Below this pivot, the rounding of the Hessian would show in the errors.
WELL_CONDITIONED = 1e-4
# An error this many times the typical one may be that of a slope that levels off for ever.
SUSPECT = 3.0


@dataclass
class Optima:
    """`best` has a row for each data set, and is `converged` where it can be trusted.

    `others` are further optima, and `sampled` points of the grid, within the rise asked for.
    """

    best: Descent
    others: Descent
    sampled: Descent
    grid: Grid


def search(objective: Objective, start: Descent, grid: Grid, rise: float = 0.0) -> Optima:
    """Problem i of `start` must be of data set i."""
    first, none = descend(objective, start), start[np.arange(0)]
    if not grid:
        return Optima(_onto_limits(objective, first), none, none, grid)
    sampled = _sample(objective, first, grid)
    costs = sampled.cost.reshape(len(first), -1)
    promising = np.flatnonzero(_within_reach(costs, first, grid, rise + ROUGHLY**2))
    part = sampled[promising]
    part.jump(objective, part.point)
    sampled[promising] = descend(objective, part, tolerance=CLOSELY, iterations=8, measured=False)
    shape = len(first), *map(len, grid.values())
    slopes = (sampled.slope * sampled.unit).T[list(grid)]
    dips = _dips(costs.reshape(shape), slopes.reshape(-1, *shape))
    followed = np.flatnonzero(dips & _within_reach(costs, first, grid, rise))
    found = Descent.joined(first, sampled[followed])
    found.held = first.held[found.rows]
    descend(objective, found.jump(objective, found.point), tolerance=FINELY)
    # The optimum from the start has the first place among equals.
    order = np.lexsort((found.cost - EQUAL * (np.arange(len(found)) < len(first)), found.rows))
    found = found[order]
    leads = np.diff(found.rows, prepend=-1) > 0
    best = _onto_limits(objective, found[np.flatnonzero(leads)])
    behind = found.cost - best.cost[found.rows]
    best.converged[found.rows[~found.converged & (behind < rise)]] = False
    distinct = ~leads & (np.diff(found.cost, prepend=0) > EQUAL) & (behind < rise)
    # An interval does not span mirror images, so no point near one may start a profile.
    apart = np.abs(found.point - best.point[found.rows]) / found.unit > 1
    within = costs < (best.cost + rise)[:, None]
    within[found.rows[(behind < EQUAL) & (apart & ~found.vanished).any(axis=1)]] = False
    return Optima(best, found[np.flatnonzero(distinct)], sampled[np.flatnonzero(within)], grid)


def _sample(objective: Objective, first: Descent, grid: Grid) -> Descent:
    """Rough fits of each data set with the grid's coordinates held at each of its points."""
    places = np.indices([len(nodes) for nodes in grid.values()]).reshape(len(grid), -1)
    sampled = first[np.repeat(np.arange(len(first)), places.shape[1])]
    for (axis, nodes), place in zip(grid.items(), places, strict=True):
        own = np.sort(nodes[:, 0] + nodes[:, 1] * first.point[:, [axis]], axis=1)
        sampled.point[:, axis], sampled.held[:, axis] = own[:, place].ravel(), True
    sampled.jump(objective, sampled.point)
    return descend(objective, sampled, tolerance=ROUGHLY, iterations=8, measured=False)


def _within_reach(costs: Array, first: Descent, grid: Grid, rise: float) -> Mask:
    least = np.minimum(costs.min(axis=1), first.cost)
    lead = np.median(costs, axis=1) - least
    return np.asarray(costs < (least + rise + MARGIN + MARGIN_SHARE * len(grid) * lead)[:, None])


def _dips(costs: Array, slopes: Array) -> Mask:
    """The grid points that no neighbour beats, other than on a plateau: (data sets, points).

    A neighbour that lies uphill does not count, for there is a crest on the way to it.
    """
    lowest, level = np.ones((2, *costs.shape), dtype=bool)
    for axis, slope in enumerate(slopes, start=1):
        rises = np.diff(costs, axis=axis)
        for padding, sign in (((0, 1), 1), ((1, 0), -1)):
            widths = [padding if i == axis else (0, 0) for i in range(costs.ndim)]
            is_uphill = sign * slope > EQUAL
            lowest &= np.pad(~(sign * rises < 0), widths, constant_values=True) | is_uphill
            level &= np.pad(np.abs(rises) < EQUAL, widths, constant_values=True)
    return np.asarray((lowest & ~level).reshape(len(costs), -1))


def _onto_limits(objective: Objective, state: Descent) -> Descent:
    """Tell the optima that are exactly on a limit, with no slope there, from those beside it."""
    gap = state.room / state.unit
    if len(near := np.flatnonzero(((gap > 0) & (gap < BESIDE)).any(axis=1) & state.converged)):
        part = state[near]
        descend(objective, part.jump(objective, part.point), tolerance=ON_THE_LIMIT)
        size = np.minimum(part.unit, 1 / np.sqrt(part.bend))
        for limit in (part.low, part.high):
            on = np.abs(part.point - limit) < ON_THE_LIMIT * size
            part.point = np.where(on, limit, part.point)
        state[near] = part
    return state


def error_basis(state: Descent) -> Array:
    """Columns whose products are the covariance of the coordinates that are free to move.

    It is NaN where the fit did not converge, or the Hessian is too nearly singular.
    """
    free = (state.side == 0) & ~state.held & ~state.vanished
    identity, both = np.eye(free.shape[1]), free[:, :, None] & free[:, None, :]
    size = np.where(free, np.sqrt(state.bend), 1.0)
    pinned = state[np.arange(len(state))]
    pinned.held = ~free
    usable = state.converged & (pinned.targets()[1] > WELL_CONDITIONED)
    scaled = state.hessian / size[:, :, None] / size[:, None, :]
    lower = np.linalg.cholesky(np.where(both & usable[:, None, None], scaled, identity))
    basis = np.linalg.inv(lower).swapaxes(1, 2) * both / size[:, :, None]
    return np.where(usable[:, None, None], basis, np.nan)


def is_sound(box: Box, state: Descent, basis: Array, typical: Array | float) -> Mask:
    """The optima that are what they seem. `typical` is the usual error of each coordinate."""
    sd = norm(basis, axis=2)
    sound = np.isfinite(sd).all(axis=1) & box.confirms(state)
    # Only a limit can take a parameter's effect away. Otherwise it is a ridge, or acts by a step.
    explained = ((state.side != 0) | state.held).any(axis=1) & (not box.density.has_corners)
    sound &= explained | ~state.vanished.any(axis=1)
    problem, axis = np.nonzero((sd > SUSPECT * typical) & ~box.two_sided & sound[:, None])
    if len(problem):
        sound[problem[~_rises(box, state, basis, problem, axis)]] = False
    return np.asarray(sound)


def _rises(box: Box, state: Descent, basis: Array, problem: Rows, axis: Rows) -> Mask:
    """Whether the cost is higher half an error away, on each side that has no limit."""
    row = basis[problem, axis]
    step = np.einsum("bic,bc->bi", basis[problem], row / norm(row, axis=1)[:, None]) / 2
    rises = np.ones(len(problem), dtype=bool)
    for sign, limit in ((-1, state.low), (1, state.high)):
        moved = state[problem].jump(box, state.point[problem] + sign * step)
        rises &= np.isfinite(limit[problem, axis]) | (moved.cost > state.cost[problem] + 1e-3)
    return rises
