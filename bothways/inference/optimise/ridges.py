"""Directions in which the cost does not rise: ridges of equal fits, and escapes to infinity."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from bothways.inference.model.density import Density, Mask, Rows
from bothways.inference.optimise.bfgs import minimise_nonsmooth
from bothways.inference.optimise.boundary import ALL_THE_WAY, LEVEL, Boundary
from bothways.inference.optimise.curvature import axis_reach, is_parabolic
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.state import State
from bothways.results import Array

SUSPECTS = 12
# In elements of the Hessians of the suspects that are tried together.
BUDGET = 2e4
LOGARITHMIC_SHIFTS = 0.5, 10.0
# In a coordinate's own size or error: a flat bottom is taken to be narrower than this.
FAR = 100.0
SECTIONS = 8
WALK: Array = np.exp2(np.arange(-14.0, 1, 2))
BETWEEN = np.array([-8.0, -6, -4, -2, 2, 4, 6, 8])
# An sd, in the logit of a bounded range, of which even a small step crosses all of it.
WHOLE_RANGE = 1e6


@dataclass
class Ridges:
    """`pinned` coordinates were held to remove the flat directions. `equals` fit just as well.

    `push` takes the optimum all the way to the bounds that it is on, as it has the `equals`.
    `slack` is how far, in sd, a refit among them may have stopped short of its optimum, and
    `fall` is the most that one of them lowered the cost.
    """

    pinned: Mask
    push: Array
    equals: list[Array] = field(default_factory=list)
    escapes: bool = False
    slack: float = 0.0
    fall: float = 0.0

    @classmethod
    def none(cls, boundary: Boundary, state: State) -> "Ridges":
        """With nothing pinned, and only the flat directions that the constrained step met."""
        push = ALL_THE_WAY * boundary.side[0]
        equals = (
            [state.point[0] + push + (boundary.flat * state.sd)[0]] if boundary.flat.any() else []
        )
        return cls(np.zeros(len(push), dtype=bool), push, equals)

    def unfixed(self, view: Callable[[Array], Array], state: State, sd: Array) -> Mask:
        """The elements of `view` that can move, by more than a trace of their `sd`, at no cost."""
        if not self.equals:
            return np.zeros(len(sd), dtype=bool)
        here, there = view(state.point + self.push), view(np.array(self.equals))
        share = 1e-4 + 10 * state.noise[0] + self.slack
        trace = share * np.nan_to_num(sd) + 1e-13 * np.abs(here)
        return np.asarray((np.abs(there - here) > trace).any(axis=0))


def pin_ridges(
    density: Density, state: State, boundary: Boundary, cornered: bool
) -> tuple[State, Ridges]:
    """Hold one coordinate of each flat direction, until the optimum is regular.

    A cost with corners may have a flat bottom, which is no ridge: there only far moves count.
    """
    ridges, parameters = Ridges.none(boundary, state), density.parameters
    while state.free.any() and (_spans_a_range(state) or not is_parabolic(density, state)):
        axes = _suspects(state)
        sd, size = state.sd[0, axes], np.abs(state.point[0, axes])
        shift = np.maximum(np.minimum(sd, 0.9 * size), 1e-2 * sd)
        # A ridge may be short, and a plateau wide, so each axis tries a near and a far shift.
        logarithmic = density.logarithmic[axes]
        near = np.where(logarithmic, LOGARITHMIC_SHIFTS[0], shift)
        far = np.where(logarithmic, LOGARITHMIC_SHIFTS[1], np.maximum(shift, 0.9 * size))
        if cornered:
            far = np.where(
                logarithmic, far, FAR * np.maximum(size, axis_reach(density, state)[axes])
            )
            near = far
        outward = np.where(logarithmic | (state.point[0, axes] >= 0), 1.0, -1.0)
        tried = np.tile(axes, 4)
        shifts = np.concatenate([-near, near, -far, far]) * np.tile(outward, 4)
        trials, level = (_walk if cornered else _refit)(density, state, tried, shifts)
        if not level.any():
            break
        far_in, far_out = level.reshape(4, -1)[2:]
        i = int(np.argmax(level.reshape(4, -1).sum(axis=0) + 2 * (far_in & far_out)))
        # Only a way that is open at one end leads to infinity: a ridge may end on a bound.
        escaping = False
        if far_out[i] != far_in[i] and density.resolution[axes[i]] == 0:
            way = outward[i] * far[i] * (1 if far_out[i] else -1)
            is_open = far_out[i] if logarithmic[i] else True
            escaping = is_open and _escapes(density, state, axes[i], way, cornered)
        elif far_out[i] and logarithmic[i] and density.resolution[axes[i]] == 0:
            # So far out on a plateau, its edge is to be sought back towards the start.
            way = state.point[0, axes[i]] - density.start[axes[i]]
            escaping = way > far[i] and _escapes(density, state, axes[i], way, cornered)
        equals = trials.point[level & (tried == axes[i])] + ridges.push
        costs = trials.cost[level & (tried == axes[i])]
        if logarithmic[i] and not (far_in[i] and far_out[i]):
            between, on_ridge = _refit(density, state, np.full(len(BETWEEN), axes[i]), BETWEEN)
            equals = np.vstack([equals, between.point[on_ridge] + ridges.push])
            costs = np.append(costs, between.cost[on_ridge])
        # Where a range has shrunk to a point, its coordinate moves nothing and is no ridge.
        if (parameters(equals) != parameters(state.point + ridges.push)).any():
            ridges.escapes |= bool(escaping)
            ridges.equals += list(equals)
            rise = np.max(costs - state.cost[0], initial=0)
            ridges.slack = max(ridges.slack, float(np.sqrt(2 * rise)))
            ridges.fall = max(ridges.fall, state.cost[0] - costs.min())
            ridges.pinned[axes[i]] = True
        held = state.freed(density, state.free & (np.arange(density.size) != axes[i]))
        state = minimise(density, held, density.logarithmic)
    axes = np.flatnonzero(boundary.reached[0])[:SUSPECTS]
    if len(axes):
        trials, level = _refit(density, state, axes, (boundary.inside - state.point)[0, axes])
        others = ridges.push * ~np.eye(density.size, dtype=bool)[axes]
        ridges.equals += list((trials.point + others)[level])
        ridges.fall = np.max(state.cost[0] - trials.cost[level], initial=ridges.fall)
    return state, ridges


def _spans_a_range(state: State) -> bool:
    """Then every step lands on an end of that range, and a parabola there proves nothing."""
    return bool((state.sd[0] * (state.resolution[0] > 0) > WHOLE_RANGE).any())


def _escapes(density: Density, state: State, axis: int, way: float, cornered: bool) -> bool:
    """Whether the cost stays level far along `way`, and rises gradually in the other direction.

    A ridge can end too, but at a pole or a constraint, where the refit's cost jumps.
    """
    onward = way * np.array([1.0, 2.0] if density.logarithmic[axis] else [3.0, 10.0])
    if not _refit(density, state, np.full(2, axis), onward, cornered)[1].all():
        return False
    low, high = 0.0, 1.0
    for _ in range(3):
        shares = np.linspace(low, high, SECTIONS + 1)
        trials, level = _refit(density, state, np.full(SECTIONS, axis), -way * shares[1:], cornered)
        if level.all():
            break
        first = int(np.argmin(level))
        if trials.converged[first] and trials.cost[first] < state.cost[0] + 1:
            return True
        low, high = shares[first : first + 2]
    return False


def _suspects(state: State) -> np.ndarray:
    """The free coordinates that take most part in the roughest and longest columns."""
    part = np.abs(state.basis[0]) * state.sharpness[0][:, None]
    suspicion = part @ np.clip(state.roughness[0], 1e-3, 1e3)
    free = np.flatnonzero(state.free[0])
    affordable = int(np.clip(BUDGET / len(suspicion) ** 2, 1, SUSPECTS))
    return free[np.argsort(-suspicion[free], kind="stable")[:affordable]]


def _walk(density: Density, state: State, axes: Rows, shifts: Array) -> tuple[State, Mask]:
    """The same as `_refit` for far shifts, in growing steps so as not to lose a bent ridge."""
    _, first, back = np.unique([axes, shifts], axis=1, return_index=True, return_inverse=True)
    axes, shifts = axes[first], shifts[first]
    trials, level = _refit(density, state, axes, shifts * WALK[0], cornered=True)
    for before, share in pairwise(WALK):
        if not len(going := np.flatnonzero(level)):
            break
        guesses = state.point + (trials.point[going] - state.point) * share / before
        trials[going], level[going] = _refit(
            density, state, axes[going], shifts[going] * share, True, guesses
        )
    return trials[back], level[back]


def _refit(
    density: Density,
    state: State,
    axes: Rows,
    shifts: Array,
    cornered: bool = False,
    guesses: Array | None = None,
) -> tuple[State, Mask]:
    """Shift and hold each axis in turn and refit the rest. Says which refits lose nothing."""
    copies = state[np.zeros(len(axes), dtype=np.intp)]
    held = np.eye(density.size, dtype=bool)[axes]
    with np.errstate(all="ignore"):
        start = copies.freed(density, copies.free & ~held, copies.point + held * shifts[:, None])
        # Where it fits better, the others begin by following the direction of least curvature.
        direction = state.basis[0, axes] / state.sd[0, axes, None] @ state.basis[0].T
        follow = shifts[:, None] * direction / state.sd[0, axes, None]
        guesses = copies.point + follow if guesses is None else guesses
        along = start.moved(density, np.where(held, start.point, guesses))
        start[along.cost < start.cost] = along[along.cost < start.cost]
        trials = minimise(density, start[np.arange(len(axes))], density.logarithmic, iterations=200)
        if cornered and (rough := ~trials.converged).any():
            again = start[rough].moved(density, trials.point[rough])
            trials[rough] = minimise_nonsmooth(density, again, 100 * density.size, least_gain=1e-9)
        noise = np.minimum(trials.noise + state.noise, 1e-5)
        level = (1e-5 if cornered else LEVEL) + 4 * state.rounding + 8 * noise
    return trials, np.asarray(trials.cost - state.cost < level)
