"""Least squares for a sinusoid: linear at each frequency, with many peaks along it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from bothways.analytic._profiles import crossing, in_chunks, summits
from bothways.results import Array

# A peak is about 1/span wide. At this many points to that width, the grid sees at least 97% of it.
POINTS_PER_PEAK = 10
SURELY_SEEN = 0.9
# A Δχ² past which the posterior has no mass to speak of.
NEGLIGIBLE = 120


class Fits(NamedTuple):
    """At each frequency: the best amplitudes, their covariance's factor [[a, b], [0, d]], and χ².

    `slope` is the derivative of −χ²/2.
    """

    cosine: Array
    sine: Array
    a: Array
    b: Array
    d: Array
    chi2: Array
    slope: Array

    def amplitude(self, index: int) -> tuple[Array, Array]:
        """The value and sd of the cosine (0) or the sine (1)."""
        return (self.sine, self.d) if index else (self.cosine, np.hypot(self.a, self.b))


@dataclass(frozen=True)
class Waves:
    """`t` is measured from its mid-range."""

    t: Array
    y: Array
    sigma: Array

    @property
    def flat_chi2(self) -> float:
        """χ² with no sinusoid."""
        return float(np.sum((self.y / self.sigma) ** 2))

    def basis(self, frequencies: Array) -> tuple[Array, Array]:
        phase = 2 * np.pi * frequencies[:, None] * self.t
        return np.cos(phase) / self.sigma, np.sin(phase) / self.sigma

    def fits(self, frequencies: Array) -> Fits:
        def solve(frequencies: Array) -> Array:
            (cos, sin), y = self.basis(frequencies), self.y / self.sigma
            cos_norm = np.vecdot(cos, cos)
            overlap = np.vecdot(cos, sin) / cos_norm
            rest = sin - overlap[:, None] * cos
            d = np.vecdot(rest, rest) ** -0.5
            sine = rest @ y * d**2
            cosine = cos @ y / cos_norm - overlap * sine
            residuals = y - cosine[:, None] * cos - sine[:, None] * sin
            turned = residuals * (2 * np.pi * self.t)
            slope = sine * np.vecdot(turned, cos) - cosine * np.vecdot(turned, sin)
            chi2 = np.vecdot(residuals, residuals)
            return np.column_stack([cosine, sine, cos_norm**-0.5, -overlap * d, d, chi2, slope])

        return Fits(*in_chunks(solve, frequencies, len(self.t)).T)

    def chi2(self, frequency: float) -> float:
        return float(self.fits(np.array([frequency])).chi2[0])

    def information(self, point: Array, observed: bool) -> Array:
        """At (frequency, cosine, sine): the Fisher information, or the Hessian of χ²/2."""
        (cos, sin), turn = (row[0] for row in self.basis(point[:1])), 2 * np.pi * self.t
        wave = point[1] * cos + point[2] * sin
        jacobian = np.array([turn * (point[2] * cos - point[1] * sin), cos, sin])
        information = jacobian @ jacobian.T
        if observed:
            bends = np.array([turn * wave, sin, -cos]) @ (turn * (self.y / self.sigma - wave))
            information[0] += bends
            information[1:, 0] += bends[1:]
        return np.asarray(information)


@dataclass(frozen=True)
class Search:
    """χ² on a `grid` of frequencies that shows every peak, and spans the band."""

    waves: Waves
    grid: Array
    chi2: Array

    @classmethod
    def over(cls, waves: Waves, band: Array) -> "Search":
        cells = math.ceil(max(np.ptp(band) * np.ptp(waves.t), 2) * POINTS_PER_PEAK)
        grid = np.linspace(band[0], band[1], cells + 1)
        return cls(waves, grid, waves.fits(grid).chi2)

    def including(self, frequencies: Array, chi2: Array) -> "Search":
        grid, first = np.unique(np.append(self.grid, frequencies), return_index=True)
        return Search(self.waves, grid, np.append(self.chi2, chi2)[first])

    def peaks(self, depth: float) -> Array:
        """Best first, every local optimum whose χ² is within `depth` of the best."""
        stretches = self._stretches(depth)
        found = np.concatenate([summits(lambda f: self.waves.fits(f).slope, s) for s in stretches])
        chi2 = self.waves.fits(found).chi2
        return np.asarray(found[np.argsort(chi2)][np.sort(chi2) <= chi2.min() + depth])

    def regions(self, depth: float) -> Array:
        """Rows of (low, high): the separate pieces where χ² is within `depth` of the best."""
        peaks = self.peaks(depth)
        height = self.waves.chi2(peaks[0]) + depth
        walls = self.grid[self.chi2 > height]
        walls = np.concatenate([self.grid[:1], walls, self.grid[-1:]])
        pieces = []
        cells = np.clip(np.searchsorted(walls, peaks), 1, len(walls) - 1)
        for cell in np.unique(cells):
            own = peaks[cells == cell]
            pieces.append(
                [
                    crossing(self.waves.chi2, height, start, abs(wall - start), wall)
                    for start, wall in ((own.min(), walls[cell - 1]), (own.max(), walls[cell]))
                ]
            )
        return np.array(pieces)

    def intervals(self, depth: float) -> Array:
        """The span of each parameter over all points whose χ² is within `depth` of the best."""
        regions, height = self.regions(depth), self.waves.chi2(self.peaks(0)[0]) + depth

        def furthest(index: int, side: int, low: float, high: float) -> float:
            def reach(shares: Array) -> Array:
                fits = self.waves.fits(low + (high - low) * np.atleast_1d(shares))
                value, sd = fits.amplitude(index)
                return side * value + sd * np.sqrt(np.maximum(height - fits.chi2, 0))

            shares = np.linspace(0, 1, 33 + 2 * np.sum((low < self.grid) & (self.grid < high)))
            rough = reach(shares)
            near = np.clip(shares[rough.argmax()] + shares[1] * np.array([-1, 1]), 0, 1)
            fine = minimize_scalar(lambda s: -reach(s)[0], bounds=near, options={"xatol": 1e-8})
            return float(max(-fine.fun, rough.max()))

        amplitudes = [
            [side * max(furthest(index, side, *piece) for piece in regions) for side in (-1, 1)]
            for index in range(2)
        ]
        return np.array([[regions[0, 0], regions[-1, 1]], *amplitudes])

    def starts(self) -> Array:
        """Frequencies that lead quadrature to all the mass: on tall peaks, and near the rest."""
        gain = max(self.waves.flat_chi2 - self.chi2.min(), 0)
        spaced = (stretch[::POINTS_PER_PEAK] for stretch in self._stretches(NEGLIGIBLE))
        return np.concatenate([self.peaks(min(NEGLIGIBLE, gain / 2)), *spaced])

    def _stretches(self, depth: float) -> Iterator[Array]:
        """The runs of the grid in which χ² may come within `depth` of the best."""
        gain = self.waves.flat_chi2 - self.chi2
        tall = gain >= min(SURELY_SEEN * (gain.max() - depth), gain.max())
        places = np.flatnonzero(np.convolve(tall, np.ones(3), mode="same"))
        for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
            yield self.grid[run]
