"""Profile intervals within a box: each end is walked to from the most promising optimum."""

import numpy as np

from bothways.inference.batch.box import Box, Tied
from bothways.inference.batch.descent import LAST_STEP, Descent, descend, dot, measure
from bothways.inference.batch.search import Optima, error_basis
from bothways.inference.batch.steps import ends_by_steps
from bothways.inference.model.density import Mask, Rows, View
from bothways.inference.optimise.state import Objective, along
from bothways.results import Array

# A walk that is not over after the first few rounds measures its Hessian at each.
CHEAP_ROUNDS, ROUNDS = 3, 60
# A walk with so many refits that failed, as round the origin of an angle, is left to `profile`.
MOST_FAILURES = 8
# A stride is at most this many times the way come so far, or the first one this many units.
GROWTH, FIRST_STRIDE = 8.0, 1e3
# In units: a rise not met so far away is taken never to come.
OPEN_BEYOND = 1e12
# Beyond so many units, a cost is level if an e-fold more uses this share of the rise that is left.
LEVEL_FROM, LEVEL = 100.0, 0.02
# A refit that has risen this many times too far may be on another branch, and is not gone on from.
OVERSHOT = 2.0
# A bracket that has shrunk to this share of the way, with no end in it, was set by a bad refit.
COLLAPSED = 0.02
# A refit this much better than the optimum shows that it was not the optimum.
BETTER = 1e-3
# A tied quantity's valley bends, so its last step is trusted only if this many times shorter.
FINER = 3.0
# A step across the valley moves an end only by its square, so it may be this many times longer.
SIDEWAYS = 3.0


def interval_ends(
    box: Box, optima: Optima, view: View, which: Rows, z: float, tolerance: float = LAST_STEP
) -> Array:
    """(data sets, quantities, 2) for the elements `which` of `view`; NaN where a walk failed.

    Only the data sets whose best optimum has converged are walked.
    """
    best = optima.best
    ends = np.full((len(best), len(which), 2), np.nan)
    seeds = Descent.joined(best, optima.others, optima.sampled)
    is_sampled = np.arange(len(seeds)) >= len(best) + len(optima.others)
    walk, axes = _Walks(box, view, optima, z * z / 2, tolerance), _axes_of(view)[which]
    if (own := axes >= 0).any() and len(kept := np.flatnonzero(best.converged[seeds.rows])):
        ends[:, own] = walk.ends(box, seeds[kept], is_sampled[kept], axes[own], which[own])
    for i in np.flatnonzero(~own):
        if not optima.grid:
            ends[:, i] = _by_steps(box, best, view, which[i], z, tolerance)
        left = best.converged & np.isnan(ends[:, i]).any(axis=1)
        if left.any() and (pair := view.fractions) is not None:
            # No walk gets past a pole, so such an interval is left whole for `past_poles`.
            low, high = _by_steps(box, best, pair, len(view.names) + which[i], z, tolerance).T
            on_pole = left & (low < 0) & (high > 0)
            ends[on_pole, i] = -np.inf, np.inf
            left &= ~on_pole
        if len(kept := np.flatnonzero(left[seeds.rows])):
            tied, last = Tied.of(box, view, which[[i]], best), np.array([box.density.size])
            found = walk.ends(tied, tied.extended(seeds[kept]), is_sampled[kept], last, which[[i]])
            ends[left, i] = found[left, 0]
    return ends


def _by_steps(
    box: Box, best: Descent, view: View, element: int, z: float, tolerance: float
) -> Array:
    """For a quantity that is no axis, this is quicker than a walk, if no limit is in the way."""
    ends = np.full((len(best), 2), np.nan)
    rows = np.flatnonzero(best.converged & ((best.side == 0) | best.held).all(axis=1))
    if len(rows):
        part, both = best[rows], np.repeat(np.arange(len(rows)), 2)
        points, basis = (
            box.coordinates(part.point),
            error_basis(part) / box.stretch(part.point)[..., None],
        )
        signs = np.tile([-1.0, 1.0], len(rows))
        weights = np.outer(signs, np.arange(len(view.names)) == element)
        optima = rows[both], points[both], basis[both], part.cost[both]
        far = ends_by_steps(
            box.density, view, *optima, weights, z, np.full(len(both), SIDEWAYS * tolerance)
        )
        # An end on the wrong side has crossed a pole, as 1/a does at a = 0.
        onward = far >= signs * view(points, rows)[both, element]
        ends[rows] = np.where(onward, signs * far, np.nan).reshape(-1, 2)
    return ends


