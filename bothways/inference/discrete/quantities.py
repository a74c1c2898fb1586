"""Values, errors and profile intervals of quantities, profiled over the discrete parameters too."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bothways.inference.compile.structure import Variable
from bothways.inference.discrete.search import GridFits
from bothways.inference.model.density import Mask, Rows
from bothways.inference.optimise.boundary import ALL_THE_WAY, leaning
from bothways.inference.optimise.state import norm
from bothways.inference.profile.curves import held_deviance
from bothways.inference.profile.intervals import Peak, profile_intervals
from bothways.inference.profile.peaks import intervals_of, peak_at, peak_of
from bothways.results import Array
from bothways.results.discrete import TRACE
from bothways.validate.arrays import EPSILON

# Refits in one batch of a profile curve.
REFITS = 2000


class Quantities:
    """The elements of some variables of the model, for each data set of `found`.

    `value`, `factor` and `bounded` are those of the best row, as if its discrete values were known.
    """

    def __init__(self, found: GridFits, variables: Sequence[Variable]) -> None:
        self.found, self.variables = found, list(variables)
        self.view = found.density.view(variables)
        graphs = found.density.graphs
        inputs = [set(graphs.mapped([variable]).values.inputs) for variable in variables]
        sizes = [int(np.prod(shape)) for shape in self.view.shapes]
        moves = [found.moves and not own.isdisjoint(graphs.coordinates) for own in inputs]
        self.continuous: Mask = np.repeat(moves, sizes)
        self.value, self.factor, self.bounded = self._at(found.best)

    @cached_property
    def unfixed(self) -> Mask:
        """The data say nothing of it: the best row leaves it free, or most rows tie and differ."""
        rises, unfixed = self.found.rises, np.isnan(self.value)
        if np.count_nonzero(rises == 0) > len(self.value):
            low, high = self._span(rises == 0)
            differ = high - low > TRACE * norm(self.factor, axis=2)
            unfixed |= differ & self._is_level[:, None]
        return np.asarray(unfixed)

    @property
    def _is_level(self) -> Mask:
        """The data sets whose best rows are more than a few that happen to tie."""
        rises = self.found.rises.reshape(self.found.costs.shape)
        return np.asarray(2 * (rises == 0).sum(axis=1) > np.isfinite(rises).sum(axis=1))

    @cached_property
    def sd(self) -> Array:
        """From the curvature if only one row is within 1 sd, and otherwise half the interval.

        A quantity that moves only in steps has none.
        """
        sd = norm(self.factor, axis=2)
        if self.mixes.any() and len(which := np.flatnonzero((sd > 0).any(axis=0))):
            half = np.diff(self.intervals(1.0, which), axis=2)[..., 0] / 2
            half[np.isinf(half)] = np.nan
            sd[:, which] = np.where(self.mixes[:, None] & (sd[:, which] > 0), half, sd[:, which])
        if (sd == 0).any():
            low, high = self._span(np.ones(len(self.found.state), dtype=bool))
            sd[(sd == 0) & (high != low)] = np.nan
        return np.where(self.unfixed, np.nan, sd)

    @property
    def mixes(self) -> Mask:
        """The data sets whose likelihood set at 1 sd has several rows."""
        return np.asarray((self.found.rises.reshape(self.found.costs.shape) <= 0.5).sum(axis=1) > 1)

    def along_grid(self, element: int) -> Array:
        """A quantity that no continuous parameter moves, in each row."""
        state = self.found.state
        alone = self.found.density.view([self.variables[owner := self._variable_of[element]]])
        return alone(state.point, state.rows)[:, element - np.argmax(self._variable_of == owner)]

    def intervals(self, z: float, which: Rows) -> Array:
        """(data sets, len(which), 2): the hull of the intervals in the rows that are within z.

        In such a row, a quantity may use up whatever rise the row has left.
        """
        found = self.found
        rows = np.flatnonzero(found.rises <= z * z / 2)
        values = self._values(rows)
        ends = np.repeat(values[:, which, None], 2, axis=2)
        if len(moving := np.flatnonzero(self.continuous[which])):
            pieces = np.full((len(rows), len(moving), 2), np.nan)
            if (plain := found.plain[rows]).any():
                peak = self.peak(rows[plain])
                pieces[plain] = profile_intervals(peak, self.view, values[plain], z, which[moving])
            for i in np.flatnonzero(np.isnan(pieces).any(axis=(1, 2))):
                pieces[i] = self._interval_alone(int(rows[i]), z, which[moving])
            ends[:, moving] = pieces
        low, high = self._hull(rows, ends[..., 0], ends[..., 1])
        return np.stack([low, high], axis=2)

    def deviances(
        self, elements: Sequence[int], values: Array, scale: Array | float
    ) -> tuple[Array, Array]:
        """(len(values), rows) of one data set, with `elements` held at each row of `values`.

        A row is passed over, and left infinite, once it is too far behind to be the best.
        The second array has the best refit's coordinates for each row of `values`.
        """
        floor = 2 * self.found.rises
        deviances = np.full((len(values), len(floor)), np.inf)
        points = np.full((len(values), self.found.density.size), np.nan)
        waiting = np.argsort(floor)[: np.isfinite(floor).sum()]
        while len(waiting):
            rows, waiting = np.split(waiting, [max(REFITS // len(values), 1)])
            at, place = np.nonzero(floor[rows] <= deviances.min(axis=1)[:, None] + TRACE)
            if not len(at):
                break
            peak = self.peak(rows)
            found, refits = held_deviance(peak, self.view, elements, values[at], scale, place)
            deviances[at, rows[place]] = found
            leads = deviances.argmin(axis=1)[at] == rows[place]
            points[at[leads]] = refits.point[leads]
        return deviances, points

    def peak(self, rows: Rows) -> Peak:
        """The rows' optima, with each one's rise counted from the best row of its data set."""
        found = self.found
        nonsmooth = found.density.has_corners and not found.plain[rows].all()
        peak = peak_of(
            found.density, found.state[rows], found.boundary[rows], ~found.held, nonsmooth
        )
        peak.cost = peak.cost - found.rises[rows]
        return peak

    def _values(self, rows: Rows) -> Array:
        """Exactly on any bound that they have reached."""
        points, side = self.found.state.point[rows], self.found.boundary.side[rows]
        near = self.view(points, rows)
        limit = self.view(points + ALL_THE_WAY * side, rows) if side.any() else near
        return np.where(np.isnan(limit), near, limit)

    def _at(self, rows: Rows) -> tuple[Array, Array, Mask]:
        found = self.found
        state, value = found.state[rows], self._values(rows)
        factor = np.zeros((*value.shape, found.density.size))
        bounded = np.zeros(value.shape, dtype=bool)
        if self.continuous.any():
            factor = self.view.factor(state.point, state.basis, rows)
            bounded = leaning(self.view, state, found.boundary[rows])
            for i in np.flatnonzero(~found.plain[rows] & np.isfinite(state.cost)):
                value[i], factor[i], bounded[i] = self._read_alone(int(rows[i]))
        constant = norm(factor, axis=2) <= 4 * EPSILON * np.abs(value)
        factor[constant | ~self.continuous] = 0.0
        value[np.isinf(state.cost)] = np.nan
        bounded &= np.isfinite(value)
        factor[bounded | np.isnan(value)] = np.nan
        return value, factor, bounded

    def _read_alone(self, row: int) -> tuple[Array, Array, Mask]:
        """A row on a ridge or at a corner. What the data do not fix there is NaN."""
        optimum, width = self.found.alone(row), len(self.view.names)
        if optimum is None or optimum.ridges.escapes or not optimum.state.converged[0]:
            nothing = np.full((width, 1), np.nan)
            return nothing[:, 0], nothing, np.zeros(width, dtype=bool)
        view, state = optimum.density.view(self.variables), optimum.state
        near, limit = view(state.point + np.outer([0, 1], optimum.ridges.push))
        value, factor = (
            np.where(np.isnan(limit), near, limit),
            view.factor(state.point, state.basis),
        )
        value[optimum.ridges.unfixed(view, state, norm(factor[0], axis=1))] = np.nan
        if optimum.nonsmooth and len(which := np.flatnonzero(norm(factor[0], axis=1) > 0)):
            half = np.diff(intervals_of(optimum, peak_at(optimum), view, value, 1.0, which)) / 2
            factor[0, which] *= half / norm(factor[0, which], axis=1)[:, None]
        return value, factor[0], leaning(view, state, optimum.boundary)[0]

    def _interval_alone(self, row: int, z: float, which: Rows) -> Array:
        """A quantity that the row leaves unfixed may be anything in its range."""
        value, optimum = self._read_alone(row)[0], self.found.alone(row)
        ends = self._ranges(row)[which]
        if optimum is not None and (known := np.isfinite(value[which])).any():
            left = np.sqrt(max(z * z - 2 * self.found.rises[row], EPSILON))
            view = optimum.density.view(self.variables)
            ends[known] = intervals_of(optimum, peak_at(optimum), view, value, left, which[known])
        return ends

    def _ranges(self, row: int) -> Array:
        """A parameter's bounds. Those of any other quantity are not known."""
        density = self.found.density
        far = np.outer([-1, 1], np.where(density.logarithmic, ALL_THE_WAY, np.inf))
        ends = self.view(far, np.array([row, row])).T
        is_free = np.array([variable in density.graphs.free for variable in self.variables])
        known = is_free[self._variable_of] & (ends[:, 0] < ends[:, 1])
        return np.where(known[:, None], ends, [-np.inf, np.inf])

    @cached_property
    def _variable_of(self) -> Rows:
        sizes = [int(np.prod(shape)) for shape in self.view.shapes]
        return np.repeat(np.arange(len(sizes)), sizes)

    def _span(self, among: Mask) -> tuple[Array, Array]:
        """The least and the greatest of the values at the optima of some rows."""
        rows = np.flatnonzero(among)
        values = self._values(rows)
        return self._hull(rows, values, values)

    def _hull(self, rows: Rows, lows: Array, highs: Array) -> tuple[Array, Array]:
        """Over the rows of each data set; NaN if an end is, or if it has no row."""
        low, high = np.full((2, len(self.found.costs), lows.shape[1]), np.nan)
        owners, firsts = np.unique(rows // self.found.costs.shape[1], return_index=True)
        if len(rows):
            low[owners] = np.minimum.reduceat(lows, firsts)
            high[owners] = np.maximum.reduceat(highs, firsts)
        return low, high
