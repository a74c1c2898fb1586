"""From optima to their profile intervals."""

from collections.abc import Iterator

import numpy as np

from bothways.inference.batch.fits import intervals_in_box
from bothways.inference.model.density import Density, Mask, Rows, View
from bothways.inference.optimise.boundary import Boundary, settle
from bothways.inference.optimise.curvature import measure, steps, whiten
from bothways.inference.optimise.locate import Optimum
from bothways.inference.optimise.multistart import MIRRORED, candidates
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.rounding import NOTICEABLE, Integrated, measure_cancellation
from bothways.inference.optimise.state import State
from bothways.inference.optimise.steps import points_within
from bothways.inference.profile.intervals import Peak, profile_intervals
from bothways.results import Array

# So many values are tried of a parameter that has no effect at the optimum. The best is followed
# at each of these depths inside the bound, in e-folds.
VANISHED_TRIED, DEPTHS = 256, (0, 1, 2, 3)
# An end within this share of the interval from the estimate is the wall that both are on.
AT_THE_WALL = 1e-7


def peak_of(
    density: Density, state: State, boundary: Boundary, movable: Mask, nonsmooth: bool = False
) -> Peak:
    """Optima ready to be profiled: those at an edge are moved just inside it, and freed."""
    near_boundary = boundary.near_boundary.any(axis=1)
    inner = state[np.arange(len(state))]
    with np.errstate(all="ignore"):
        if near_boundary.any():
            inner[near_boundary] = boundary[near_boundary].interior_start(
                density, state[near_boundary], movable
            )
            inner.cancellation[near_boundary] = measure_cancellation(density, inner[near_boundary])
        if (unknown := near_boundary & ~boundary.constrained).any():
            freed = inner[unknown]
            curvature = measure(density, freed, steps(freed, density.logarithmic))
            whiten(freed, curvature, density.logarithmic)
            inner[unknown] = freed
        regular = state.regular & ~near_boundary & (not nonsmooth)
        on_constraint = bool(boundary.on_constraint.any())
        if nonsmooth and boundary.constrained.all() and not density.has_corners:
            # A flat top between constraints: behind the barrier, the cost is smooth.
            nonsmooth, on_constraint = False, True
        if nonsmooth or inner.rounding.max() < NOTICEABLE:
            return Peak(
                density,
                density,
                inner,
                state.cost,
                regular,
                nonsmooth,
                on_constraint,
                bool(near_boundary.any()),
            )
        anchor = state[np.arange(len(state))]
        anchor.cancellation, inner.cancellation = (
            np.maximum(inner.cancellation, state.cancellation),
            np.zeros(len(state)),
        )
        objective = Integrated(density, anchor, boundary.near)
        inner = inner.moved(objective, inner.point)
    return Peak(
        density, objective, inner, np.zeros(len(state)), regular, on_constraint=on_constraint
    )


def peak_at(optimum: Optimum) -> Peak:
    return peak_of(
        optimum.density, optimum.state, optimum.boundary, optimum.movable, optimum.nonsmooth
    )


def intervals_of(
    optimum: Optimum, peak: Peak, view: View, values: Array, z: float, which: Rows
) -> Array:
    """Intervals (len(which), 2) that also span any other optimum within the same rise."""
    density = optimum.density
    ends = _at_a_limit(optimum, peak, view, values, z, which)
    if (left := np.isnan(ends).any(axis=1)).any():
        ends[left] = profile_intervals(peak, view, values[None], z, which[left])[0]
    if optimum.stepped is not None:
        reached = view(points_within(density, optimum.state, optimum.stepped, z * z / 2))[:, which]
        ends[:, 0] = np.minimum(ends[:, 0], np.fmin.reduce(reached))
        ends[:, 1] = np.maximum(ends[:, 1], np.fmax.reduce(reached))
    if optimum.nonsmooth or peak.objective is not density:
        return np.asarray(ends)
    for close, boundary, movable in _other_starts(optimum, peak, z):
        others = peak_of(density, close, boundary, movable)
        others.cost = np.repeat(optimum.state.cost, len(close))
        pieces = profile_intervals(others, view, view(close.point), z, which)
        ends[:, 0] = np.minimum(ends[:, 0], np.fmin.reduce(pieces[..., 0], initial=np.inf))
        ends[:, 1] = np.maximum(ends[:, 1], np.fmax.reduce(pieces[..., 1], initial=-np.inf))
    return np.asarray(ends)


def _at_a_limit(
    optimum: Optimum, peak: Peak, view: View, values: Array, z: float, which: Rows
) -> Array:
    """By a bound or a square wall, refits in a box are far quicker. NaN for any other optimum."""
    if not peak.near_boundary or optimum.nonsmooth or peak.objective is not optimum.density:
        return np.full((len(which), 2), np.nan)
    with np.errstate(all="ignore"):
        start, fixed, cost = peak.state.point[0], ~optimum.movable, optimum.state.cost[0]
        ends = intervals_in_box(optimum.density, start, fixed, cost, view, which, z)
        width = np.nan_to_num(np.diff(ends), posinf=0)
        return np.where(
            np.abs(ends - values[which, None]) < AT_THE_WALL * width, values[which, None], ends
        )


def _other_starts(optimum: Optimum, peak: Peak, z: float) -> Iterator[tuple[State, Boundary, Mask]]:
    """Optima from which an interval may reach farther, with the coordinates that may move."""
    density, state, local_optima = optimum.density, optimum.state, optimum.found.local_optima
    if local_optima is not None:
        behind = local_optima.cost - state.cost
        if (close := (behind > MIRRORED) & (behind < z * z / 2)).any():
            others = local_optima[close]
            if optimum.stepped is not None:
                others = minimise(
                    density, others.freed(density, optimum.movable), density.logarithmic
                )
            boundary = settle(density, others, None if others.regular.all() else peak.constraints)
            yield others, boundary, optimum.movable
    if optimum.boundary.reached.any() and (pinned := optimum.ridges.pinned).any():
        # With an amplitude at zero its rate has no effect, but just inside the bound it has.
        spread = candidates(density, density.start, state, pinned)[:VANISHED_TRIED]
        points = np.where(pinned, spread, state.point)
        equal = density(points)[0] < state.cost + MIRRORED
        starts = np.where(pinned, spread, peak.state.point)
        costs = [density(starts - depth * optimum.boundary.side)[0] for depth in DEPTHS]
        best = np.unique(np.argmin(np.where(equal & np.isfinite(costs), costs, np.inf), axis=1))
        if len(best := best[equal[best]]):
            same = np.zeros(len(best), dtype=np.intp)
            yield state[same].moved(density, points[best]), optimum.boundary[same], ~optimum.fixed
