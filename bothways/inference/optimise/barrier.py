"""The constrained step: an interior-point method for bounds and constraints alike.

It minimises weight × cost + barrier as the weight grows. Along this central path the distance to
a constraint that holds the optimum back keeps shrinking, and any other distance settles, however
small it is. So an optimum just inside a bound is told from one on it, and each is measured where
the cost is a parabola, which in a log or logit coordinate it is not over a whole error.
"""

import math
from dataclasses import dataclass

import numpy as np

from bothways.inference.model.density import Mask, Rows
from bothways.inference.optimise.bfgs import minimise_nonsmooth
from bothways.inference.optimise.constraints import Constraints
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.refine import refine
from bothways.inference.optimise.rounding import measure_cancellation
from bothways.inference.optimise.state import Objective, State, along, evaluate
from bothways.results import Array

GROWTH = 100.0
# The weight at which a constraint that presses is met closely enough, and the last one tried: an
# optimum within 1/√weight sd of a bound counts as on it.
CLOSE_ENOUGH, HEAVIEST = 1e8, 1e16
# Changes of a log distance in one stage: at rest, still closing, and closing as 1/weight.
AT_REST, CLOSING, PRESSED = 1e-3, 2e-2, 0.9 * math.log(GROWTH)
# An error that grows by this factor in one stage is set by the barrier, and not by the cost.
GROWING = 1.5
# Below this weight the barrier may also outweigh a cost that is merely weak.
FLAT_FROM = 1e5
# A coordinate that moves a margin this much less than another does is not held by that constraint.
NO_PART = 1e-3
# A fence centred this many e-folds above a coordinate pushes it one way only.
FAR_ABOVE = 30.0
# The rounding of the point, in sd, past which the next stage could not be measured.
COARSEST = 3e-7


@dataclass
class Barrier:
    """weight × (cost − floor), plus 2 ln cosh(v/2) for each log distance v that is `fenced`.

    That is −ln(distance) near a bound, and also keeps a coordinate from running off to infinity.
    Problem i is row `rows[i]` of the objective, and has the constraints of data set `data[i]`.
    """

    objective: Objective
    constraints: Constraints | None
    rows: Rows
    data: Rows
    floor: Array
    weight: Array
    centre: Array
    fenced: Mask

    def __call__(self, points: Array, which: Rows) -> tuple[Array, Array]:
        cost, slope = self.objective(points, self.rows[which])
        weight, fenced, k = self.weight[which], self.fenced[which], points.shape[1]
        v = self.distances(points, which)
        height = np.logaddexp(v / 2, -v / 2).sum(axis=1, where=fenced) * 2
        push = np.where(fenced, np.tanh(v / 2), 0.0)
        slope = weight[:, None] * slope + push[:, :k]
        if self.constraints is not None:
            pull = np.where(
                fenced[:, k:], push[:, k:] / np.exp(v[:, k:]) / self.constraints.scale, 0.0
            )
            slope += self.constraints.view.gradient(points, pull, self.data[which])
        return weight * (cost - self.floor[which]) + height, slope

    def distances(self, points: Array, which: Rows) -> Array:
        """Log distances from the boundary: first the coordinates', then the constraints'."""
        own = points - self.centre[which]
        if self.constraints is None:
            return np.asarray(own)
        return np.hstack(
            [own, np.log(self.constraints(points, self.data[which]) / self.constraints.scale)]
        )


@dataclass
class Path:
    """`first` and `last` are the barrier's minima at its first weight and its present one.

    `drift` is each log distance's change in the last stage. `flat` marks the coordinates that
    only the barrier holds. A path that has fewer than two stages is not `followed`, and one
    that a failed stage cut short is not `finished`.
    """

    barrier: Barrier
    first: State
    last: State
    drift: Array
    flat: Mask
    followed: Mask
    finished: Mask

    @property
    def closing(self) -> Mask:
        """The constraints that the optimum is on. A coordinate's may be at either end."""
        k = self.flat.shape[1]
        speed = np.hstack([np.abs(self.drift[:, :k]), -self.drift[:, k:]])
        # On a path that rounding cut short, the barrier still shifts the others a little.
        least = np.where(self.barrier.weight > FLAT_FROM, CLOSING, PRESSED / 4)
        return np.asarray(self.barrier.fenced & (speed > least[:, None]))

    def unweighted(self, state: State, weight: Array) -> State:
        """A state of the barrier as one of the objective."""
        plain = state.rescaled(1 / weight)
        plain.rows = self.barrier.rows.copy()
        plain = plain.moved(self.barrier.objective, state.point)
        plain.converged = state.converged & self.followed & np.isfinite(plain.cost)
        return plain


