"""From optima to their profile intervals."""

from collections.abc import Iterator

import numpy as np

from bothways.inference.model.density import Density, Mask, Rows, View
from bothways.inference.optimise.boundary import Edges, settle
from bothways.inference.optimise.curvature import measure, steps, whiten
from bothways.inference.optimise.locate import Optimum
from bothways.inference.optimise.multistart import MIRRORED, candidates
from bothways.inference.optimise.rounding import NOTICEABLE, Integrated, measure_blur
from bothways.inference.optimise.state import State
from bothways.inference.profile.intervals import Peak, profile_intervals
from bothways.results import Array

# Values of a parameter that has no effect at the optimum: those tried, and those followed.
VANISHED_TRIED, VANISHED_KEPT = 256, 2


def peak_of(
    density: Density, state: State, edges: Edges, movable: Mask, kinked: bool = False
) -> Peak:
    """Optima ready to be profiled: those at an edge are moved just inside it, and freed."""
    cramped = edges.cramped.any(axis=1)
    inner = state[np.arange(len(state))]
    with np.errstate(all="ignore"):
        if cramped.any():
            inner[cramped] = edges[cramped].off_the_edges(density, state[cramped], movable)
            inner.blur[cramped] = measure_blur(density, inner[cramped])
        if (unknown := cramped & ~edges.constrained).any():
            freed = inner[unknown]
            curvature = measure(density, freed, steps(freed, density.logarithmic))
            whiten(freed, curvature, density.logarithmic)
            inner[unknown] = freed
        regular = state.regular & ~cramped & (not kinked)
        walled = bool(edges.walled.any())
        if kinked or inner.rounding.max() < NOTICEABLE:
            return Peak(
                density, density, inner, state.cost, regular, kinked, walled, bool(cramped.any())
            )
        anchor = state[np.arange(len(state))]
        anchor.blur, inner.blur = np.maximum(inner.blur, state.blur), np.zeros(len(state))
        objective = Integrated(density, anchor, edges.near)
        inner = inner.moved(objective, inner.point)
    return Peak(density, objective, inner, np.zeros(len(state)), regular, walled=walled)


def peak_at(optimum: Optimum) -> Peak:
    return peak_of(optimum.density, optimum.state, optimum.edges, optimum.movable, optimum.kinked)


def intervals_of(
    optimum: Optimum, peak: Peak, view: View, values: Array, z: float, which: Rows
) -> Array:
    """Intervals (len(which), 2) that also span any other optimum within the same rise."""
    density = optimum.density
    ends = profile_intervals(peak, view, values[None], z, which)[0]
    if optimum.kinked or peak.objective is not density:
        return np.asarray(ends)
    for close, edges, movable in _other_starts(optimum, peak, z):
        others = peak_of(density, close, edges, movable)
        others.cost = np.repeat(optimum.state.cost, len(close))
        pieces = profile_intervals(others, view, view(close.point), z, which)
        ends[:, 0] = np.minimum(ends[:, 0], np.fmin.reduce(pieces[..., 0], initial=np.inf))
        ends[:, 1] = np.maximum(ends[:, 1], np.fmax.reduce(pieces[..., 1], initial=-np.inf))
    return np.asarray(ends)


def _other_starts(optimum: Optimum, peak: Peak, z: float) -> Iterator[tuple[State, Edges, Mask]]:
    """Optima from which an interval may reach farther, with the coordinates that may move."""
    density, state, rivals = optimum.density, optimum.state, optimum.found.rivals
    if rivals is not None:
        behind = rivals.cost - state.cost
        if (close := (behind > MIRRORED) & (behind < z * z / 2)).any():
            others = rivals[close]
            edges = settle(density, others, None if others.regular.all() else peak.walls)
            yield others, edges, optimum.movable
    if optimum.edges.reached.any() and (pinned := optimum.flats.pinned).any():
        # With an amplitude at zero its rate has no effect, but just inside the bound it has.
        spread = candidates(density, density.start, state, pinned)[:VANISHED_TRIED]
        points = np.where(pinned, spread, state.point)
        equal = density(points)[0] < state.cost + MIRRORED
        inside = density(np.where(pinned, spread, peak.state.point))[0]
        best = np.argsort(np.where(equal, inside, np.inf))[: min(equal.sum(), VANISHED_KEPT)]
        if len(best):
            same = np.zeros(len(best), dtype=np.intp)
            yield state[same].moved(density, points[best]), optimum.edges[same], ~optimum.fixed
