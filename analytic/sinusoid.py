"""The frequency and amplitudes of a sinusoid in noise."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import (
    DEFAULT_LEVEL,
    Array,
    Block,
    Heading,
    PointEstimate,
    Solution,
    Table,
    Theory,
)
from bothways.results.levels import normal_quantile
from bothways.results.rounding import plain, to_error
from bothways.results.truth import Bounds, truth_vector
from bothways.solvers.distributions import log_normal
from bothways.solvers.mixture import along
from bothways.solvers.profiles import curvature_cov
from bothways.solvers.scalar import in_chunks
from bothways.solvers.separable import THREE_SD, Fits, ManyPeaks, grid_for_peaks
from bothways.solvers.theory import theory_from
from bothways.validate.arrays import vector
from bothways.validate.readings import sinusoid_input

NAMES = ["frequency", "cosine", "sine"]
# The Σ(signal/σ)² above which a noise peak all but never wins, and large-sample theory holds.
STRONG_SIGNAL = 200
NO_SIGNAL = "y is zero throughout, which every frequency fits with no amplitude."
CONTESTED = (
    "Other peaks ({}) fit within Δχ² = {:g} of the best. The sd describes the best alone, so it is "
    "too small; an interval spans every peak that it reaches."
)


def sinusoid(t: ArrayLike, y: ArrayLike, sigma: ArrayLike, band: ArrayLike) -> "Sinusoid":
    """yᵢ ~ N(cosine·cos φᵢ + sine·sin φᵢ, σᵢ²), where φᵢ = 2π·frequency·(tᵢ − mid-range of t).

    The prior is uniform on `band` for the frequency f, and flat on the amplitudes. At each f they
    are a linear fit, with covariance C(f) and misfit χ²(f).

    MLE, MAP   the f of least χ²(f) in the whole band
    posterior  p(f) ∝ √det C(f)·exp(−χ²(f)/2), by quadrature; the amplitudes are Gaussian given f

    Returns a Solution for `frequency`, `cosine` and `sine`. It also has `periodogram`,
    `frequency_regions` and `cramer_rao`.

    >>> t = np.linspace(0, 10, 40)
    >>> print(bw.analytic.sinusoid(t, np.cos(4 * t), sigma=0.3, band=(0.2, 1.2)).mle)
    """
    t, y, sigma, (low, high) = sinusoid_input(t, y, sigma, band)
    epoch = float(t.min() + t.max()) / 2
    waves = _Waves(t - epoch, y, sigma, (low, high))
    blank, grid = float(np.sum((y / sigma) ** 2)), grid_for_peaks(waves.band, 1 / np.ptp(waves.t))
    chi2 = waves.given(grid).deviance
    search = ManyPeaks(waves.given, waves.band, 0, waves.slope, blank, grid, chi2)
    formulae = waves.log_marginal, waves.given, NAMES, waves.log_likelihood
    posterior = along("frequency", waves.band, search.starts(), *formulae)
    # Quadrature has resolved the tall peaks, which the grid has only found.
    resolved = posterior.mixture.outer.nodes.points[::4, 0]
    search = search.including(resolved, waves.given(resolved).deviance)
    mle = waves.mle(search)
    return Sinusoid(
        mle=mle,
        map=replace(mle, kind="map", log_density=mle.log_density - math.log(high - low)),
        posterior=posterior,
        n=len(t),
        prior=f"uniform on frequency from {low:g} to {high:g}, flat on the amplitudes",
        method="quadrature over frequency",
        log_likelihood=waves.log_likelihood,
        support={"frequency": waves.band},
        epoch=epoch,
        waves=waves,
        search=search,
    )


@dataclass(frozen=True, eq=False)
class _Waves:
    """`t` is measured from its mid-range."""

    t: Array
    y: Array
    sigma: Array
    band: Bounds

    def basis(self, frequencies: Array) -> tuple[Array, Array]:
        phase = 2 * np.pi * frequencies[:, None] * self.t
        return np.cos(phase) / self.sigma, np.sin(phase) / self.sigma

    def log_likelihood(self, points: Array) -> Array:
        def of(part: Array) -> Array:
            cos, sin = self.basis(part[:, 0])
            residuals = self.y / self.sigma - part[:, 1:2] * cos - part[:, 2:] * sin
            inside = (self.band[0] <= part[:, 0]) & (part[:, 0] <= self.band[1])
            return np.where(inside, -np.vecdot(residuals, residuals) / 2, -np.inf)

        return in_chunks(of, np.asarray(points, dtype=float), len(self.t))

    def given(self, frequencies: Array) -> Fits:
        """The amplitudes at each frequency, with χ² for the deviance."""
        fits = in_chunks(self._fit, frequencies, len(self.t))
        return Fits(fits[:, 2:4], fits[:, 4:].reshape(-1, 2, 2), deviance=fits[:, 0])

    def slope(self, frequencies: Array) -> Array:
        """The derivative of −χ²/2."""
        return in_chunks(self._fit, frequencies, len(self.t))[:, 1]

    def log_marginal(self, frequencies: Array) -> Array:
        at = self.given(frequencies)
        return np.log(at.shared[:, 0, 0] * at.shared[:, 1, 1]) - at.deviance / 2

    def mle(self, search: ManyPeaks) -> PointEstimate:
        top = float(log_normal(self.y, self.y, self.sigma).sum())
        if not self.y.any():
            missing = PointEstimate.missing("mle", NAMES, "not_identifiable", NO_SIGNAL)
            return replace(missing, value=np.array([math.nan, 0, 0]), log_density=top)
        best, *others = search.peaks(THREE_SD)
        fit = self.given(np.array([best]))
        value = np.append(best, fit.mean)
        free = [best not in self.band, True, True]
        return search.optimum(
            "mle",
            NAMES,
            value,
            top - fit.deviance[0] / 2,
            cov=curvature_cov(self.information(value, observed=True), free),
            notes=[CONTESTED.format(len(others), THREE_SD)] if others else [],
        )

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

    def _fit(self, frequencies: Array) -> Array:
        """Columns: χ², its slope, the amplitudes, and their covariance's factor row by row."""
        (cos, sin), y = self.basis(frequencies), self.y / self.sigma
        cos_norm = np.vecdot(cos, cos)
        overlap = np.vecdot(cos, sin) / cos_norm
        rest = sin - overlap[:, None] * cos
        sine_sd = np.vecdot(rest, rest) ** -0.5
        sine = rest @ y * sine_sd**2
        cosine = cos @ y / cos_norm - overlap * sine
        residuals = y - cosine[:, None] * cos - sine[:, None] * sin
        turned = residuals * (2 * np.pi * self.t)
        slope = sine * np.vecdot(turned, cos) - cosine * np.vecdot(turned, sin)
        factor = cos_norm**-0.5, -overlap * sine_sd, np.zeros(len(sine)), sine_sd
        return np.array([np.vecdot(residuals, residuals), slope, cosine, sine, *factor]).T


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sinusoid(Solution):
    """The phase is measured from `epoch`, the mid-range of t."""

    epoch: float
    waves: _Waves
    search: ManyPeaks

    def periodogram(self, frequencies: ArrayLike | None = None) -> tuple[Array, Array]:
        """Frequencies, and the Lomb–Scargle power at each: half the χ² that a sinusoid removes."""
        grid, chi2 = self.search.grid, self.search.heights
        if frequencies is not None:
            grid = vector("frequencies", frequencies)
            with np.errstate(divide="ignore", invalid="ignore"):
                chi2 = self.waves.given(grid).deviance
        return grid, (self.search.blank - chi2) / 2

    def frequency_regions(self, level: float = DEFAULT_LEVEL) -> Array:
        """The profile interval as rows of (low, high), one for each peak that it takes in."""
        return self.search.regions(normal_quantile(level) ** 2)

    def cramer_rao(self, truth: Mapping[str, Any] | None = None) -> Array:
        """The least sd of an unbiased estimate of each parameter, at `truth` or at the MLE."""
        point = self.mle.value if truth is None else truth_vector(truth, NAMES, self.support)
        return self._least_sd(point)

    def extras(self) -> list[Block]:
        if "not_identifiable" in self.mle.raised:
            return []
        bound, actual = self.cramer_rao(), self.posterior.sd
        peaks, powers = self.periodogram(self.search.peaks(max(THREE_SD, self.search.gain / 2))[:5])
        tallest = [(to_error(f, bound[0]), plain(p, 4)) for f, p in zip(peaks, powers, strict=True)]
        errors = [(name, plain(bound[i], 3), plain(actual[i], 3)) for i, name in enumerate(NAMES)]
        return [
            Heading("The periodogram's tallest peaks"),
            Table(("frequency", "power"), tallest),
            Heading("Against the Cramér–Rao bound"),
            Table(("parameter", "least sd, at the MLE", "posterior sd"), errors),
            f"The phase is measured from t = {plain(self.epoch, 15)}.",
        ]

    def _least_sd(self, point: Array) -> Array:
        if not point[1:].any():
            return np.array([math.inf, math.nan, math.nan])
        information = self.waves.information(point, observed=False)
        return np.sqrt(np.diag(curvature_cov(information, [True] * 3)))

    def _at_truth(self, values: Array, estimator: str) -> Theory:
        """The bound, and for a strong signal well inside the band, moments that attain it."""
        sd, amplitudes = self._least_sd(values), values[1:]
        strength = amplitudes @ self.waves.information(values, False)[1:, 1:] @ amplitudes
        room = np.abs(values[0] - self.waves.band).min()
        known = 1 if strength > STRONG_SIGNAL and room > 5 * sd[0] else math.nan
        return theory_from(
            NAMES, values, bias=0 * known, variance=sd**2 * known, bound=sd**2, exact=False
        )