def follow_path(
    objective: Objective,
    start: State,
    logarithmic: Mask,
    constraints: Constraints | None,
    data: Rows,
    *,
    nonsmooth: bool = False,
    lightest: float = 1.0,
    heaviest: float = HEAVIEST,
) -> Path:
    """From points that are well inside their bounds, though they may touch a constraint."""
    barrier, last = _barrier_from(objective, start, logarithmic, constraints, data, lightest)
    _descend(barrier, last, logarithmic, nonsmooth)
    weight, fenced, every, k = barrier.weight, barrier.fenced, last.rows, len(logarithmic)
    path = Path(
        barrier,
        first=last[every],
        last=last,
        drift=np.zeros(fenced.shape),
        flat=np.zeros_like(last.free),
        followed=np.zeros_like(last.converged),
        finished=last.converged.copy(),
    )
    going = every[last.converged]
    while len(going):
        before = last[going]
        weight[going] *= GROWTH
        after = before.rescaled(np.full(len(going), GROWTH)).moved(barrier, before.point)
        _descend(barrier, after, logarithmic, nonsmooth)
        solved = after.converged
        weight[going[~solved]] /= GROWTH
        path.finished[going] = solved | (weight[going] > FLAT_FROM)
        going, before, after = going[solved], before[solved], after[solved]
        if not len(going):
            break
        last[going], path.followed[going] = after, True
        drift = barrier.distances(after.point, going) - barrier.distances(before.point, going)
        path.drift[going] = drift = np.where(fenced[going], drift, 0.0)
        speed = np.abs(drift)
        grew = math.sqrt(GROWTH) * after.sd > GROWING * before.sd
        flat = (grew | _is_unmeasured(after)) & (speed[:, :k] < CLOSING)
        # On a bent ridge the measured curvature is erratic, so a verdict of flat is final.
        judged = weight[going] > FLAT_FROM
        path.flat[going] = flat | (path.flat[going] & (weight[going, None] > GROWTH * FLAT_FROM))
        undecided = ((speed > AT_REST) & (speed < PRESSED)).any(axis=1)
        # A corner can hold the point still for a stage or two, and then let it go.
        undecided |= (flat.any(axis=1) | nonsmooth) & ~judged
        nearing = (speed >= PRESSED).any(axis=1) & (weight[going] < CLOSE_ENOUGH)
        room = (weight[going] < heaviest) & (after.noise < COARSEST)
        going = going[(undecided | nearing) & room]
    return path


def release(path: Path, logarithmic: Mask, precise: bool) -> State:
    """The optimum of the objective, held by the closing constraints alone and lying on them."""
    barrier, k = path.barrier, len(logarithmic)
    closing, state = path.closing, path.last[np.arange(len(path.last))]
    barrier.fenced = closing & (np.arange(closing.shape[1]) >= k)
    state = state.freed(barrier, state.free & ~closing[:, :k])
    minimise(barrier, state, logarithmic, iterations=50, tolerance=1e-4)
    if precise and state.regular[0] and not barrier.fenced.any():
        refine(barrier, state, logarithmic)
    barrier.fenced |= closing
    return path.unweighted(state, barrier.weight)


