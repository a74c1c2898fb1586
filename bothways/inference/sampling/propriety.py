"""Signs that a posterior has no finite integral. Only a flat prior can cause that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pymc.distributions.continuous import FlatRV, HalfFlatRV

from bothways.errors import InputError
from bothways.inference.model.density import Density, Mask
from bothways.inference.optimise.locate import Optimum
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.state import State, begin
from bothways.inference.sampling.peaks import Section
from bothways.results import Array
from bothways.results.rounding import listed

AXES_TRIED = 8
LINEAR_DISTANCES = np.array([1e3, 1e5])
LOGARITHMIC_DISTANCES = np.array([12.0, 24.0])
# A plateau this far below the peak, in log density, is out of any chain's reach.
OUT_OF_REACH = 30.0


class ImproperPosteriorError(InputError):
    """`names` are the variables along which the density levels off."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


@dataclass(frozen=True)
class Plateau:
    names: list[str]
    reachable: bool

    def __str__(self) -> str:
        return (
            "the posterior is improper: under a flat prior its density does not die away towards "
            f"an end of the range of {listed(self.names)}. Give a proper prior"
        )


def flat_priors(density: Density) -> Mask:
    """The coordinates along which the posterior could be improper."""
    flat = [isinstance(rv.owner.op, FlatRV | HalfFlatRV) for rv in density.graphs.free]
    return np.asarray(np.array(flat)[density.owners])


def find_plateau(section: Section, state: State, optimum: Optimum | None = None) -> Plateau | None:
    """Far from the best point, `state`. The `optimum` that it came from may know of ridges."""
    variables, owners = section.density.graphs.free, section.density.owners[section.outer]
    free = np.ones(section.size, dtype=bool) if optimum is None else ~optimum.fixed
    flat = flat_priors(section.density)[section.outer] & free
    if not flat.any():
        return None

    def named(axes: Mask | np.ndarray) -> list[str]:
        return [variables[owner].name for owner in np.unique(owners[axes])]

    if optimum is not None and optimum.ridges.equals:
        moved = (
            np.abs(np.array(optimum.ridges.equals) - optimum.ridges.push - state.point)
            > 1e-2 * state.sd
        ).any(axis=0)
        if (moved & flat).any():
            return Plateau(named(moved & flat), reachable=True)
    axes = np.flatnonzero(flat)
    axes = axes[np.argsort(~section.logarithmic[axes], kind="stable")[:AXES_TRIED]]
    with np.errstate(all="ignore"):
        height = _plateau_heights(section, state, free, axes)
    if np.isneginf(height).all():
        return None
    reachable = height > -OUT_OF_REACH
    return Plateau(
        named(axes[reachable if reachable.any() else height > -np.inf]), bool(reachable.any())
    )


def _plateau_heights(section: Section, state: State, free: Mask, axes: np.ndarray) -> Array:
    """For each axis, the log height of a tail whose mass does not shrink; otherwise −inf.

    The other coordinates are integrated out by Laplace's approximation, so that the narrowing
    neck of a hierarchical model is not mistaken for a plateau.
    """
    peaked = state.regular[0]
    logarithmic = section.logarithmic[axes]
    centre = state.point[0] if peaked else section.start
    scale = np.maximum(np.abs(centre), state.sd[0] if peaked else 1)[axes]
    distances = np.where(
        logarithmic[:, None], LOGARITHMIC_DISTANCES, np.outer(scale, LINEAR_DISTANCES)
    )
    shifts = np.stack([-distances, distances], axis=1)
    if not peaked:
        # With no peak to measure from, only the way that the search itself ran off is judged.
        travel = (state.point[0] - centre)[axes]
        shifts = shifts * np.where(np.abs(travel) > distances[:, 1], 1, np.nan)[:, None, None]
        shifts = np.where(shifts * travel[:, None, None] > 0, shifts, np.nan)
    held = np.repeat(np.eye(section.size, dtype=bool)[axes], 4, axis=0)
    points = centre + held * shifts.reshape(-1, 1)
    far = minimise(
        section, begin(section, points, free=free & ~held), section.logarithmic, iterations=60
    )
    height = _log_marginal(far).reshape(shifts.shape)
    mass = height + np.where(logarithmic[:, None], 0, np.log(distances))[:, None, :]
    endless = mass[..., 1] > mass[..., 0] - 0.05
    peak = -np.inf
    if peaked:
        peak = _log_marginal(state)[0] - np.log(state.sd[0, axes])[:, None]
    return np.asarray(np.where(endless, height[..., 1] - peak, -np.inf).max(axis=1))


def _log_marginal(state: State) -> Array:
    """Up to a constant; NaN where the refit failed."""
    filled = state.basis + np.eye(state.point.shape[1]) * ~state.free[:, None, :]
    return np.asarray(np.where(state.converged, np.linalg.slogdet(filled)[1] - state.cost, np.nan))
