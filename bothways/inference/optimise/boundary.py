"""Optima on or near the boundary of the parameter space.

That is a bound, where a logarithmic coordinate runs to infinity, or a constraint.
"""

from dataclasses import dataclass, fields

import numpy as np

from bothways.inference.model.density import Density, Mask, Rows, View
from bothways.inference.optimise.barrier import follow_path, project_onto_constraints, release
from bothways.inference.optimise.constraints import Constraints
from bothways.inference.optimise.curvature import SLIDING
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.state import Objective, State
from bothways.results import Array

PUSHES: Array = np.exp2(np.arange(8.0))
# exp(−800) is zero and exp(800) infinite, so this push gives a parameter's exact limit.
ALL_THE_WAY = 800.0
FAR_OUT = 15.0
# A cost that changes by less than this is level; `inside` is where it has risen by the second.
LEVEL, INSIDE = 1e-9, 0.1
# The slope at a bound is read this many e-folds nearer to it than `inside`.
AT_THE_BOUND = 18.0


@dataclass
class Boundary:
    """Each array has a row for each problem and a column for each coordinate.

    `side` is ±1 for a coordinate on a bound, `near` for one on or close to it, and `on_constraint`
    marks those that a constraint holds. For those `near_boundary`, `inside` is a point just off it,
    `scale` the room there, if it is known. Along a constraint, `flat` coordinates move at no cost.
    """

    side: Array
    near: Array
    on_constraint: Mask
    near_boundary: Mask
    inside: Array
    scale: Array
    flat: Mask

    @classmethod
    def none(cls, state: State) -> "Boundary":
        side, near, scale = np.zeros((3, *state.point.shape))
        on_constraint, near_boundary, flat = np.zeros((3, *state.point.shape), dtype=bool)
        return cls(side, near, on_constraint, near_boundary, state.point.copy(), scale, flat)

    @property
    def reached(self) -> Mask:
        return np.asarray(self.side != 0)

    @property
    def constrained(self) -> Mask:
        """The problems that the constrained step solved."""
        return np.asarray(self.scale.any(axis=1))

    def __getitem__(self, which: Mask | list[int] | Rows) -> "Boundary":
        return Boundary(*(getattr(self, field.name)[which] for field in fields(self)))

    def interior_start(self, objective: Objective, state: State, free: Mask) -> State:
        """The same problems started again just inside, with the coordinates `free`."""
        points = np.where(self.near_boundary, self.inside, state.point)
        plain = state.freed(objective, free, points)
        known = self.constrained
        scale = np.where(self.scale > 0, self.scale, 1.0)
        plain[known] = state.restarted(objective, points, free, scale)[known]
        return plain


def sliding(state: State, logarithmic: Mask) -> Mask:
    """The coordinates that may have run off to a bound."""
    far = (state.sd > SLIDING) | (np.abs(state.point) > FAR_OUT)
    return np.asarray(logarithmic & state.free & far)


def settle(
    density: Density,
    state: State,
    constraints: Constraints | None,
    *,
    precise: bool = False,
    nonsmooth: bool = False,
) -> Boundary:
    """Finish the optima that are on or near an edge, in place.

    One that has plainly slid onto a bound is held there. Any other takes the constrained step.
    """
    free = state.free.copy()
    with np.errstate(all="ignore"):
        boundary = _find_bounds(density, state, constraints is not None)
        on_bound = np.flatnonzero(boundary.reached.any(axis=1))
        if len(on_bound) and not nonsmooth:
            pinned = state[on_bound].freed(density, (free & ~boundary.reached)[on_bound])
            state[on_bound] = minimise(density, pinned, density.logarithmic)
        doubtful = (boundary.near != boundary.side).any(axis=1) | _pulled_inside(
            density, state, boundary
        )
        if constraints is not None or nonsmooth:
            doubtful |= ~state.regular & np.isfinite(state.cost)
        if doubtful.any():
            _constrain(
                density,
                state,
                boundary,
                np.flatnonzero(doubtful),
                free,
                constraints,
                precise,
                nonsmooth,
            )
    return boundary


