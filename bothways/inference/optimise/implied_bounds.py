"""Constraints that are constant limits on one parameter, turned into transforms for NUTS."""

from typing import Any

import numpy as np

from bothways.inference.model.audit import audit
from bothways.inference.model.density import Density
from bothways.inference.model.transforms import between, is_elementwise
from bothways.inference.optimise.state import State
from bothways.results import Array

REACH = 12.0
# In a coordinate's own size: the bisection could not come back from farther away.
FARTHEST = 1e6
BESIDE = 1e-3
NUDGES = (1e-3, 0.1, 1.0)
# Beyond this the density has faded away by itself, or overflowed, and the constraint cannot matter.
HIGHEST_COST = 1e100


def implied_bounds(density: Density, state: State) -> dict[str, Any]:
    """Interval transforms for the variables that have a constant limit near the point."""
    transforms = density.graphs.transforms
    simple = np.array([is_elementwise(transform) for transform in transforms.values()])
    axes = np.flatnonzero(simple[density.owners] & state.free[0])
    if not len(axes) or not np.isfinite(state.cost[0]):
        return {}
    point, logarithmic = state.point[0], density.logarithmic
    reach = np.maximum(REACH * state.sd[0], 0 if state.regular[0] else 1e-3 * np.abs(point))
    reach = np.minimum(reach, np.where(logarithmic, 3, FARTHEST * (1 + np.abs(point))))
    axes, signs = np.tile(axes, 2), np.repeat([-1.0, 1.0], len(axes))
    shifts = np.eye(density.size)[axes] * (signs * reach[axes])[:, None]
    with np.errstate(all="ignore"):
        blocked = np.isposinf(density(point + shifts)[0])
        if not blocked.any():
            return {}
        axes, shifts = axes[blocked], shifts[blocked]
        inside, outside = _bisect(density, np.tile(point, (len(axes), 1)), point + shifts)
        real = density(inside)[0] - state.cost[0] < HIGHEST_COST
        # A constraint square to its axis stays put, however the other coordinates move.
        rng, others = np.random.default_rng(0), 1 - np.eye(density.size)[axes]
        for scale in (reach, np.where(logarithmic, 3.0, np.abs(point) + 1e-3 * reach)):
            for share in np.repeat(NUDGES, 8):
                nudge = share * scale * others * rng.uniform(-1, 1, others.shape)
                real &= ~np.isfinite(density(outside + nudge)[0])
    audit(
        density, np.vstack([inside - BESIDE * shifts, outside + BESIDE * shifts])[np.tile(real, 2)]
    )
    found: dict[str, Any] = {}
    for owner in np.unique(density.owners[axes[real]]):
        rv, own = density.graphs.free[owner], np.flatnonzero(density.owners == owner)
        view = density.view([rv])
        ends = [np.where(density.owners == owner, far, point) for far in (-np.inf, np.inf)]
        limits = np.sort(view(np.where(logarithmic, np.clip(ends, -800, 800), ends)), axis=0)
        for i in np.flatnonzero(real & np.isin(axes, own)):
            element = axes[i] - own[0]
            constraint, beyond = view(np.stack([inside[i], point + shifts[i]]))[:, element]
            # A constraint at zero is met only to within the bisection's last step.
            constraint *= abs(constraint) > 1e-25 * abs(beyond)
            limits[int(beyond > constraint), element] = constraint
        found[rv.name] = between(*(limit.reshape(view.shapes[0]) for limit in limits))
    return found


def _bisect(density: Density, inside: Array, outside: Array) -> tuple[Array, Array]:
    for _ in range(110):
        middle = (inside + outside) / 2
        allowed = ~np.isposinf(density(middle)[0])[:, None]
        inside, outside = np.where(allowed, middle, inside), np.where(allowed, outside, middle)
    return inside, outside
