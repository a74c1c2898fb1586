"""Profile intervals: how far a quantity can move before the best cost rises by a given amount."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bothways.inference.batch.steps import FLATTENED, ends_by_steps, weighted
from bothways.inference.model.density import Density, Mask, Rows, View
from bothways.inference.optimise.barrier import follow_path
from bothways.inference.optimise.bfgs import minimise_nonsmooth
from bothways.inference.optimise.boundary import ALL_THE_WAY, FAR_OUT, INSIDE, LEVEL, sliding
from bothways.inference.optimise.constraints import Constraints, find_constraints, is_blocked
from bothways.inference.optimise.curvature import SLIDING
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.state import Objective, State, along, norm
from bothways.results import Array

# Width of the penalty that holds a quantity, as a share of the distance it is moved.
# A loose one misses its target by more, but bends the valley less and is quicker to follow.
PENALTY_WIDTH, LOOSE_PENALTY_WIDTH = 0.01, 0.06
# A rise not met this many starting errors away is taken never to come.
OPEN_BEYOND = 1e12
# The barrier's last weight in a constrained refit, whose cost is too high by its inverse.
LAST_WEIGHT = 1e5
# Its first: the penalty starts at a hundred or so, and must not outweigh the barrier.
FIRST_WEIGHT = 1e-2
MOST_RETRIES = 4
# Smooth refits that fail inside a bracket, as along a valley to infinity, before it is given up.
MOST_FAILURES = 15
# With up to this many parameters, an end found by refits is tried again from other starts.
MOST_FORKED = 8
# Numbers held by one batch of Hessians.
BATCH = 4e6


@dataclass
class Peak:
    """Optima to profile. `state` is just inside any bound, with every movable coordinate free.

    `objective` is the density, or a more precise form of it, and `cost` its least value.
    The last two say whether any optimum is on a constraint, or on or near any boundary.
    """

    density: Density
    objective: Objective
    state: State
    cost: Array
    regular: Mask
    nonsmooth: bool = False
    on_constraint: bool = False
    near_boundary: bool = False

    @cached_property
    def constraints(self) -> Constraints | None:
        return find_constraints(self.density, self.state.moved(self.density, self.state.point))


def profile_intervals(
    peak: Peak,
    view: View,
    values: Array,
    z: float,
    which: Rows,
    precision: float = 1e-8,
    wanted: Mask | None = None,
) -> Array:
    """Ends (problems, quantities, 2) for the elements `which` of `view`, to `precision` sd.

    A quotient whose denominator may be zero gets the whole line, which `past_poles` narrows. Ends
    that are not `wanted` are NaN.
    """
    count, width = values.shape
    problem, element, side = (
        grid.ravel() for grid in np.meshgrid(np.arange(count), which, [-1, 1], indexing="ij")
    )
    ends = np.full(len(problem), np.nan)
    on_pole = np.zeros(len(problem), dtype=bool)
    sought = np.arange(len(ends)) if wanted is None else np.flatnonzero(wanted)
    chunk = max(int(BATCH / (peak.density.size**2 + width)), 1)
    with np.errstate(all="ignore"):
        for start in range(0, len(sought), chunk):
            part = sought[start : start + chunk]
            weights = np.zeros((len(part), width))
            weights[np.arange(len(part)), element[part]] = side[part]
            easy = peak.regular[problem[part]]
            if easy.any():
                ends[part[easy]] = _by_steps(
                    peak, view, problem[part[easy]], weights[easy], z, precision
                )
            # An end on the wrong side has crossed a pole, as 1/a does at a = 0.
            start_value = side[part] * values[problem[part], element[part]]
            hard = ~(ends[part] >= start_value)
            some, place = np.unique(element[part[hard]], return_inverse=True)
            on_pole[part[hard]] = spans_pole(peak, view, z, some)[problem[part[hard]], place]
            hard &= ~on_pole[part]
            if hard.any():
                rest = part[hard]
                origin = start_value[hard]
                ends[rest] = _by_refits(
                    peak, view, problem[rest], weights[hard], origin, z, precision
                )
                # A corner can hold a refit to the worse branch, too.
                is_free = peak.nonsmooth and not (peak.on_constraint or peak.near_boundary)
                may_fork = count == 1 and (peak.regular[0] or is_free)
                if may_fork and 1 < peak.density.size <= MOST_FORKED:
                    ends[rest] = _past_forks(
                        peak, view, weights[hard], origin, ends[rest], z, precision
                    )
            # A penalty cannot push a quantity to an end that is a hair from its bound.
            if (lost := easy & np.isnan(ends[part]) & ~on_pole[part]).any():
                far = _by_steps(peak, view, problem[part[lost]], weights[lost], z, precision, True)
                ends[part[lost]] = np.where(far >= start_value[lost], far, np.nan)
    ends[on_pole.reshape(-1, 2).any(axis=1).repeat(2)] = np.inf
    return np.asarray((ends * side + 0.0).reshape(count, len(which), 2))


def spans_pole(peak: Peak, view: View, z: float, which: Rows) -> Mask:
    """(problems, len(which)): the element is a quotient, whose denominator may have either sign."""
    if not len(which) or (pair := view.fractions) is None:
        return np.zeros((len(peak.state), len(which)), dtype=bool)
    values = pair(peak.state.point, peak.state.rows)
    ends = profile_intervals(peak, pair, values, z, len(view.names) + which)
    return np.asarray((ends[..., 0] < 0) & (ends[..., 1] > 0))


def _by_steps(
    peak: Peak,
    view: View,
    problem: Rows,
    weights: Array,
    z: float,
    precision: float,
    deep: bool = False,
) -> Array:
    state = peak.state[problem]
    optima = state.rows, state.point, state.basis, peak.cost[problem]
    tolerance = np.maximum(np.sqrt(precision), 8 * state.noise)
    return ends_by_steps(peak.objective, view, *optima, weights, z, tolerance, deep)


def _by_refits(
    peak: Peak, view: View, problem: Rows, weights: Array, origin: Array, z: float, precision: float
) -> Array:
    """Step outwards, refitting with the quantity held, to bracket the rise; then close in."""
    state, cost = peak.state[problem], peak.cost[problem]
    count = len(problem)
    first = first_reach(peak, view, problem, weights, origin) * max(z, 1)
    ends = np.where(first > 0, np.nan, origin)
    inner, inner_root = np.zeros((2, count))
    outer, outer_root = np.full((2, count), np.inf)
    reach, growth, last_side = first.copy(), np.full(count, 2.0), np.zeros(count)
    inner_pull, outer_pull = np.ones((2, count))
    on_constraint, retries = np.zeros(count, dtype=bool), np.zeros(count)
    active, resume = np.flatnonzero(first > 0), state[np.arange(count)]
    failures, is_smooth = np.zeros(count), not (peak.nonsmooth or peak.on_constraint)
    for _ in range(80):
        if not len(active):
            break
        a = active
        slack = _slack(peak, reach[a], outer[a] - inner[a])
        held = Held(
            peak,
            view,
            state.rows[a],
            weights[a, None],
            (origin + reach)[a, None],
            LOOSE_PENALTY_WIDTH / max(z, 1) * slack[:, None],
        )
        refit = held.fit(resume[a])
        moved = weighted(view, refit.point, weights[a], state.rows[a]) - origin[a]
        rise = peak.objective(refit.point, state.rows[a])[0] - cost[a]
        root = np.sqrt(2 * np.maximum(np.where(np.isfinite(rise), rise, 1e6), 0))
        below = root < z
        stopped = below & (moved < 0.9 * reach[a]) & np.isinf(outer[a])
        if stopped.any():
            ends[a[stopped]] = _where_stopped(held, refit[stopped])
            # A steep rise may have held it back, and a longer reach may pass that.
            retries[a] += stopped
            stopped &= ~(refit.converged & np.isnan(ends[a]) & (retries[a] < MOST_RETRIES))
        # Go on from the last point inside the interval, but not from a bound that it slid onto.
        slid = peak.density.logarithmic & (refit.sd > SLIDING)
        onward = below & refit.converged
        resume.point[a[onward]] = np.where(slid, resume.point[a], refit.point)[onward]
        onward &= ~slid.any(axis=1)
        resume[a[onward]] = refit[onward]
        on_constraint[a] = is_blocked(held, refit) & ~stopped
        moved = np.where(below | (moved > inner[a]), moved, reach[a])
        # The Illinois rule: an end of the bracket that keeps its place counts for less.
        again = last_side[a] == np.where(below, -1, 1)
        inner_pull[a] = np.where(below, 1, inner_pull[a] / np.where(again, 2, 1))
        outer_pull[a] = np.where(below, outer_pull[a] / np.where(again, 2, 1), 1)
        last_side[a] = np.where(below, -1, 1)
        inner[a], inner_root[a] = np.where(below, [moved, root], [inner[a], inner_root[a]])
        outer[a], outer_root[a] = np.where(below, [outer[a], outer_root[a]], [moved, root])
        short, over = z - inner_root[a], outer_root[a] - z
        gap = outer[a] - inner[a]
        tolerance = np.maximum(np.sqrt(precision) / 10, 8 * state.noise[a])
        close = np.isfinite(gap) & ((np.abs(root - z) < tolerance) | (gap < 1e-9 * outer[a]))
        ends[a[close]] = (origin[a] + inner[a] + gap * short / (short + over))[close]
        share = short * inner_pull[a] / (short * inner_pull[a] + over * outer_pull[a])
        aim = inner[a] + gap * np.where(over > 10 * z, 0.3, share)
        widen = np.clip(1.2 * z / root, 1.2, growth[a]) if growth[a].max() < 64 else growth[a]
        # The next refit will fall short too, in proportion to the square of the penalty's width.
        shortfall = np.clip(reach[a] - moved, 0, aim / 10)
        shortfall *= (_slack(peak, aim + shortfall, gap) / slack) ** 2
        reach[a] = np.where(np.isfinite(gap), aim + shortfall, reach[a] * widen)
        growth[a] *= 2
        is_open = np.isinf(gap) & (moved > OPEN_BEYOND * first[a]) & ~stopped
        ends[a[is_open]] = np.inf
        failures[a] += is_smooth & below & ~refit.converged & np.isfinite(gap)
        active = a[np.isnan(ends[a]) & ~stopped & (failures[a] < MOST_FAILURES)]
    return np.where(
        on_constraint, np.nan, np.where(np.abs(ends - origin) < 1e-7 * first, origin, ends)
    )


def _past_forks(
    peak: Peak, view: View, weights: Array, origin: Array, ends: Array, z: float, precision: float
) -> Array:
    """The ends of one problem, moved outwards where the refits took the worse branch of a fork."""
    if peak.density.rivals_differ_in(peak.state.point[0], peak.state.sd[0]) is not None:
        return ends  # a cost that is convex in the coefficients has no fork, and refits are dear
    columns = peak.state.basis[0].T[peak.state.free[0]]
    columns /= np.abs(columns[:, peak.density.logarithmic]).max(axis=1, initial=1)[:, None]
    starts = peak.state.point + np.vstack([share * columns for share in (-1, -0.25, 0.25, 1)])
    same, ends = np.zeros(len(starts), dtype=np.intp), ends.copy()
    for i in np.flatnonzero(np.isfinite(ends) & (ends > origin)):
        target = np.full((len(starts), 1), ends[i])
        width = LOOSE_PENALTY_WIDTH / max(z, 1) * (target - origin[i])
        held = Held(peak, view, peak.state.rows[same], weights[i + same, None], target, width)
        refit = held.fit(peak.state[same].moved(peak.objective, starts))
        rise = peak.objective(refit.point, held.rows)[0] - peak.cost[0]
        there = np.abs(held.quantities(refit.point, refit.rows) - target) < width / 2
        rise = np.where(refit.converged & there[:, 0], rise, np.inf)
        if rise.min() < 0.9 * z * z / 2:
            branch = replace(
                peak, state=peak.state.moved(peak.objective, refit.point[[rise.argmin()]])
            )
            (farther,) = _by_refits(branch, view, same[:1], weights[[i]], origin[[i]], z, precision)
            ends[i] = np.fmax(ends[i], farther)
    return ends


def _slack(peak: Peak, reach: Array, gap: Array) -> Array:
    """The length that the penalty's width is a share of.

    A corner holds a refit fast against a loose penalty, so there it shrinks with the bracket.
    """
    return np.asarray(np.clip(4 * gap, reach / 1e3, reach)) if peak.nonsmooth else reach


def _where_stopped(held: "Held", state: State) -> Array:
    """The bound that kept each quantity from its target, or NaN if the refit simply failed."""
    which = state.rows
    reached = held.quantities(state.point, which)[:, 0]
    gone = sliding(state, held.peak.density.logarithmic)
    gradient = held.view.gradient(state.point, held.weights[which, 0], held.rows[which])
    # Only after Newton's method does a large error mark the coordinates that have slid.
    moving = held.peak.density.logarithmic & state.free & ~(gone * gradient).any(axis=1)[:, None]
    outward = np.sign(gradient) * (gone | moving)
    limit = held.quantities(state.point + ALL_THE_WAY * outward, which)[:, 0]
    here, nearer = (
        held.peak.objective(state.point + push * outward, held.rows[which])[0]
        for push in (0, FAR_OUT)
    )
    on_bound = outward.any(axis=1) & ~(np.isfinite(nearer) & (nearer > here + INSIDE))
    on_bound &= np.abs(limit - reached) < 0.1 * held.widths[which, 0]
    spent = (
        norm(np.einsum("bi,bic->bc", gradient, state.basis), axis=1) < 0.1 * held.widths[which, 0]
    )
    ends = np.where(
        on_bound, limit, np.where(spent & (gone * gradient).any(axis=1), reached, np.nan)
    )
    if np.isnan(ends).any() and held.peak.constraints is not None:
        # A constraint stands firm against a far harder pull, where a steep rise gives way.
        names = "rows", "weights", "targets", "widths"
        own = {name: getattr(held, name)[which] for name in names}
        harder = replace(held, **own | {"widths": own["widths"] / 100})
        pulled = harder.fit(state)
        farther = harder.quantities(pulled.point, pulled.rows)[:, 0]
        firm = pulled.converged & (np.abs(farther - reached) < 1e-3 * own["widths"][:, 0])
        ends = np.where(np.isnan(ends) & firm, farther, ends)
    return ends


def normals(peak: Peak, view: View, problem: Rows, weights: Array) -> Array:
    """The gradient of weights·view along each optimum's basis. Its length is the error."""
    state = peak.state[problem]
    gradient = view.gradient(state.point, weights, state.rows)
    return np.asarray(np.einsum("bi,bic->bc", gradient, state.basis))