def project_onto_constraints(path: Path, state: State) -> Mask:
    """Close the last gap to the constraints, in place. Returns the coordinates that they hold."""
    barrier, k = path.barrier, state.point.shape[1]
    closing = path.closing[:, k:]
    if barrier.constraints is None or not closing.any():
        return np.zeros(state.point.shape, dtype=bool)
    constraints, rows, near = barrier.constraints, barrier.data, state.point
    slopes = np.where(closing[..., None], constraints.jacobian(near, state.basis, rows), 0.0)
    gaps = np.where(closing, constraints(near, rows), 0.0)
    size = np.linalg.norm(slopes, axis=2, keepdims=True) + 1e-300
    inverse = np.linalg.pinv(np.nan_to_num(slopes / size), 1e-6)
    step = along(state.basis, along(inverse, gaps / size[..., 0]))
    on = np.where(np.abs(near - step) < 1e-6 * np.abs(near), 0.0, near - step)
    # Rounding may have carried the point just beyond, or the gradient may not exist on it.
    waiting = np.ones(len(state), dtype=bool)
    for back in (0, 1e-9, 1e-6, 1e-3):
        points = on + back * (near - on)
        cost = evaluate(barrier.objective, points, state.rows, state.free)[0]
        took = waiting & (cost <= state.cost + 1e-6 + state.rounding)
        state.point = np.where(took[:, None], points, state.point)
        state.cost, waiting = np.where(took, cost, state.cost), waiting & ~took
    axes = np.eye(k) * (state.free * path.first.sd)[:, None, :]
    parts = np.abs(constraints.jacobian(state.point, axes, rows))
    held = parts > NO_PART * parts.max(axis=2, keepdims=True)
    return np.asarray((held & closing[..., None]).any(axis=1))


def _barrier_from(
    objective: Objective,
    start: State,
    logarithmic: Mask,
    constraints: Constraints | None,
    data: Rows,
    lightest: float,
) -> tuple[Barrier, State]:
    """The barrier at its first weight, and a start for it that touches no constraint."""
    real = np.zeros(0, dtype=bool) if constraints is None else constraints.real
    fenced = np.hstack([start.free & logarithmic, np.tile(real, (len(start), 1))])
    # Many constraints together push as hard as their number.
    weight = np.full(len(start), lightest * max(real.sum(), 1))
    centre = start.point
    if constraints is not None:
        # A constraint hides how much room a coordinate has, so only push it off its bound.
        centre = np.where(start.resolution > 1, 0.0, np.maximum(start.point, 0) + FAR_ABOVE)
    barrier = Barrier(objective, constraints, start.rows, data, start.cost, weight, centre, fenced)
    state = start.rescaled(weight)
    state.rows = np.arange(len(start))
    measured = weight * measure_cancellation(objective, start)
    state.cancellation = np.maximum(state.cancellation, measured)
    if constraints is None:
        return barrier, state.moved(barrier, state.point)
    return barrier, constraints.step_inside(barrier, state, data)


def _descend(barrier: Barrier, state: State, logarithmic: Mask, nonsmooth: bool) -> None:
    if not nonsmooth:
        minimise(barrier, state, logarithmic, iterations=60, tolerance=AT_REST / 10)
        if barrier.constraints is not None and not state.converged.all():
            # A long step can end so close to a curved constraint that Newton only creeps on.
            stuck = state[~state.converged]
            stuck = barrier.constraints.step_inside(barrier, stuck, barrier.data[stuck.rows])
            state[~state.converged] = minimise(
                barrier, stuck, logarithmic, iterations=60, tolerance=AT_REST / 10
            )
        return
    # BFGS takes long first steps, and a logarithm has little room.
    longest = np.abs(state.basis[:, logarithmic]).max(axis=1, initial=1)
    basis, inverse = state.basis / longest[:, None, :], state.inverse * longest[..., None]
    state.basis, state.inverse = basis.copy(), inverse.copy()
    minimise_nonsmooth(barrier, state, 100 * len(logarithmic), least_gain=1e-8)
    state.basis, state.inverse = basis, inverse


def _is_unmeasured(state: State) -> Mask:
    """Coordinates along a direction with no curvature at all."""
    return np.asarray((state.sd > 1e100) | (state.sd * state.sharpness > 1e11))
