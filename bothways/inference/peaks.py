"""From optima to their profile intervals."""

import numpy as np

from bothways.inference.curvature import measure, steps, whiten
from bothways.inference.density import Density, Mask, Rows, View
from bothways.inference.edges import Edges, settle_on_edges
from bothways.inference.locate import Optimum
from bothways.inference.profiles import Peak, profile_intervals
from bothways.inference.search import MIRRORED
from bothways.inference.state import State
from bothways.results import Array


def peak_of(
    density: Density, state: State, edges: Edges, movable: Mask, kinked: bool = False
) -> Peak:
    """Optima ready to be profiled: those on a bound are moved just inside it, and freed."""
    on_edge = edges.reached.any(axis=1)
    inner = state[np.arange(len(state))]
    if on_edge.any():
        points = np.where(edges.reached, edges.inside, state.point)[on_edge]
        freed = state[on_edge].freed(density, movable, points)
        with np.errstate(all="ignore"):
            curvature = measure(density, freed, steps(freed, density.logarithmic))
            whiten(freed, curvature, density.logarithmic)
        inner[on_edge] = freed
    return Peak(density, inner, state.cost, state.regular & ~on_edge & (not kinked), kinked)


def intervals_of(optimum: Optimum, view: View, values: Array, z: float, which: Rows) -> Array:
    """Intervals (len(which), 2) that also span any other optimum within the same rise."""
    density, rivals = optimum.density, optimum.found.rivals
    peak = peak_of(density, optimum.state, optimum.edges, optimum.movable, optimum.kinked)
    ends = profile_intervals(peak, view, values[None], z, which)[0]
    if rivals is None or optimum.kinked:
        return np.asarray(ends)
    behind = rivals.cost - optimum.state.cost
    close = rivals[(behind > MIRRORED) & (behind < z * z / 2)]
    if len(close):
        with np.errstate(all="ignore"):
            edges = settle_on_edges(density, close)
        others = peak_of(density, close, edges, optimum.movable)
        others.cost = np.repeat(optimum.state.cost, len(close))
        pieces = profile_intervals(others, view, view(close.point), z, which)
        ends[:, 0] = np.minimum(ends[:, 0], np.fmin.reduce(pieces[..., 0], initial=np.inf))
        ends[:, 1] = np.maximum(ends[:, 1], np.fmax.reduce(pieces[..., 1], initial=-np.inf))
    return np.asarray(ends)
