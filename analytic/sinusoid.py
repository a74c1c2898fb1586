"""The frequency and amplitudes of a sinusoid in noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import DEFAULT_LEVEL, Array, Block, Heading, Table
from bothways.results.levels import normal_quantile
from bothways.results.rounding import plain, to_error
from bothways.solvers.long_records import TERMS, FourierSums, NarrowBands
from bothways.solvers.scalar import in_chunks
from bothways.solvers.separable import THREE_SD, Fits, grid_for_peaks
from bothways.solvers.waveform import Waveform, WaveformSolution
from bothways.validate.arrays import vector
from bothways.validate.readings import sinusoid_input

LONG = 200  # readings, from which Fourier sums are quicker than a fit at each frequency
# The rounding of those sums, and the share of a deviance that it may come to.
ROUNDING, TOLERANCE = 1e-14, 1e-9


def sinusoid(t: ArrayLike, y: ArrayLike, sigma: ArrayLike, band: ArrayLike) -> "Sinusoid":
    """yᵢ ~ N(cosine·cos φᵢ + sine·sin φᵢ, σᵢ²), where φᵢ = 2π·frequency·(tᵢ − mid-range of t).

    The prior is uniform on `band` for the frequency f, and flat on the amplitudes. At each f they
    are a linear fit, with covariance C(f) and misfit χ²(f).

    MLE, MAP   the f of least χ²(f) in the whole band
    posterior  p(f) ∝ √det C(f)·exp(−χ²(f)/2), by quadrature; the amplitudes are Gaussian given f

    Returns a Solution for `frequency`, `cosine` and `sine`. It also has `periodogram`,
    `frequency_regions`, `cramer_rao` and `mle_of`.

    >>> t = np.linspace(0, 10, 40)
    >>> print(bw.analytic.sinusoid(t, np.cos(4 * t), sigma=0.3, band=(0.2, 1.2)).mle)
    """
    t, y, sigma, (low, high) = sinusoid_input(t, y, sigma, band)
    epoch = float(t.min() + t.max()) / 2
    waves = (_LongWaves if len(t) > LONG else _Waves)(t - epoch, y, sigma, (low, high))
    posterior = waves.posterior()
    search = waves.resolved_by(posterior)
    mle = waves.optimum("mle", search, waves.height)
    return Sinusoid(
        mle=mle,
        map=replace(mle, kind="map", log_density=mle.log_density - math.log(high - low)),
        posterior=posterior,
        n=len(t),
        prior=f"uniform on frequency from {low:g} to {high:g}, flat on the amplitudes",
        method="quadrature over frequency",
        log_likelihood=waves.log_density,
        support={"frequency": waves.bounds},
        epoch=epoch,
        signal=waves,
        search=search,
    )


@dataclass(frozen=True, eq=False)
class _Waves(Waveform):
    """`t` is measured from its mid-range."""

    names: ClassVar[list[str]] = ["frequency", "cosine", "sine"]

    @property
    def grid(self) -> Array:
        return grid_for_peaks(self.bounds, 1 / np.ptp(self.t))

    def shapes(self, places: Array) -> Array:
        phase = 2 * np.pi * places[:, None] * self.t
        return np.stack([np.cos(phase) / self.sigma, np.sin(phase) / self.sigma], axis=1)

    def given(self, places: Array) -> Fits:
        fits = self._fits(places)
        return Fits(fits[:, 2:4], fits[:, 4:].reshape(-1, 2, 2), deviance=fits[:, 0])

    def slope(self, places: Array) -> Array:
        return self._fits(places)[:, 1]

    def information(self, point: Array, observed: bool) -> Array:
        (cos, sin), turn = self.shapes(point[:1])[0], 2 * np.pi * self.t
        wave = point[1] * cos + point[2] * sin
        jacobian = np.array([turn * (point[2] * cos - point[1] * sin), cos, sin])
        information = jacobian @ jacobian.T
        if observed:
            bends = np.array([turn * wave, sin, -cos]) @ (turn * (self.y / self.sigma - wave))
            information[0] += bends
            information[1:, 0] += bends[1:]
        return np.asarray(information)

    def _fits(self, frequencies: Array) -> Array:
        def of(some: Array) -> Array:
            waves = np.exp(2j * np.pi * some[:, None] * self.t) / self.sigma
            return _fit(waves, self.t * waves, self.y / self.sigma)

        return in_chunks(of, frequencies, 2 * len(self.t))


@dataclass(frozen=True, eq=False)
class _LongWaves(_Waves):
    """The normal equations need only Σy·exp(jφ)/σ² and Σexp(2jφ)/σ², which FFTs give.

    They lose digits on a tall peak, so there the residuals themselves are found.
    """

    def _fits(self, frequencies: Array) -> Array:
        fits, within = np.empty((len(frequencies), 8)), np.clip(frequencies, *self.bounds)
        if not (inside := frequencies == within).all():
            fits[~inside] = super()._fits(frequencies[~inside])
        fits[inside] = in_chunks(self._in_band, within[inside], 4 * TERMS)
        return fits

    def _in_band(self, frequencies: Array) -> Array:
        fits, error = self._by_sums(frequencies)
        rough = ~(error < TOLERANCE * np.maximum(fits[:, 0] - self._least, 1))
        fits[rough] = _fit(*self._near(frequencies[rough]))
        return fits

    @np.errstate(divide="ignore", invalid="ignore")
    def _by_sums(self, frequencies: Array) -> tuple[Array, Array]:
        """The columns of `_fit`, and the error of χ²."""
        first, second, weight, blank = self._sums
        (single, single_timed), (double, double_timed) = first(frequencies), second(frequencies)
        cos_norm = (weight + double.real) / 2
        overlap = double.imag / 2 / cos_norm
        rest_norm = weight - cos_norm - overlap * double.imag / 2
        sine = (single.imag - overlap * single.real) / rest_norm
        phasor = single.real / cos_norm - overlap * sine - 1j * sine
        gain = (phasor * single).real
        slope = np.pi * (phasor**2 * double_timed - 2 * phasor * single_timed).imag
        error = ROUNDING * (1 + abs(gain)) * weight / np.minimum(cos_norm, rest_norm).clip(0)
        return _columns(blank - gain, slope, phasor.real, sine, cos_norm, overlap, rest_norm), error

    @cached_property
    def _sums(self) -> tuple[FourierSums, FourierSums, float, float]:
        weights = np.array([np.ones(len(self.t)), self.t]) / self.sigma**2
        first = FourierSums(self.t, self.y * weights, self.bounds)
        second = FourierSums(2 * self.t, weights, self.bounds)
        return first, second, weights[0].sum(), float(np.sum((self.y / self.sigma) ** 2))

    @cached_property
    def _least(self) -> float:
        """At least the least χ²."""

        def ceiling(some: Array) -> Array:
            fits, error = self._by_sums(some)
            return fits[:, 0] + error

        return float(np.fmin.reduce(in_chunks(ceiling, self.grid, 4 * TERMS), initial=np.inf))

    @cached_property
    def _near(self) -> NarrowBands:
        return NarrowBands(self.t, 1 / self.sigma, self.y / self.sigma)


def _fit(waves: Any, timed: Any, y: Array) -> Array:
    """Least squares on each row of `waves`, exp(jφ)/σ. `timed` is t times that."""
    cos, sin = waves.real, waves.imag
    cos_norm = np.vecdot(cos, cos)
    overlap = np.vecdot(cos, sin) / cos_norm
    rest = sin - overlap[:, None] * cos
    rest_norm = np.vecdot(rest, rest)
    sine = np.vecdot(rest, y) / rest_norm
    cosine = np.vecdot(cos, y) / cos_norm - overlap * sine
    residuals = y - cosine[:, None] * cos - sine[:, None] * sin
    slope = sine * np.vecdot(residuals, timed.real) - cosine * np.vecdot(residuals, timed.imag)
    chi2 = np.vecdot(residuals, residuals)
    return _columns(chi2, 2 * np.pi * slope, cosine, sine, cos_norm, overlap, rest_norm)


def _columns(*parts: Array) -> Array:
    """χ², its slope, the amplitudes, and their covariance's factor row by row."""
    *fit, cos_norm, overlap, rest_norm = parts
    sine_sd = rest_norm**-0.5
    return np.array([*fit, cos_norm**-0.5, -overlap * sine_sd, np.zeros(len(sine_sd)), sine_sd]).T


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sinusoid(WaveformSolution):
    """The phase is measured from `epoch`, the mid-range of t."""

    epoch: float

    def periodogram(self, frequencies: ArrayLike | None = None) -> tuple[Array, Array]:
        """Frequencies, and the Lomb–Scargle power at each: half the χ² that a sinusoid removes."""
        grid, chi2 = self.search.grid, self.search.heights
        if frequencies is not None:
            grid = vector("frequencies", frequencies)
            with np.errstate(divide="ignore", invalid="ignore"):
                chi2 = self.signal.given(grid).deviance
        return grid, (self.search.blank - chi2) / 2

    def frequency_regions(self, level: float = DEFAULT_LEVEL) -> Array:
        """The profile interval as rows of (low, high), one for each peak that it takes in."""
        return self.search.regions(normal_quantile(level) ** 2)

    def extras(self) -> list[Block]:
        if not (bounds := super().extras()):
            return []
        peaks, powers = self.periodogram(self.search.peaks(max(THREE_SD, self.search.gain / 2))[:5])
        error = self.cramer_rao()[0]
        tallest = [(to_error(f, error), plain(p, 4)) for f, p in zip(peaks, powers, strict=True)]
        return [
            Heading("The periodogram's tallest peaks"),
            Table(("frequency", "power"), tallest),
            *bounds,
            f"The phase is measured from t = {plain(self.epoch, 15)}.",
        ]