def _constrain(
    density: Density,
    state: State,
    boundary: Boundary,
    which: Rows,
    free: Mask,
    constraints: Constraints | None,
    precise: bool,
    nonsmooth: bool,
) -> None:
    """Take the constrained step, and keep its result wherever that is a clear optimum."""
    old, logarithmic, k = state[which], density.logarithmic, density.size
    start = boundary[which].interior_start(density, old, free[which])
    path = follow_path(density, start, logarithmic, constraints, start.rows, nonsmooth=nonsmooth)
    closing = path.closing
    if nonsmooth:
        new, path.flat[:] = path.unweighted(path.last, path.barrier.weight), False
    else:
        new = release(path, logarithmic, precise)
    on_constraint = project_onto_constraints(path, new)
    clear = (new.regular & ~path.flat.any(axis=1)) | on_constraint.any(axis=1) | nonsmooth
    kept = (
        new.converged
        & path.finished
        & clear
        & (new.cost <= old.cost + 1e-6 + 4 * new.rounding + 8 * old.noise)
    )
    side = np.sign(path.drift[:, :k]) * closing[:, :k]
    found = Boundary(
        side,
        np.where(side != 0, side, boundary.near[which]),
        on_constraint,
        start.free,
        path.first.point,
        path.first.sd,
        path.flat,
    )
    state[which[kept]] = new[kept]
    for field in fields(Boundary):
        getattr(boundary, field.name)[which[kept]] = getattr(found, field.name)[kept]


def _find_bounds(objective: Density, state: State, constrained: bool) -> Boundary:
    """Coordinates along which the cost rises on one side, and hardly or not at all on the other."""
    boundary = Boundary.none(state)
    suspect = sliding(state, objective.logarithmic)
    problem, axis = np.nonzero(suspect & np.isfinite(state.cost)[:, None])
    if not len(problem):
        return boundary
    start, rounding = state.point[problem, axis], state.rounding[problem, None]
    level = LEVEL + rounding + np.minimum(state.noise, 1e-2)[problem, None]
    high = INSIDE + 16 * rounding

    def sides(sign: float) -> tuple[Mask, Mask]:
        """Whether the cost changes at all on one side, and whether it rises high."""
        pushes = np.tile(sign * PUSHES, (len(axis), 1))
        rise, slope = _along_axes(objective, state, problem, axis, pushes)
        # Far out, rounding can put a point beyond its bound: that is not a rise.
        is_rise = (np.abs(start[:, None] + pushes) < FAR_OUT) | constrained
        rise = np.where(np.isfinite(rise), rise, np.where(is_rise, np.inf, 0))
        # Where the slope is nil, a slight change is rounding.
        changes = (np.abs(rise) > level) & ((np.abs(slope) > LEVEL / 100) | (np.abs(rise) > high))
        return changes.any(axis=1), (rise > high).any(axis=1)

    (changes_down, high_down), (changes_up, high_up) = sides(-1), sides(1)
    side = changes_down.astype(float) - changes_up
    near = np.where(side != 0, side, high_down.astype(float) - high_up)
    low_to, high_at = np.zeros(len(axis)), np.full(len(axis), PUSHES[-1])
    for _ in range(9):
        middle = (low_to + high_at) / 2
        low = (_along_axes(objective, state, problem, axis, (-near * middle)[:, None])[0] < high)[
            :, 0
        ]
        low_to, high_at = np.where(low, middle, low_to), np.where(low, high_at, middle)
    # The cost may rise by less than that over the whole range, as far as the other bound.
    low_to = np.where(low_to > PUSHES[-1] - 1, np.abs(start), low_to)
    boundary.side[problem, axis], boundary.near[problem, axis] = side, near
    boundary.near_boundary[problem, axis], boundary.inside[problem, axis] = (
        near != 0,
        start - near * low_to,
    )
    return boundary


