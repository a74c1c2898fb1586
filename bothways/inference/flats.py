"""Directions in which the cost does not rise: ridges of equal fits, and escapes to infinity."""

from dataclasses import dataclass, field

import numpy as np

from bothways.inference.curvature import is_parabolic
from bothways.inference.density import Density, Mask, View
from bothways.inference.edges import Edges
from bothways.inference.newton import minimise
from bothways.inference.state import EPSILON, State
from bothways.results import Array

SUSPECTS = 12
LOGARITHMIC_SHIFT = 10.0


@dataclass
class Flats:
    """`pinned` coordinates were held to remove the flat directions. `equals` fit just as well."""

    pinned: Mask
    equals: list[Array] = field(default_factory=list)
    escapes: bool = False

    def unfixed(self, view: View, state: State, sd: Array) -> Mask:
        """The elements of `view` that can move, by more than a trace of their `sd`, at no cost."""
        if not self.equals:
            return np.zeros(len(sd), dtype=bool)
        here, there = view(state.point), view(np.array(self.equals))
        trace = 1e-2 * np.nan_to_num(sd) + 1e-9 * np.abs(here)
        return np.asarray((~(np.abs(there - here) <= trace)).any(axis=0))


def pin_flats(density: Density, state: State, edges: Edges) -> tuple[State, Flats]:
    """Hold one coordinate of each flat direction, until the optimum is regular."""
    flats = Flats(np.zeros(density.size, dtype=bool))
    while state.free.any() and not is_parabolic(density, state):
        axes = _suspects(state)
        sd, size = state.sd[0, axes], np.abs(state.point[0, axes])
        shift = np.maximum(np.minimum(sd, 0.9 * size), 1e-3 * sd)
        shift = np.where(density.logarithmic[axes], LOGARITHMIC_SHIFT, shift)
        both = np.tile(axes, 2)
        trials, level = _refit(density, state, both, np.concatenate([-shift, shift]))
        down, up = np.split(level, 2)
        if not level.any():
            break
        i = int(np.argmax(down & up if (down & up).any() else down | up))
        # A ridge may end on a bound, so a logarithmic coordinate that can only fall is on one.
        flats.escapes |= bool(down[i] != up[i] and (up[i] or not density.logarithmic[axes[i]]))
        flats.equals += list(trials.point[level & (both == axes[i])])
        flats.pinned[axes[i]] = True
        held = state.freed(density, state.free & ~flats.pinned)
        state = minimise(density, held, density.logarithmic)
    axes = np.flatnonzero(edges.reached[0])[:SUSPECTS]
    if len(axes):
        trials, level = _refit(density, state, axes, (edges.inside - state.point)[0, axes])
        flats.equals += list(trials.point[level])
    return state, flats


def _suspects(state: State) -> np.ndarray:
    """The free coordinates that take most part in the roughest and longest columns."""
    part = np.abs(state.basis[0]) * state.sharpness[0][:, None]
    suspicion = part @ np.clip(state.roughness[0], 1e-3, 1)
    free = np.flatnonzero(state.free[0])
    return free[np.argsort(-suspicion[free], kind="stable")[:SUSPECTS]]


def _refit(density: Density, state: State, axes: np.ndarray, shifts: Array) -> tuple[State, Mask]:
    """Shift and hold each axis in turn and refit the rest. Says which refits lose nothing."""
    copies = state[np.zeros(len(axes), dtype=np.intp)]
    held = np.eye(density.size, dtype=bool)[axes]
    with np.errstate(all="ignore"):
        start = copies.freed(density, copies.free & ~held, copies.point + held * shifts[:, None])
        trials = minimise(density, start, density.logarithmic, iterations=200)
        noise = np.minimum(trials.noise + state.noise, 1e-5)
        level = 1e-9 + 64 * EPSILON * np.abs(state.cost) + 8 * noise
    return trials, np.asarray(trials.cost - state.cost < level)