def first_reach(peak: Peak, view: View, problem: Rows, weights: Array, origin: Array) -> Array:
    """A distance of about one error, also where the optimum is on or near a bound."""
    state, normal = peak.state[problem], normals(peak, view, problem, weights)
    step = np.nan_to_num(along(state.basis, normal / norm(normal, axis=1)[:, None]))
    logarithmic = peak.density.logarithmic
    stretch = np.maximum(np.abs(step[:, logarithmic]).max(axis=1, initial=0), 1)
    here = weighted(view, state.point, weights, state.rows)
    there = weighted(view, state.point + step / stretch[:, None], weights, state.rows)
    return np.asarray(np.abs(there - here) * np.minimum(stretch, 100) + np.abs(here - origin))


@dataclass
class Held:
    """The cost plus a stiff penalty on quantities weights·view, for each problem of a batch.

    Wherever the sum is least, the cost is the least for the values that the quantities then have.
    """

    peak: Peak
    view: View
    rows: Rows
    weights: Array
    targets: Array
    widths: Array

    def __call__(self, points: Array, which: Rows) -> tuple[Array, Array]:
        rows, weights, widths = self.rows[which], self.weights[which], self.widths[which]
        cost, slope = self.peak.objective(points, rows)
        strain = (self.quantities(points, which) - self.targets[which]) / widths
        pull = np.einsum("bq,bqe->be", strain / widths, weights)
        return cost + np.square(strain).sum(axis=1) / 2, slope + self.view.gradient(
            points, pull, rows
        )

    def quantities(self, points: Array, which: Rows) -> Array:
        weights = self.weights[which]
        values = self.view(points, self.rows[which])[:, None, :]
        return np.asarray(np.sum(weights * values, axis=2, where=weights != 0))

    def fit(self, start: State) -> State:
        peak, logarithmic = self.peak, self.peak.density.logarithmic
        start = start[np.arange(len(start))]
        start.rows = np.arange(len(start))
        start.roughness[:] = np.inf
        start = start.moved(self, start.point)
        state = start[start.rows]
        if peak.on_constraint or (peak.nonsmooth and peak.near_boundary):
            state.cost[:] = np.inf
        elif peak.nonsmooth:
            minimise_nonsmooth(self, state, 100 * len(logarithmic), least_gain=1e-9)
            state.basis, state.inverse = start.basis.copy(), start.inverse.copy()
            # BFGS cannot tell an optimum from a constraint, or from a logarithm's level stretch.
            slid = np.abs(state.point - start.point)[:, logarithmic] > FLATTENED
            state.converged &= ~slid.any(axis=1) & (peak.constraints is None)
        else:
            minimise(self, state, logarithmic, iterations=150, tolerance=1e-4)
            self._release(start, state)
        if not (state.converged.all() or peak.nonsmooth or peak.constraints is None):
            self._constrain(start, state, nonsmooth=False)
        if not state.converged.all() and (peak.nonsmooth or peak.density.has_corners):
            self._constrain(start, state, nonsmooth=True)
        return state

    def _release(self, start: State, state: State) -> None:
        """Refit where a coordinate slid onto its bound early, and is now pulled back inside."""
        logarithmic = self.peak.density.logarithmic
        slid = logarithmic & state.free & (state.sd > SLIDING)
        if not slid.any():
            return
        side = np.sign(state.point - start.point) * slid
        slope = self(np.where(slid, start.point + FLATTENED * side, state.point), state.rows)[1]
        pulled = np.flatnonzero((side * slope > LEVEL).any(axis=1))
        if len(pulled):
            again = start[pulled].moved(self, np.where(slid, start.point, state.point)[pulled])
            minimise(self, again, logarithmic, iterations=150, tolerance=1e-4)
            better = again.cost < state.cost[pulled] - LEVEL
            state[pulled[better]] = again[better]

    def _constrain(self, start: State, state: State, nonsmooth: bool) -> None:
        """Take the constrained step for the refits in `state` that have not converged."""
        peak, left = self.peak, np.flatnonzero(~state.converged)
        path = follow_path(
            self,
            start[left],
            peak.density.logarithmic,
            peak.constraints,
            self.rows[left],
            nonsmooth=nonsmooth,
            lightest=1.0 if nonsmooth else FIRST_WEIGHT,
            heaviest=LAST_WEIGHT,
        )
        found = path.unweighted(path.last, path.barrier.weight)
        better = found.cost < state.cost[left] + 1e-4
        found.converged &= path.finished
        state[left[better]] = found[better]