def _pulled_inside(objective: Objective, state: State, boundary: Boundary) -> Mask:
    """The problems held on a bound from which the cost falls inwards, however slightly."""
    pulled = np.zeros(len(state), dtype=bool)
    problem, axis = np.nonzero(boundary.reached)
    if len(problem):
        side = boundary.side[problem, axis, None]
        depths = np.array([AT_THE_BOUND, AT_THE_BOUND / 3])
        shifts = (boundary.inside - state.point)[problem, axis, None] + side * depths
        slope = _along_axes(objective, state, problem, axis, shifts)[1]
        pulled[problem[(side * slope * np.exp(depths) > 100 * LEVEL).any(axis=1)]] = True
    return pulled


def _along_axes(
    objective: Objective, state: State, problem: Rows, axis: Rows, shifts: Array
) -> tuple[Array, Array]:
    """The cost's rise, and its slope, at a row of `shifts` along one axis of each problem."""
    each = np.arange(len(axis))
    points = np.repeat(state.point[problem, None, :], shifts.shape[1], axis=1)
    points[each, :, axis] += shifts
    rows = np.repeat(state.rows[problem], shifts.shape[1])
    cost, slope = objective(points.reshape(len(rows), -1), rows)
    rise = cost.reshape(shifts.shape) - state.cost[problem, None]
    return rise, slope.reshape(points.shape)[each, :, axis]


def falls_for_ever(density: Density, state: State) -> bool:
    """Whether the cost falls without limit along a logarithmic axis, as when a width goes to 0."""
    axes = np.eye(density.size)[density.logarithmic & state.free[0]]
    if not len(axes) or density.target == "posterior":
        return False
    pushes = np.multiply.outer([60.0, 120.0, 180.0], np.vstack([axes, -axes]))
    near, middle, far = density(state.point + np.vstack(pushes))[0].reshape(3, -1)
    return bool(((near - middle > 1) & (middle - far > 0.9 * (near - middle))).any())


def leaning(view: View, state: State, boundary: Boundary) -> Mask:
    """The elements of `view` that depend on a coordinate that is on a bound or a constraint."""
    inside = np.where(boundary.reached | boundary.on_constraint, boundary.inside, state.point)
    here = view(state.point, state.rows)
    # Moved alike, two like parameters would leave their difference as it is.
    uneven = inside + (state.point - inside) * np.linspace(0, 0.1, inside.shape[1])
    return np.asarray((view(inside, state.rows) != here) | (view(uneven, state.rows) != here))


def values_on_boundary(density: Density, state: State, boundary: Boundary) -> tuple[Array, Mask]:
    """The parameters' values, exactly on their bounds, and which of them are on one."""
    parameters = density.parameters
    values = parameters(state.point, state.rows)
    bounded = np.zeros(values.shape, dtype=bool)
    if boundary.on_constraint.any():
        aside = np.where(boundary.on_constraint, boundary.inside, state.point)
        bounded = parameters(aside, state.rows) != values
    which = np.flatnonzero(boundary.reached.any(axis=1))
    if not len(which):
        return values, bounded
    near = values[which]
    limits = parameters(state.point[which] + ALL_THE_WAY * boundary.side[which], state.rows[which])
    start = 0
    for owner, shape in enumerate(parameters.shapes):
        own = slice(start, start := start + int(np.prod(shape)))
        reached, limit = boundary.reached[which][:, density.owners == owner], limits[:, own]
        if shape == density.shapes[owner]:
            # Ordered values that meet are both on the bound.
            tied = (limit[:, :, None] == limit[:, None, :]) & reached[:, None, :]
            bounded[which, own] |= reached | tied.any(axis=2)
        else:
            extreme = (limit == 0) & (near[:, own] != 0) | (np.abs(limit) == 1) & (
                near[:, own] != 1
            )
            bounded[which, own] |= extreme & reached.any(axis=1, keepdims=True)
    values[which] = limits
    return values, bounded
