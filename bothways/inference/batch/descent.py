"""Newton's method within limits, on a batch of problems that are much alike."""

from dataclasses import dataclass

import numpy as np

from bothways.inference.batch.active_set import NO_EFFECT, newton_targets
from bothways.inference.model.density import Mask, Rows
from bothways.inference.optimise.state import Objective, along
from bothways.results import Array
from bothways.validate.arrays import EPSILON

# The last step, in sd, which is taken on trust. It leaves an error of the order of its square.
LAST_STEP = 0.02
# For so many steps the Hessian is only updated, by BFGS. After that it is measured at each.
CHEAP_STEPS = 4
TRUSTED_CHANGE = 10.0
BACKTRACKS = 12
# In units: a distance from a limit, and a slope, that are next to none.
POISED = 1e-2
# The Hessian is from differences over this share of an sd, and is good to about a millionth.
PROBE, LEAST_PIVOT = 1e-5, 1e-5


@dataclass
class Descent:
    """Each array has one row a problem, and `rows` says which data set it belongs to.

    `unit` is a typical error of each coordinate. One whose limits meet is fixed for good, and one
    that is only `held` has its curvature measured still.
    """

    rows: Rows
    point: Array
    cost: Array
    slope: Array
    hessian: Array
    low: Array
    high: Array
    held: Mask
    unit: Array
    converged: Mask

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Rows) -> "Descent":
        return Descent(*(array.take(which, axis=0) for array in vars(self).values()))

    def __setitem__(self, which: Rows, other: "Descent") -> None:
        for name, array in vars(self).items():
            array[which] = getattr(other, name)

    @staticmethod
    def joined(*parts: "Descent") -> "Descent":
        return Descent(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    @property
    def side(self) -> Array:
        """−1 for a coordinate on its lower limit, 1 on its upper one, and otherwise 0."""
        return np.asarray((self.point >= self.high).astype(float) - (self.point <= self.low))

    @property
    def room(self) -> Array:
        """The distance to the nearer limit."""
        return np.asarray(np.minimum(self.point - self.low, self.high - self.point))

    @property
    def bend(self) -> Array:
        return np.asarray(np.abs(np.einsum("bii->bi", self.hessian)))

    @property
    def vanished(self) -> Mask:
        """The coordinates that have no effect here, as a peak's position at zero height."""
        effect = np.maximum(self.bend * self.unit, 1e-2 * np.abs(self.slope)) * self.unit
        return np.asarray((effect <= NO_EFFECT) & ~self.held)

    @property
    def is_poised(self) -> Mask:
        """By a limit with next to no slope, so that only the curvature says whether to leave it."""
        near = self.room < POISED * self.unit
        return np.asarray(
            (near & ~self.held & (np.abs(self.slope) * self.unit < POISED)).any(axis=1)
        )

    def targets(self, slope: Array | None = None) -> tuple[Array, Array]:
        slope = self.slope if slope is None else slope
        limits = self.low, self.high, self.held, self.unit
        return newton_targets(self.hessian, slope, self.point, *limits)

    def jump(self, objective: Objective, points: Array, learn: bool = False) -> "Descent":
        """Go to `points`, in place. With `learn`, they are near enough to update the Hessian."""
        points = np.clip(points, self.low, self.high)
        cost, slope = objective(points, self.rows)
        if learn:
            self.hessian = _updated(self.hessian, points - self.point, slope - self.slope)
        self.point, self.cost, self.slope = points, cost, slope
        self.converged = np.zeros(len(self), dtype=bool)
        return self


def descend(
    objective: Objective,
    state: Descent,
    *,
    tolerance: float = LAST_STEP,
    iterations: int = 40,
    measured: bool = True,
) -> Descent:
    """Improves `state` in place. If `measured`, it ends on a measured Hessian.

    The cost and slope after the last step are predictions, so to go on from there, `jump` first.
    """
    active = np.flatnonzero(np.isfinite(state.cost) & ~state.converged)
    now, stalled = state[active], np.zeros(len(active), dtype=bool)
    for iteration in range(iterations):
        if not len(active):
            break
        targets, pivots = now.targets()
        gain = dot(now.slope, now.point - targets)
        fresh = stalled | (pivots == 0) | ~(gain >= 0) | (iteration >= CHEAP_STEPS)
        fresh |= (gain < tolerance**2) & (measured or now.is_poised)
        if len(due := np.flatnonzero(fresh)):
            part = now[due]
            now.hessian[due] = part.hessian = measure(objective, part)
            targets[due], pivots[due] = part.targets()
            gain[due] = dot(part.slope, part.point - targets[due])
        now.converged = (np.abs(gain) < tolerance**2) & (pivots > LEAST_PIVOT)
        if measured:
            # Where an error is as large as the value, the curvature changes over far less than it.
            reach = tolerance / 4 * np.maximum(now.room, now.unit)
            now.converged &= (np.abs(targets - now.point) < reach).all(axis=1)
        stalled = _step(objective, now, targets, gain)
        if (ended := now.converged | (stalled & fresh) | (iteration == iterations - 1)).any():
            done, going = np.flatnonzero(ended), np.flatnonzero(~ended)
            state[active[done]] = now[done]
            active, now, stalled = active[going], now[going], stalled[going]
    return state


def measure(objective: Objective, state: Descent) -> Array:
    """The Hessians, from differences of gradients on whichever side there is room."""
    size = np.minimum(state.unit, 1 / np.sqrt(state.bend))
    step = np.maximum(PROBE * size, 1e6 * EPSILON * np.abs(state.point))
    step = np.where(state.point + step > state.high, -step, step)
    open_ = state.low < state.high
    problem, axis = np.nonzero(open_)
    probes = state.point.take(problem, axis=0)
    probes[np.arange(len(axis)), axis] += step[open_]
    cost, slope = objective(probes, state.rows[problem])
    change = np.where(np.isfinite(cost)[:, None], slope, np.nan) - state.slope.take(problem, axis=0)
    hessian = np.zeros(state.hessian.shape)
    hessian[open_] = change / step[open_][:, None]
    hessian *= open_[:, None, :]
    return np.asarray((hessian + hessian.swapaxes(1, 2)) / 2)


def _step(objective: Objective, state: Descent, targets: Array, gain: Array) -> Mask:
    """Move towards `targets`, in place, backing off until the cost falls. Says where it did not."""
    step = targets - state.point
    cost, slope = state.cost - gain, state.slope + along(state.hessian, step)
    cost += dot(slope - state.slope, step) / 2
    moved, share = state.converged.copy(), np.ones(len(state))
    trying = np.flatnonzero(~moved & (gain > 0))
    for _ in range(BACKTRACKS):
        if not len(trying):
            break
        cost[trying], slope[trying] = objective(targets[trying], state.rows[trying])
        expected, before = share[trying] * gain[trying], state.cost[trying]
        rise = cost[trying] - before
        moved[trying] = good = rise < 64 * EPSILON * np.abs(before) + 1e-11 - 1e-4 * expected
        trying, expected, rise = trying[~good], expected[~good], rise[~good]
        share[trying] *= np.clip(expected / (2 * (rise + expected)), 0.2, 0.5)
        targets[trying] = state.point[trying] + share[trying, None] * step[trying]
    if not moved.all():
        kept = np.flatnonzero(~moved)
        targets[kept], cost[kept], slope[kept] = (
            state.point[kept],
            state.cost[kept],
            state.slope[kept],
        )
    state.hessian = _updated(state.hessian, targets - state.point, slope - state.slope)
    state.point, state.cost, state.slope = targets, cost, slope
    return ~moved


def _updated(hessian: Array, step: Array, change: Array) -> Array:
    """The BFGS update, wherever the curvature met is about what was expected."""
    expected = along(hessian, step)
    was, now = dot(step, expected), dot(step, change)
    usable = (now > was / TRUSTED_CHANGE) & (now < was * TRUSTED_CHANGE)
    new, old = change / np.sqrt(now)[:, None], expected / np.sqrt(was)[:, None]
    new[~usable], old[~usable] = 0.0, 0.0
    return np.asarray(
        hessian + np.einsum("bi,bj->bij", new, new) - np.einsum("bi,bj->bij", old, old)
    )


def dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("bi,bi->b", first, second))
