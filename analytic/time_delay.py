"""When a pulse of known shape arrived, and how strong it was."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Array, Fact, Kind, PointEstimate
from bothways.results.levels import normal_quantile
from bothways.results.rounding import plain
from bothways.solvers.distributions import log_normal
from bothways.solvers.long_records import merged
from bothways.solvers.scalar import in_chunks
from bothways.solvers.separable import Fits, ManyPeaks, grid_for_peaks
from bothways.solvers.waveform import Waveform, WaveformSolution
from bothways.validate.arrays import vector
from bothways.validate.signals import pulse_input

# In widths. A pulse is 2e-18 of its height at REACH, and is taken to miss the readings at UNSEEN.
REACH, UNSEEN = 9.0, 5.0
# Deep in a gap a pulse is scaled up to this at the nearest reading, so that no sum underflows.
FAINTEST = 1e-50
FEWEST_FLOATS = 2000  # within one sd of the delay, for its posterior to be integrated
IN_A_GAP = (
    "The fit is best with the pulse in a gap of t, where the readings see only its far tail and "
    "the amplitude can be as large as it likes. Read the posterior."
)


def time_delay(
    t: ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike,
    width: float,
    *,
    amplitude_sd: float | None = None,
) -> "TimeDelay":
    """yᵢ ~ N(amplitude·gᵢ, σᵢ²), with the pulse gᵢ = exp(−(tᵢ − delay)² / 2·width²).

    The delay is uniform over the record. The amplitude is N(0, amplitude_sd²), by default with
    1,000 times the median σ. Write E = Σg²/σ², b = Σg·y/σ² and λ = 1/amplitude_sd² at each delay.

    MLE        the delay at which the matched filter b/√E is furthest from 0; the amplitude b/E
    MAP        the same with E + λ for E
    posterior  p(delay) ∝ exp(b²/2(E + λ)) / √(E + λ), by quadrature over every peak

    Returns a Solution for `delay` and `amplitude`. It also has `matched_filter`, `delay_regions`,
    `bandwidth`, `cramer_rao` and `mle_of`.

    >>> t = np.linspace(0, 20, 81)
    >>> print(bw.analytic.time_delay(t, np.exp(-((t - 7) ** 2) / 2), sigma=0.3, width=1).mle)
    """
    t, y, sigma, width, amplitude_sd = pulse_input(t, y, sigma, width, amplitude_sd)
    low, high = record = float(t.min()), float(t.max())
    pulses = _Pulses(t, y, sigma, record, width)
    shrunk = replace(pulses, precision=amplitude_sd**-2)
    height = pulses.height + log_normal(0, 0, amplitude_sd) - math.log(high - low)
    mode = shrunk.optimum("map", shrunk.search, height)
    if mode.sd[0] < FEWEST_FLOATS * np.spacing(abs(mode.value[0])):
        raise InputError(
            f"the data fix the delay to {mode.sd[0]:.1g}, which floating point cannot resolve at "
            f"{mode.value[0]:.3g}: subtract an offset from t"
        )
    posterior = shrunk.posterior()
    return TimeDelay(
        mle=pulses.optimum("mle", pulses.search, pulses.height),
        map=mode,
        posterior=posterior,
        n=len(t),
        prior=f"uniform on delay from {plain(low, 12)} to {plain(high, 12)}, Gaussian on "
        f"amplitude (mean 0; sd {amplitude_sd:g})",
        method="quadrature over delay",
        log_likelihood=pulses.log_density,
        log_evidence=height + posterior.log_evidence,
        support={"delay": record},
        signal=pulses,
        search=pulses.search,
        amplitude_sd=amplitude_sd,
    )


@dataclass(frozen=True, eq=False)
class _Pulses(Waveform):
    """`precision` is the prior's λ, whose λ·amplitude² is counted in χ²."""

    names: ClassVar[list[str]] = ["delay", "amplitude"]

    width: float
    precision: float = 0.0

    @property
    def grid(self) -> Array:
        """In the middle of a gap the pulse touches both sides, which makes a narrow peak."""
        times = np.sort(self.t)
        gaps = np.diff(times) / self.width
        middles = (times[:-1] + np.diff(times) / 2)[gaps > UNSEEN / 2]
        near = middles + np.outer(np.linspace(-3, 3, 19), self.width / gaps[gaps > UNSEEN / 2])
        return np.union1d(grid_for_peaks(self.bounds, 2 * self.width), near)

    def shapes(self, places: Array) -> Array:
        squares = ((self.t - places[:, None, None]) / self.width) ** 2
        return _pulse(squares, squares.min(axis=2, keepdims=True)) / self.sigma

    def given(self, places: Array) -> Fits:
        return Fits.of_one(*self._fits(places)[:3])

    def slope(self, places: Array) -> Array:
        return np.asarray(self._fits(places)[3])

    def information(self, point: Array, observed: bool) -> Array:
        (delay, amplitude), ((pulse,),) = point, self.shapes(point[:1])
        x = (self.t - delay) / self.width
        moved, bent = pulse * x / self.width, pulse * (x * x - 1) / self.width**2
        jacobian = np.array([amplitude * moved, pulse])
        residuals = (self.y / self.sigma - amplitude * pulse) * observed
        second = np.array([[amplitude * bent, moved], [moved, 0 * x]]) @ residuals
        return np.asarray(jacobian @ jacobian.T - second + np.diag([0, self.precision]))

    def optimum(self, kind: Kind, search: ManyPeaks, height: float) -> PointEstimate:
        if self.precision or not self.y.any():
            return super().optimum(kind, search, height)
        if self.is_unseen(search.peaks(0)[0]):
            return PointEstimate.missing(kind, self.names, "not_converged", IN_A_GAP)

        def ends(level: float) -> Array:
            """An amplitude that only `FAINTEST` keeps finite has no limit."""
            found = search.intervals(level)
            found[1, np.abs(found[1]) * FAINTEST > 1e-6 * self.sigma.min()] *= np.inf
            return found

        return replace(super().optimum(kind, search, height), ends=ends)

    def best_fits(self, rows: Array) -> Array:
        found = super().best_fits(rows)
        return np.where(self.is_unseen(found[:, :1])[:, None], np.nan, found)

    def is_unseen(self, delay: Array) -> Array:
        return np.asarray(np.abs(self.t - delay).min(axis=-1) > UNSEEN * self.width)

    @cached_property
    def _record(self) -> tuple[Array, Array, Array, Array, Array]:
        """Sorted times from the first, 1/σ, y/σ, and the χ² of no signal before and from each."""
        rows = np.array([self.t - self.bounds[0], 1 / self.sigma, self.y / self.sigma])
        t, weights, y, rest = merged(rows[:, np.argsort(self.t)], self.width)
        before, after = np.cumsum(np.append(0, y**2)), np.cumsum(np.append(y**2, rest)[::-1])
        return t, weights, y, before, after[::-1]

    @cached_property
    def _most_touched(self) -> int:
        t = self._record[0]
        return int(np.max(np.searchsorted(t, t + 2 * REACH * self.width) - np.arange(len(t))))

    def _fits(self, delays: Array) -> Array:
        return in_chunks(self._fit, delays - self.bounds[0], self._most_touched).T

    def _fit(self, delays: Array) -> Array:
        """Columns: χ², the amplitude, its sd, and the slope. Only nearby readings are visited."""
        t, weights, y, before, after = self._record
        right = np.searchsorted(t, delays)
        sides = (t.take([right - 1, right], mode="clip") - delays) / self.width
        nearest = np.where(-sides[0] < sides[1], *sides)
        reach = self.width * np.hypot(nearest, REACH)
        first, last = np.searchsorted(t, [delays - reach, delays + reach])
        starts = np.cumsum(last - first) - (last - first)
        own = np.repeat(np.arange(len(delays)), last - first)
        near = np.arange(len(own)) + (first - starts)[own]

        def total(terms: Array) -> Array:
            return np.add.reduceat(terms, starts)

        x = (t[near] - delays[own]) / self.width
        pulse = _pulse(x * x, nearest[own] ** 2) * weights[near]
        energy = total(pulse * pulse) + self.precision
        amplitude = total(pulse * y[near]) / energy
        residuals, pull = y[near] - amplitude[own] * pulse, self.precision * amplitude
        chi2 = before[first] + after[last] + total(residuals**2) + pull * amplitude
        # Measured from the nearest reading, whose residual in a gap is all rounding.
        slope = total(residuals * pulse * (x - nearest[own])) + pull * nearest
        return np.array([chi2, amplitude, energy**-0.5, amplitude * slope / self.width]).T


