"""The optimum of a block that is Gaussian given an outer parameter t: a search along t alone."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bothways.results import Array, Kind, PointEstimate
from bothways.results.levels import normal_quantile
from bothways.results.truth import Bounds
from bothways.solvers.laws import Gaussians
from bothways.solvers.profiles import profiled_optimum
from bothways.solvers.scalar import Indices, crossing, local_maxima, minima

# In errors from an optimum: close together near it, and as far out as rounding lets one go.
OFFSETS = np.sinh(np.arange(-30.5, 30.6, 0.25))
ACROSS_A_REGION = 17
ROUNDING = 1e-9  # of the deviance at a region's ends
THREE_SD = 9.0  # as a deviance
MOST_NODES = 2000  # of a profile's search: the lowest of a long grid
POINTS_PER_PEAK = 10
SURELY_SEEN = 0.9  # of a peak's height; at that many points, a grid sees at least 97% of it
NEGLIGIBLE = 120  # a deviance past which the posterior has no mass to speak of


@dataclass(frozen=True, eq=False, kw_only=True)
class Fits(Gaussians):
    """The best block at each t. `deviance` is −2 ln of the density there."""

    deviance: Array

    @classmethod
    def of_one(cls, deviance: Array, mean: Array, sd: Array) -> Self:
        """A block of one parameter."""
        return cls(mean[:, None], sd[:, None, None], deviance=deviance)


@dataclass(frozen=True, eq=False)
class Separable(ABC):
    """`given` maps values of t, which is at `place` among the parameters, to the best block."""

    given: Callable[[Array], Fits]
    bounds: Bounds
    place: int

    @abstractmethod
    def scan(self, depth: float) -> tuple[Array, Array]:
        """A grid across `bounds`, with each optimum within `depth` of the best; its deviances."""

    def optimum(
        self, kind: Kind, names: list[str], value: Array, log_density: float, **more: Any
    ) -> PointEstimate:
        """`more` is as for `profiled_optimum`, and has the `cov` or its `factor`."""
        return profiled_optimum(kind, names, value, log_density, self.held, self.intervals, **more)

    def regions(self, depth: float) -> Array:
        """Rows of (low, high): each piece where the deviance is within `depth` of its least."""
        return self._regions(*self.scan(depth), depth)

    def intervals(self, level: float) -> Array:
        """Each parameter's (low, high) over all points with a deviance below z²."""
        depth = normal_quantile(level) ** 2
        grid, heights = self.scan(depth)
        regions, ceiling = self._regions(grid, heights, depth), heights.min() + depth
        best = self.given(grid[[heights.argmin()]])
        if np.isinf(regions).any():  # and the block goes with t
            return np.tile([-np.inf, np.inf], (best.mean.size + 1, 1))
        across = np.linspace(regions[:, 0], regions[:, 1], ACROSS_A_REGION)
        nodes = np.union1d(grid[heights <= ceiling], across)
        block = [self._extremes(i, best, nodes, ceiling) for i in range(best.mean.size)]
        return np.insert(block, self.place, [regions[0, 0], regions[-1, 1]], axis=0)

    def held(self, elements: list[int], values: Array) -> Array:
        inner = [i for i, element in enumerate(elements) if element != self.place]
        keep = np.array([elements[i] - (elements[i] > self.place) for i in inner], dtype=np.intp)
        nodes, floor = self._nodes

        def deviance(t: Array) -> Array:
            part, size = self.given(t.ravel())[keep], (*t.shape, len(keep))
            root = np.linalg.qr(part.factor.mT, mode="r").mT.reshape(*size, len(keep))
            away = values[:, inner] - part.mean.reshape(size)
            pulls = np.vecdot(np.linalg.inv(root), away[..., None, :])
            return np.asarray(part.deviance.reshape(t.shape) + np.vecdot(pulls, pulls) - floor)

        if self.place not in elements:
            return minima(deviance, nodes)
        t = values[:, elements.index(self.place)]
        inside = np.clip(t, *self.bounds)
        return np.where(t == inside, deviance(inside[None])[0], np.inf)

    @cached_property
    def _nodes(self) -> tuple[Array, float]:
        """Where to look for the best t when the block is held, and the least deviance."""
        grid, heights = self.scan(THREE_SD)
        cut = np.sort(heights)[:MOST_NODES][-1]
        return grid[_with_neighbours(heights <= cut)], float(heights.min())

    def _regions(self, grid: Array, heights: Array, depth: float) -> Array:
        height = heights.min() + depth

        def deviance(t: float) -> float:
            return float(self.given(np.array([t])).deviance[0])

        def end(inside: int, side: int) -> float:
            if not 0 <= inside + side < len(grid):
                return self.bounds[side > 0]
            start, outside = grid[inside], grid[inside + side]
            return crossing(deviance, height, start, abs(outside - start), outside)

        runs = np.flatnonzero(np.diff(heights <= height, prepend=False, append=False))
        return np.array(
            [[end(first, -1), end(after - 1, 1)] for first, after in runs.reshape(-1, 2)]
        )

    def _extremes(self, i: int, best: Gaussians, nodes: Array, ceiling: float) -> Array:
        """Of mean ± sd·√room, where the room is how far the deviance is below `ceiling`."""
        centre, unit, sides = best.mean[0, i], np.sqrt(best.variance[0, i]), np.array([-1, 1])

        def shortfall(t: Array) -> Array:
            part = self.given(t.ravel())[np.array([i])]
            room = (ceiling - part.deviance).reshape(t.shape)
            reach = np.sqrt(part.variance.reshape(t.shape) * np.maximum(room, 0))
            furthest = sides * (part.mean.reshape(t.shape) - centre) + reach
            return np.where(room > -ROUNDING, -furthest / unit, np.inf)

        return np.asarray(centre - sides * unit * minima(shortfall, nodes))


