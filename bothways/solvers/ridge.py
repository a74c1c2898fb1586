"""The optimum of a block that is Gaussian given an outer parameter t: a search along t alone."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.results.truth import Bounds
from bothways.solvers.conditional import Given
from bothways.solvers.long import Indices
from bothways.solvers.profiles import Refitting
from bothways.solvers.scalar import crossing, least, summits

# In errors from an optimum: close together near it, and as far out as rounding lets one go.
OFFSETS = np.sinh(np.arange(-30.5, 30.6, 0.25))
ACROSS_A_REGION = 17
THREE_SD = 9.0  # as a deviance
MOST_NODES = 2000  # of a profile's search: the lowest of a long grid
POINTS_PER_PEAK = 10
SURELY_SEEN = 0.9  # of a peak's height; at that many points, a grid sees at least 97% of it
NEGLIGIBLE = 120  # a deviance past which the posterior has no mass to speak of


@dataclass(frozen=True, eq=False)
class Survey(ABC):
    """The deviance along t, with the block at its best."""

    given: Given
    bounds: Bounds

    @abstractmethod
    def landscape(self, depth: float) -> tuple[Array, Array]:
        """A grid across `bounds`, with each optimum within `depth` of the best; its deviances."""

    def regions(self, depth: float) -> Array:
        """Rows of (low, high): each piece where the deviance is within `depth` of its least."""
        return self.pieces(*self.landscape(depth), depth)

    def pieces(self, grid: Array, heights: Array, depth: float) -> Array:
        """`regions`, from a landscape that is at hand."""
        height = heights.min() + depth

        def end(inside: int, side: int) -> float:
            if not 0 <= inside + side < len(grid):
                return self.bounds[side > 0]
            start, wall = grid[inside], grid[inside + side]
            return crossing(self._deviance, height, start, abs(wall - start), wall)

        runs = np.flatnonzero(np.diff(heights <= height, prepend=False, append=False))
        return np.array(
            [[end(first, -1), end(after - 1, 1)] for first, after in runs.reshape(-1, 2)]
        )

    def _deviance(self, t: float) -> float:
        return float(self.given(np.array([t])).deviance[0])


@dataclass(frozen=True, eq=False)
class Around(Survey):
    """For a few `optima`, all known, each with an error of about its `steps`."""

    optima: Array
    steps: Array | float

    def landscape(self, depth: float) -> tuple[Array, Array]:
        return self._landscape

    @cached_property
    def _landscape(self) -> tuple[Array, Array]:
        grid = np.unique(np.clip(self.optima + self.steps * OFFSETS[:, None], *self.bounds))
        return grid, self.given(grid).deviance


@dataclass(frozen=True, eq=False)
class Search(Survey):
    """For a signal with many peaks, all of which show in `heights`, the deviances on `grid`.

    `slope` has the sign of the log density's derivative, and `blank` is the deviance of no signal.
    """

    slope: Callable[[Array], Array]
    blank: float
    grid: Array
    heights: Array

    @classmethod
    def over(
        cls,
        given: Given,
        bounds: Bounds,
        slope: Callable[[Array], Array],
        blank: float,
        width: float,
    ) -> "Search":
        """A peak is about `width` wide."""
        cells = math.ceil(max((bounds[1] - bounds[0]) / width, 2) * POINTS_PER_PEAK)
        grid = np.linspace(*bounds, cells + 1)
        return cls(given, bounds, slope, blank, grid, given(grid).deviance)

    @property
    def gain(self) -> float:
        """The deviance that the best signal removes."""
        return max(self.blank - float(self.heights.min()), 0)

    def including(self, places: Array, heights: Array) -> "Search":
        grid, first = np.unique(np.append(self.grid, places), return_index=True)
        return replace(self, grid=grid, heights=np.append(self.heights, heights)[first])

    def peaks(self, depth: float) -> Array:
        """Best first, every local optimum whose deviance is within `depth` of the best."""
        found = np.concatenate([summits(self.slope, run) for run in self._stretches(depth)])
        heights = self.given(found).deviance
        return np.asarray(found[np.argsort(heights)][np.sort(heights) <= heights.min() + depth])

    def landscape(self, depth: float) -> tuple[Array, Array]:
        peaks = self.peaks(depth)
        whole = self.including(peaks, self.given(peaks).deviance)
        return whole.grid, whole.heights

    def starts(self) -> Array:
        """Places that lead quadrature to all the mass: on tall peaks, and near the rest."""
        spaced = (run[::POINTS_PER_PEAK] for run in self._stretches(NEGLIGIBLE))
        return np.concatenate([self.peaks(min(NEGLIGIBLE, self.gain / 2)), *spaced])

    def _stretches(self, depth: float) -> Iterator[Array]:
        """The runs of the grid in which the deviance may come within `depth` of the best."""
        gain = self.blank - self.heights
        places = _with_neighbours(gain >= min(SURELY_SEEN * (gain.max() - depth), gain.max()))
        for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
            yield self.grid[run]


@dataclass(frozen=True, eq=False)
class Ridge(Refitting):
    """The profiler. `place` is the outer parameter's among them all."""

    survey: Survey
    place: int

    def intervals(self, level: float) -> Array:
        return self.span(normal_quantile(level) ** 2)

    def span(self, depth: float) -> Array:
        """Each parameter's (low, high) over all points with a deviance below `depth`."""
        grid, heights = self.survey.landscape(depth)
        regions, ceiling = self.survey.pieces(grid, heights, depth), heights.min() + depth
        if np.isinf(regions).any():  # and the block goes with t
            return np.tile([-np.inf, np.inf], (len(self.value), 1))
        across = np.linspace(regions[:, 0], regions[:, 1], ACROSS_A_REGION)
        nodes = np.union1d(grid[heights <= ceiling], across)
        block = [self._extremes(i, nodes, ceiling) for i in range(len(self.value) - 1)]
        return np.insert(block, self.place, [regions[0, 0], regions[-1, 1]], axis=0)

    def held(self, elements: list[int], values: Array) -> Array:
        inner = [i for i, element in enumerate(elements) if element != self.place]
        keep = np.array([elements[i] - (elements[i] > self.place) for i in inner], dtype=np.intp)
        nodes, floor = self._nodes

        def deviance(t: Array) -> Array:
            block = self.survey.given(t.ravel())
            part, size = block[keep], (*t.shape, len(keep))
            root = np.linalg.qr(part.factor.mT, mode="r").mT.reshape(*size, len(keep))
            away = values[:, inner] - part.mean.reshape(size)
            pulls = np.vecdot(np.linalg.inv(root), away[..., None, :])
            return np.asarray(block.deviance.reshape(t.shape) + np.vecdot(pulls, pulls) - floor)

        if self.place not in elements:
            return least(deviance, nodes)
        t = values[:, elements.index(self.place)]
        inside = np.clip(t, *self.survey.bounds)
        return np.where(t == inside, deviance(inside[None])[0], np.inf)

    @cached_property
    def _nodes(self) -> tuple[Array, float]:
        """Where to look for the best t when the block is held, and the least deviance."""
        grid, heights = self.survey.landscape(THREE_SD)
        cut = np.sort(heights)[:MOST_NODES][-1]
        return grid[_with_neighbours(heights <= cut)], float(heights.min())

    def _extremes(self, i: int, nodes: Array, ceiling: float) -> Array:
        """Of mean ± sd·√room, where the room is how far the deviance is below `ceiling`."""
        keep, sides = np.array([i]), np.array([-1, 1])
        centre = self.value[i + (i >= self.place)]
        unit = np.sqrt(self.survey.given(self.value[[self.place]])[keep].variance[0, 0])

        def shortfall(t: Array) -> Array:
            block = self.survey.given(t.ravel())
            part, room = block[keep], (ceiling - block.deviance).reshape(t.shape)
            reach = np.sqrt(part.variance.reshape(t.shape) * np.maximum(room, 0))
            furthest = sides * (part.mean.reshape(t.shape) - centre) + reach
            # A region's own ends have no room, give or take rounding.
            return np.where(room > -1e-9, -furthest / unit, np.inf)

        return np.asarray(centre - sides * unit * least(shortfall, nodes))


def _with_neighbours(chosen: NDArray[np.bool_]) -> Indices:
    return np.flatnonzero(np.convolve(chosen, np.ones(3), mode="same"))
