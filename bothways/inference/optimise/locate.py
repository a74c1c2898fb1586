"""The optimum of a density, in coordinates that suit it, and what kind of optimum it is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference.model.assignments import assign
from bothways.inference.model.audit import audit, is_lost_in_rounding
from bothways.inference.model.density import Density, Mask
from bothways.inference.model.origins import recentring_transforms
from bothways.inference.model.transforms import is_elementwise, unwrapped
from bothways.inference.optimise.boundary import Boundary, falls_for_ever, settle
from bothways.inference.optimise.constraints import find_constraints, is_blocked
from bothways.inference.optimise.curvature import is_parabolic
from bothways.inference.optimise.funnel import outer_peak, way_down
from bothways.inference.optimise.horizon import find_horizon
from bothways.inference.optimise.implied_bounds import implied_bounds
from bothways.inference.optimise.multistart import Found, search
from bothways.inference.optimise.newton import ran_away
from bothways.inference.optimise.nonsmooth import (
    finish_at_corner,
    finish_nonsmooth,
    with_shorter_steps,
)
from bothways.inference.optimise.refine import refine
from bothways.inference.optimise.ridges import Ridges, pin_ridges
from bothways.inference.optimise.rounding import measure_cancellation
from bothways.inference.optimise.state import State
from bothways.inference.optimise.steps import centre_steps, find_stepped
from bothways.results import Array
from bothways.validate.arrays import EPSILON

MOST_PARAMETERS = 2000
# A density with no bound has no MAP. With more parameters, a wide search takes seconds.
MOST_IN_A_FUNNEL = 30
# How far past an edge the kernel is audited, as a share of the way from inside it.
BEYOND = 0.01
# The step between floats, in sd, at which a logarithm holds too few digits of its parameter.
COARSE = 1e-3
# In e-folds beyond where a parameter begins to matter: it is then as good as on its bound.
FAR_ENOUGH = 7.0

type Assignment = Mapping[str, Any] | None


@dataclass
class Optimum:
    """`movable` coordinates are those that a profile may change: not fixed, and not on a ridge.

    The `stepped` ones act only through a step, and are held too, since no refit could move them.
    """

    density: Density
    found: Found
    state: State
    boundary: Boundary
    ridges: Ridges
    fixed: Mask
    movable: Mask
    nonsmooth: bool = False
    stepped: Mask | None = None

    def short_of_the_limit(self, depth: float = FAR_ENOUGH) -> Array:
        """With what ran to infinity only `depth` e-folds beyond where it begins to matter."""
        own = self.boundary
        return np.where(own.reached, own.inside + depth * own.side, self.state.point)

    @property
    def limit(self) -> float:
        """The cost that an escape to infinity tends to; NaN if rounding may have made that up."""
        point, cost = self.short_of_the_limit(), float(self.state.cost[0])
        is_level = self.state.converged[0] and abs(self.density(point)[0][0] - cost) < 0.01
        return cost if is_level and not _is_noise(self.density, point) else np.nan


def locate(density: Density, start: Assignment = None, fixed: Assignment = None) -> Optimum:
    density = for_optimising(density, fixed)
    point, given, held = assign(density, start or {}, fixed or {})
    audit(density, point[None])
    optimum = locate_from(density, point, given, held)
    best, boundary = optimum.state.point, optimum.boundary
    inside = np.where(boundary.near_boundary, boundary.inside, best)
    beyond = best + BEYOND * (best - inside)
    audit(
        optimum.density, np.vstack([best, inside, beyond]) if boundary.near_boundary.any() else best
    )
    return optimum


def locate_from(
    density: Density, point: Array, given: Mask, held: Mask, trusted: bool = False
) -> Optimum:
    """`given` marks the coordinates whose start the user chose, and `held` those that are fixed."""
    if density.size > MOST_PARAMETERS:
        raise InputError(
            f"the model has {density.size:,} free parameters, and the optimisers take at most "
            f"{MOST_PARAMETERS:,}"
        )
    down = way_down(density) if density.target == "map" and not held.any() else np.zeros(1)
    is_endless = bool(down.any())
    with np.errstate(all="ignore"):
        if is_endless and density.size > MOST_IN_A_FUNNEL and not given.any():
            found = Found(outer_peak(density, point, down), thin=held, unbounded=True)
            if found.state.regular[0]:
                return _classify(density, found, held)
            return _without_a_peak(density, found)
        found = _search(density, point, given, held, trusted)
        if not density.is_marginal and (horizon := find_horizon(density, found.state)) is not None:
            density = density.within(horizon)
            found = _search(density, point, given, held, trusted)
        found.unbounded |= is_endless
        if found.escaped or (is_endless and not found.state.converged[0]):
            return _without_a_peak(density, found)
        if found.quadratic or _has_no_floor(density, found, point):
            return _classify(density, found, held)
        if transforms := _straight_transforms(density, found):
            straight, again = _search_with(density, transforms, point, given, held)
            if is_parabolic(straight, again.state) and _no_worse(density, found, again):
                return _classify(straight, again, held)
        if density.target != "posterior":
            return _classify_with_steps(density, found, held)
        optimum = _classify(density, found, held)
        # NUTS cannot see a constraint coming, but a transform hides one that is square to an axis.
        inner = optimum.state
        if optimum.boundary.constrained[0]:
            inner = optimum.boundary.interior_start(density, inner, ~held)
        if transforms := implied_bounds(density, inner):
            return _classify(*_search_with(density, transforms, inner.point[0], given, held), held)
        return optimum


def _search(
    density: Density, point: Array, given: Mask, held: Mask, trusted: bool = False
) -> Found:
    """A start from the user is kept to, except on a bounded range, which is always searched."""
    found = search(density, point, ~held, ~held & (density.logarithmic | ~given), trusted)
    if not np.isfinite(found.state.cost[0]):
        raise InputError(_why_no_start(density, point))
    return found


def _search_with(
    density: Density, transforms: Mapping[str, Any], point: Array, given: Mask, held: Mask
) -> tuple[Density, Found]:
    other = density.with_transforms(transforms)
    point = other.coordinates(density.parameters(point[None]))[0]
    # A point against a constraint is infinitely far out in the new coordinate.
    point = np.where(held | (np.isfinite(point) & (point > -15) | ~other.logarithmic), point, 0.0)
    return other, _search(other, point, given, held)


def _without_a_peak(density: Density, found: Found) -> Optimum:
    state, boundary, free = found.state, Boundary.none(found.state), found.state.free[0]
    state.converged[:] = False
    return Optimum(density, found, state, boundary, Ridges.none(boundary, state), ~free, free)


def _has_no_floor(density: Density, found: Found, point: Array) -> bool:
    """Then no other coordinates can help."""
    state = found.state
    return not state.converged[0] and falls_for_ever(density, state.moved(density, point[None]))


def _no_worse(density: Density, found: Found, again: Found) -> bool:
    if density.target == "posterior":
        return True  # its costs include a Jacobian, and any smooth mode will do for whitening
    return bool(again.state.cost[0] <= found.state.cost[0] + 1e-6 + 8 * again.state.noise[0])


def _classify_with_steps(density: Density, found: Found, held: Mask) -> Optimum:
    if found.state.regular[0] or not (stepped := find_stepped(density, found.state)).any():
        return _classify(density, found, held)
    found.state = centre_steps(density, found.state, stepped)
    return replace(_classify(density, found, held | stepped), fixed=held, stepped=stepped)


def _classify(density: Density, found: Found, held: Mask) -> Optimum:
    state = found.state
    constraints = None if state.regular[0] else find_constraints(density, state)
    if not state.regular[0]:
        state.cancellation = np.maximum(state.cancellation, measure_cancellation(density, state))
    lost = ran_away(state, density.logarithmic)[0] or not state.noise[0] < 1e-2
    stalled = constraints is not None and is_blocked(density, state)[0]
    if not (state.converged[0] or lost or stalled or density.target == "posterior"):
        state = with_shorter_steps(density, state)
    boundary = settle(density, state, constraints, precise=True)
    ridges = Ridges.none(boundary, state)
    if boundary.constrained[0]:
        found.unbounded |= falls_for_ever(density, state)
        return Optimum(density, found, state, boundary, ridges, held, ~held)
    nonsmooth, cornered = False, density.has_corners or bool(constraints and constraints.of_data)
    if cornered and not state.regular[0] and (stalled or not lost):
        state, boundary, nonsmooth = finish_at_corner(density, state, boundary, constraints, ~held)
        ridges = Ridges.none(boundary, state)
    if state.converged[0] or (cornered and not lost):
        state, ridges = pin_ridges(density, state, boundary, cornered)
        nonsmooth &= not (ridges.equals or ridges.escapes)
        if not (state.regular[0] or ridges.escapes or nonsmooth):
            state = with_shorter_steps(density, state)
    if state.regular[0] and not nonsmooth:
        refine(density, state, density.logarithmic, found.quadratic)
        found.unbounded |= falls_for_ever(density, state)
    elif lost and not nonsmooth:
        state.converged[:] = False
    elif not (ridges.escapes or nonsmooth):
        state, nonsmooth = finish_nonsmooth(density, state)
    # A plateau above a valley that has no end is no optimum, and nor is a dip in the noise.
    if (found.unbounded and ridges.fall > 1) or (nonsmooth and _is_noise(density, state.point)):
        return _without_a_peak(density, replace(found, state=state))
    return Optimum(density, found, state, boundary, ridges, held, ~held & ~ridges.pinned, nonsmooth)


def _is_noise(density: Density, point: Array) -> bool:
    values, ordinary = density.parameters(np.vstack([point, density.start]))
    return not density.is_marginal and is_lost_in_rounding(density, values, ordinary)


def for_optimising(density: Density, fixed: Assignment) -> Density:
    """Replaces the transforms that would get in the way.

    A fixed variable whose bounds move with other parameters cannot be held by a coordinate, and
    an angle that wraps round has no interval from a low end to a high one. For a phase that
    refers to a far origin, see `origins`.
    """
    names = {name.partition("[")[0] for name in fixed or {}}
    plain = {
        rv.name: None
        for rv, own in zip(density.graphs.free, density.graphs.coordinates, strict=True)
        if rv.name in names
        and not (is_elementwise(density.graphs.transforms[rv]) and _stands_alone(density, rv, own))
    }
    for name in fixed or {}:
        if name not in plain and name.partition("[")[0] in plain:
            raise InputError(
                f"{name} cannot be fixed alone, since its bounds depend on other parameters: "
                "fix the whole variable"
            )
    angles = {} if density.target == "posterior" else unwrapped(density.graphs.transforms)
    changed = angles | plain | recentring_transforms(density, names)
    return density.with_transforms(changed) if changed else density


def _stands_alone(density: Density, rv: Any, own: Any) -> bool:
    inputs = density.graphs.mapped([rv]).values.inputs
    return all(
        coordinate is own or coordinate not in inputs for coordinate in density.graphs.coordinates
    )


def _straight_transforms(density: Density, found: Found) -> dict[str, Any]:
    """No transform where it bends a thin, straight valley, or rounds a precise value coarsely."""
    state = found.state
    coarse = EPSILON * np.abs(state.point[0]) * state.sharpness[0] > COARSE
    inner = (found.thin | coarse) & density.logarithmic
    if not inner.any() or (not (inner & coarse).any() and is_parabolic(density, state)):
        return {}
    transforms = density.graphs.transforms
    owners = [density.graphs.free[owner] for owner in np.unique(density.owners[inner])]
    return {rv.name: None for rv in owners if is_elementwise(transforms[rv])}


def _why_no_start(density: Density, point: Array) -> str:
    if any(not np.isfinite(array).all() for array in density.data_arrays):
        return "the model's data hold NaN or infinity; leave those rows out"
    values = zip(density.parameters.names[:8], density.parameters(point[None])[0], strict=False)
    where = ", ".join(f"{name} = {value:.6g}" for name, value in values)
    return (
        f"the model's density is zero or undefined at the start ({where}) and at every other "
        "point tried. Check that the data are possible under the model and that their lengths "
        "match, or pass start="
    )