def _axes_of(view: View) -> Rows:
    """For each element that is a parameter with a coordinate to itself, that one; otherwise −1."""
    density, axes = view.density, np.full(len(view.names), -1)
    if view.variables[: len(density.graphs.free)] == list(density.graphs.free):
        k, parameters = density.size, density.parameters
        points = np.add.outer([-1.3, 1.3], np.vstack([np.zeros(k), np.eye(k)]))
        values = parameters(points.reshape(-1, k)).reshape(2, k + 1, -1)
        moves = (values[:, 1:] != values[:, :1]).any(axis=0)
        axes[: moves.shape[1]] = np.where(moves.sum(axis=0) == 1, moves.argmax(axis=0), -1)
    return axes


class _Walks:
    """Walks along one axis, with the rest refitted, until the cost is `rise` above the best."""

    def __init__(self, box: Box, view: View, optima: Optima, rise: float, tolerance: float) -> None:
        self.box, self.view, self.best, self.rise = box, view, optima.best, rise
        self.tolerance, self.measured = tolerance, bool(optima.grid)
        self.blind = ~np.isin(np.arange(box.density.size), list(optima.grid))

    def ends(
        self, objective: Objective, seeds: Descent, is_sampled: Mask, axes: Rows, elements: Rows
    ) -> Array:
        """From the likeliest optimum, and then from any grid point that promises to go farther."""
        shape = len(self.best), len(axes), 2
        seed, quantity, upper = (index.ravel() for index in np.indices((len(seeds), *shape[1:])))
        starts, axis, sign = seeds[seed], axes[quantity], 2.0 * upper - 1
        each, end = (
            np.arange(len(seed)),
            np.ravel_multi_index((starts.rows, quantity, upper), shape),
        )
        on_grid = starts.held[each, axis] & (axis < self.box.density.size)
        starts.held[each, axis] = True
        stride = np.where(on_grid, 0.0, self._aim(starts, axis, sign)[0])
        promise = np.minimum(sign * starts.point[each, axis] + stride, _limit(starts, axis, sign))
        reached, values = np.full((2, np.prod(shape)), np.nan)
        for among in (~is_sampled[seed], is_sampled[seed]):
            beaten = promise > reached[end] + 2 * self.tolerance * starts.unit[each, axis]
            order = np.flatnonzero(among & (beaten | ~is_sampled[seed]))
            order = order[np.lexsort((-promise[order], end[order]))]
            if not len(chosen := order[np.diff(end[order], prepend=-1) > 0]):
                continue
            state, own = starts[chosen], (axis[chosen], sign[chosen])
            state.held[:, : self.box.density.size] = self.best.held[state.rows]
            state.held[np.arange(len(chosen)), own[0]] = True
            if is_sampled[seed[chosen]].any():
                state.jump(objective, state.point)
            outside = descend(objective, state).cost >= self.best.cost[state.rows] + self.rise
            state.converged &= ~outside
            far = np.where(outside, -np.inf, self._walk(objective, state, *own))
            there = self.view(self.box.exactly(state), state.rows)
            there = there[np.arange(len(chosen)), elements[quantity[chosen]]]
            if isinstance(objective, Tied):
                there = np.where(np.isinf(far), sign[chosen] * far, there)
            better = np.flatnonzero(~(far <= reached[end[chosen]]))
            reached[end[chosen[better]]] = far[better]
            values[end[chosen[better]]] = np.where(np.isnan(far), np.nan, there)[better]
        return np.asarray(np.sort(values.reshape(shape), axis=2))

    def _aim(self, state: Descent, axis: Rows, sign: Array) -> tuple[Array, Array, Array]:
        """By the quadratic model: the stride to the end, the path's tangent, and its slope."""
        each = np.arange(len(state))
        nudge = 1e-4 * sign * state.unit[each, axis]
        bent = state.hessian[each, axis] * nudge[:, None]
        tangent = (state.targets(state.slope + bent)[0] - state.point) / np.abs(nudge)[:, None]
        tangent[each, axis] = sign
        slope, bend = dot(state.slope, tangent), dot(tangent, along(state.hessian, tangent))
        left = self.best.cost[state.rows] + self.rise - state.cost
        root = slope + np.sqrt(np.maximum(slope * slope + 2 * bend * left, 0))
        return np.where(root > 0, 2 * left / root, np.copysign(np.inf, left)), tangent, slope

    def _walk(self, objective: Objective, state: Descent, axis: Rows, sign: Array) -> Array:
        """Takes `state` to the ends, in place. Returns sign × their place on the axis, or NaN."""
        count, rise = len(state), self.rise
        tolerance = self.tolerance / (FINER if isinstance(objective, Tied) else 1)
        every, limit = np.arange(count), _limit(state, axis, sign)
        origin, unit = sign * state.point[every, axis], state.unit[every, axis]
        inner, outer, far = origin.copy(), np.full(count, np.inf), np.full(count, np.nan)
        a = np.flatnonzero(state.converged)
        now, failures = state[a], np.zeros(count, dtype=int)
        for round_ in range(ROUNDS):
            if not len(a):
                break
            each = np.arange(len(a))
            here, risen = sign[a] * now.point[each, axis[a]], now.cost - self.best.cost[now.rows]
            stride, tangent, slope = self._aim(now, axis[a], sign[a])
            inner[a] = np.where(risen < rise, here, inner[a])
            come, gap = inner[a] - origin[a], outer[a] - inner[a]
            outer[a] = np.where(
                (gap < COLLAPSED * come) & (here + stride > outer[a]), np.inf, outer[a]
            )
            close = (slope > 0) & (np.abs(rise - risen) < 1.5 * tolerance * np.sqrt(2 * rise))
            # On a profile that levels off, a small part of the rise is a long way.
            close &= np.abs(rise - risen) < 2 * tolerance * slope * np.maximum(
                here - origin[a], unit[a]
            )
            stopped = (risen < rise) & (here >= limit[a])
            is_open = (risen < rise) & (come > OPEN_BEYOND * unit[a])
            aim = here + np.minimum(stride, np.maximum(GROWTH * come, FIRST_STRIDE * unit[a]))
            # Where all has levelled off, rounding would spoil each further stride: skip them.
            drift = np.where(now.held, 0, np.abs(tangent) / now.unit).max(axis=1)
            level = (np.abs(slope) * come < LEVEL * (rise - risen)) & (drift * come < 1)
            level &= (come > LEVEL_FROM * unit[a]) & np.isinf(outer[a]) & np.isinf(limit[a])
            aim[level], tangent[level] = here[level] + OPEN_BEYOND * unit[a][level], 0.0
            trusted = close | ((aim > inner[a]) & (aim < outer[a]))
            aim = np.minimum(np.where(trusted, aim, (inner[a] + outer[a]) / 2), limit[a])
            points = now.point + tangent * (aim - here)[:, None]
            points[each, axis[a]] = sign[a] * np.where(is_open, np.inf, aim)
            if (ended := close | stopped | is_open | (risen < -BETTER)).any():
                done, going = np.flatnonzero(ended), np.flatnonzero(~ended)
                last = now[done]
                real = self.box.confirms(last) & (risen[done] >= -BETTER)
                real &= stopped[done] | ~self._is_trapped(objective, last)
                if isinstance(objective, Tied):
                    onward = objective.shortfall(last) * close[done]
                    points[done] += tangent[done] * onward[:, None]
                last.point = np.clip(points[done], last.low, last.high)
                state[a[done]] = last
                far[a[done]] = np.where(real, np.where(is_open, np.inf, aim)[done], np.nan)
                a, now, points, aim = a[going], now[going], points[going], aim[going]
            trial = now[np.arange(len(a))].jump(objective, points, learn=True)
            measured = self.measured or round_ >= CHEAP_ROUNDS
            descend(objective, trial, tolerance=SIDEWAYS * tolerance, measured=measured)
            risen = trial.cost - self.best.cost[trial.rows]
            outer[a] = np.where(trial.converged & (risen < rise), outer[a], aim)
            failures[a] += ~trial.converged
            if len(bad := np.flatnonzero(~(trial.converged & (risen < OVERSHOT * rise)))):
                trial[bad] = now[bad]
            going = np.flatnonzero(failures[a] < MOST_FAILURES)
            a, now = a[going], trial[going]
        return far

    def _is_trapped(self, objective: Objective, state: Descent) -> Mask:
        """Where a limit has taken a coordinate's effect away, only a grid finds the way on."""
        k, trapped = len(self.blind), np.zeros(len(state), dtype=bool)
        on_limit, movable = state.side[:, :k] != 0, ~state.held[:, :k]
        others = self.blind & movable
        suspect = (on_limit & movable).any(axis=1) & (
            others.any(axis=1) & (movable.sum(axis=1) > 1)
        )
        if len(which := np.flatnonzero(suspect)):
            part = state[which].jump(objective, state.point[which])
            part.hessian = measure(objective, part)
            trapped[which] = (part.vanished[:, :k] & self.blind).any(axis=1)
        return trapped


def _limit(state: Descent, axis: Rows, sign: Array) -> Array:
    """sign × the limit that lies ahead."""
    each = np.arange(len(state))
    return np.where(sign > 0, state.high[each, axis], -state.low[each, axis])