def _pulse(squares: Array, nearest: Array) -> Array:
    return np.exp((np.maximum(nearest + 2 * math.log(FAINTEST), 0) - squares) / 2)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TimeDelay(WaveformSolution):
    signal: _Pulses
    amplitude_sd: float

    @property
    def bandwidth(self) -> float:
        """The pulse's rms angular frequency β. The delay's bound is about 1/(β·signal-to-noise)."""
        return 1 / (math.sqrt(2) * self.signal.width)

    def matched_filter(self, delays: ArrayLike | None = None) -> tuple[Array, Array]:
        """Delays, and the best amplitude at each over its error. Noise alone gives N(0, 1)."""
        places = self.search.grid if delays is None else vector("delays", delays)
        at = self.signal.given(places)
        return places, at.mean[:, 0] / at.shared[:, 0, 0]

    def delay_regions(self, level: float = DEFAULT_LEVEL) -> Array:
        """The profile interval as rows of (low, high), one for each peak that it takes in."""
        return self.search.regions(normal_quantile(level) ** 2)

    def own_facts(self, level: float) -> list[Fact]:
        if np.isnan(self.mle.value[0]):
            return []
        (peak,) = self.matched_filter(self.mle.value[:1])[1]
        return [Fact("Matched filter", f"its peak is {abs(peak):.3g} times the noise.")]

    def _attains(self, values: Array, sd: Array, estimator: str) -> bool:
        """The delay's error must be well within a width, and the prior's pull below 1% of an sd."""
        pull = (abs(values[1]) + sd[1]) * sd[1] / self.amplitude_sd**2
        return bool(sd[0] < self.signal.width / 5 and (estimator == "mle" or pull < 0.01))