@dataclass(frozen=True, eq=False)
class FewPeaks(Separable):
    """For a few `optima` of t, all known, each with an error of about its `steps`."""

    optima: Array
    steps: Array | float

    def scan(self, depth: float) -> tuple[Array, Array]:
        return self._scan

    @cached_property
    def _scan(self) -> tuple[Array, Array]:
        grid = np.unique(np.clip(self.optima + self.steps * OFFSETS[:, None], *self.bounds))
        return grid, self.given(grid).deviance


def grid_for_peaks(bounds: Bounds, width: float) -> Array:
    """A grid for `ManyPeaks`, if a peak is about `width` wide."""
    cells = math.ceil(max((bounds[1] - bounds[0]) / width, 2) * POINTS_PER_PEAK)
    return np.linspace(*bounds, cells + 1)


@dataclass(frozen=True, eq=False)
class ManyPeaks(Separable):
    """For a signal with many peaks, all of which show in `heights`, the deviances on `grid`.

    `slope` has the sign of the log density's derivative, and `blank` is the deviance of no signal.
    """

    slope: Callable[[Array], Array]
    blank: float
    grid: Array
    heights: Array

    @property
    def gain(self) -> float:
        """The deviance that the best signal removes."""
        return max(self.blank - float(self.heights.min()), 0)

    def including(self, places: Array, heights: Array) -> Self:
        grid, first = np.unique(np.append(self.grid, places), return_index=True)
        return replace(self, grid=grid, heights=np.append(self.heights, heights)[first])

    def peaks(self, depth: float) -> Array:
        """Best first, every local optimum whose deviance is within `depth` of the best."""
        found = np.concatenate([local_maxima(self.slope, run) for run in self._runs(depth)])
        heights = self.given(found).deviance
        return np.asarray(found[np.argsort(heights)][np.sort(heights) <= heights.min() + depth])

    def scan(self, depth: float) -> tuple[Array, Array]:
        peaks = self.peaks(depth)
        whole = self.including(peaks, self.given(peaks).deviance)
        return whole.grid, whole.heights

    def starts(self) -> Array:
        """Places that lead quadrature to all the mass: on tall peaks, and near the rest."""
        spaced = (run[::POINTS_PER_PEAK] for run in self._runs(NEGLIGIBLE))
        return np.concatenate([self.peaks(min(NEGLIGIBLE, self.gain / 2)), *spaced])

    def _runs(self, depth: float) -> Iterator[Array]:
        """The runs of the grid in which the deviance may come within `depth` of the best."""
        gain = self.blank - self.heights
        places = _with_neighbours(gain >= min(SURELY_SEEN * (gain.max() - depth), gain.max()))
        for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
            yield self.grid[run]


def _with_neighbours(chosen: NDArray[np.bool_]) -> Indices:
    return np.flatnonzero(np.convolve(chosen, np.ones(3), mode="same"))
