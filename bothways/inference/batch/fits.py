"""The fits of a stack of data sets within a box, as the rest of the library reads them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bothways.inference.batch.box import INSET, PENALTY_WIDTH, Box, Tied
from bothways.inference.batch.descent import descend, dot
from bothways.inference.batch.ends import interval_ends
from bothways.inference.batch.escapes import cost_at_infinity
from bothways.inference.batch.search import FINELY, Optima, error_basis, is_sound, search
from bothways.inference.batch.survey import MOST_PARAMETERS, Survey, begin_unaided
from bothways.inference.model.density import Density, Mask, Rows, View
from bothways.inference.model.transforms import StickBreaking
from bothways.inference.optimise.state import norm
from bothways.results import Array

# A held quantity that misses its value by less than this share of its error has met it.
MET, TIGHTENINGS = 1e-3, 8
# In sd, the last step for a single fit, and in ln L, how closely it must meet the search's optimum.
PRECISELY, SAME_COST = 1e-4, 1e-6


@dataclass
class BoxFits:
    """A row for each data set. Only those that are `sound` mean anything.

    `basis` is in the box's coordinates, and its products are their covariance. `limit` is the
    least cost of a data set whose fit escapes to infinity, and NaN for the rest.
    """

    box: Box
    optima: Optima
    basis: Array
    sound: Mask
    limit: Array

    @property
    def cost(self) -> Array:
        return self.optima.best.cost

    def values(self, view: View) -> Array:
        """Exactly on any bound that they reach."""
        best = self.optima.best
        values = view(self.box.exactly(best), best.rows)
        if (undefined := np.isnan(values)).any():
            values[undefined] = view(self._coordinates, best.rows)[undefined]
        return values

    def factor(self, view: View) -> Array:
        """F (data sets, elements, k), where F·Fᵀ is the covariance with the limits held."""
        best = self.optima.best
        basis = self.basis / self.box.stretch(best.point)[..., None]
        return view.factor(self._coordinates, basis, best.rows)

    def bounded(self, view: View) -> Mask:
        """The elements that depend on a coordinate that is on a limit."""
        best, transforms = self.optima.best, self.box.density.graphs.transforms
        moved = self._moved_by(view, (best.side != 0) & ~best.held & ~best.vanished)
        sticks = [isinstance(transforms.get(own), StickBreaking) for own in view.variables]
        if any(sticks):
            # An empty share moves all the later ones, which are not on a bound for that.
            is_share = np.repeat(sticks, [math.prod(shape) for shape in view.shapes])
            moved &= ~is_share | np.isin(self.values(view), (0, 1))
        return moved

    def unfixed(self, view: View) -> Mask:
        return self._moved_by(view, self.optima.best.vanished)

    def intervals(self, view: View, which: Rows, z: float) -> Array:
        """They span the other optima too, if the search was asked for those within this rise."""
        return interval_ends(self.box, self.optima, view, which, z)

    @cached_property
    def _coordinates(self) -> Array:
        return self.box.coordinates(self.optima.best.point)

    def _moved_by(self, view: View, axes: Mask) -> Mask:
        best, moved = self.optima.best, np.zeros((len(axes), len(view.names)), dtype=bool)
        if len(rows := np.flatnonzero(axes[:, : self.box.density.size].any(axis=1))):
            part = best[rows]
            inwards = np.where(part.side > 0, -0.37, 0.37) * part.unit * axes[rows]
            here = self.box.exactly(part)
            part.point = np.clip(part.point + inwards, part.low, part.high)
            moved[rows] = view(self.box.exactly(part), rows) != view(here, rows)
        return moved


def fit_in_box(density: Density, survey: Survey, starts: Array, rise: float = 0.0) -> BoxFits:
    """`rise` is that of the intervals that will be asked for."""
    box = Box(density)
    start = survey.begin(box, starts)
    origin = start.point.copy()
    fits = _checked(box, survey, search(box, start, survey.grid, rise))
    if len(left := np.flatnonzero(~fits.sound)):
        fits.limit[left] = cost_at_infinity(box, origin[left], fits.optima.best[left])
    return fits


def fit_tied_in_box(
    density: Density, survey: Survey, starts: Array, view: View, elements: Rows, values: Array
) -> BoxFits:
    """With `elements` of `view` held at `values`. The cost is +inf where they cannot be."""
    box, k = Box(density), density.size
    start = survey.begin(box, starts)
    tied = Tied.of(box, view, elements, start)
    start = tied.extended(start)
    start.jump(tied, np.hstack([start.point[:, :k], values]))
    optima = search(tied, start, survey.grid)
    best, errors = optima.best, tied.widths / PENALTY_WIDTH
    last = np.full(len(best), np.inf)
    for _ in range(TIGHTENINGS):
        miss = values - tied.quantities(best.point, best.rows)
        last, before = norm(miss / errors, axis=1), last
        # A miss that no longer shrinks is that of a value beyond a bound.
        if not len(going := np.flatnonzero(best.converged & (last > MET) & (last < 0.9 * before))):
            break
        part = best[going]
        part.point[:, k:] += miss[going]
        best[going] = descend(tied, part.jump(tied, part.point), tolerance=FINELY)
    fits = _checked(box, survey, optima)
    pull = best.slope[:, k:]
    best.cost += dot(pull, miss) - dot(pull * tied.widths, pull * tied.widths) / 2
    best.cost[last > MET] = np.inf
    # Near a pole the error at the start is huge, and says nothing of that where the fit has ended.
    local = norm(tied.normals(best) * best.unit[:, None, :k], axis=2)
    met = (last <= MET) & (np.abs(miss) <= 10 * MET * local + INSET * errors).all(axis=1)
    fits.sound &= met | ((last > MET) & (last > 0.999 * before))
    return fits


def intervals_in_box(
    density: Density, start: Array, fixed: Mask, cost: float, view: View, which: Rows, z: float
) -> Array:
    """Precise ends for one data set, whose least `cost` is near `start`; NaN if unsuited."""
    box, failed = Box(density), np.full((len(which), 2), np.nan)
    if density.size > MOST_PARAMETERS:
        return failed
    state = descend(box, begin_unaided(box, start[None], fixed)[0], tolerance=PRECISELY)
    optima = search(box, state, {})
    sound = is_sound(box, state, error_basis(state), np.inf)[0] and not state.vanished.any()
    if not (sound and abs(state.cost[0] - cost) < SAME_COST):
        return failed
    return np.asarray(interval_ends(box, optima, view, which, z, PRECISELY)[0])


def _checked(box: Box, survey: Survey, optima: Optima) -> BoxFits:
    best, k = optima.best, box.density.size
    basis = error_basis(best)[:, :k, :k]
    # A penalty's stiff valley says nothing of the cost alone, so there no error is suspect.
    typical = survey.errors if best.point.shape[1] == k else np.inf
    sound = is_sound(box, best, basis, typical)
    best.converged = sound.copy()
    return BoxFits(box, optima, basis, sound, np.full(len(best), np.nan))
