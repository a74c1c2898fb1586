"""The frequency and amplitudes of a sinusoid in noise."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic._linear_marginals import Normal, NormalMixture
from bothways.analytic._moments import theory_from
from bothways.analytic._profiles import curvature_cov, in_chunks
from bothways.analytic._truth import truth_vector
from bothways.analytic._waves import Search, Waves
from bothways.quadrature import integrate
from bothways.results import (
    DEFAULT_LEVEL,
    Array,
    Block,
    Estimate,
    Heading,
    Marginal,
    Posterior,
    Solution,
    Table,
    Theory,
)
from bothways.results.levels import normal_quantile
from bothways.results.rounding import plain, to_error
from bothways.validate.arrays import vector
from bothways.validate.readings import sinusoid_input

NAMES = ["frequency", "cosine", "sine"]
# The Σ(signal/σ)² above which a noise peak all but never wins, and large-sample theory holds.
STRONG_SIGNAL = 200
RIVAL_DEPTH = 9
LEAST_WEIGHT = 1e-20
MOST_FINENESS = 2000


def sinusoid(t: ArrayLike, y: ArrayLike, sigma: ArrayLike, band: ArrayLike) -> "Sinusoid":
    """yᵢ ~ N(cosine·cos φᵢ + sine·sin φᵢ, σᵢ²), where φᵢ = 2π·frequency·(tᵢ − mid-range of t).

    The prior is uniform on `band` for the frequency f, and flat on the amplitudes. At each f they
    are a linear fit, with covariance C(f) and misfit χ²(f).

    MLE, MAP   the f of least χ²(f) in the whole band
    posterior  p(f) ∝ √det C(f)·exp(−χ²(f)/2), by quadrature; the amplitudes are Gaussian given f
    """
    times, values, errors, ends = sinusoid_input(t, y, sigma, band)
    epoch = float(times.min() + times.max()) / 2
    waves = Waves(times - epoch, values, errors)
    search = Search.over(waves, ends)

    def log_marginal(points: Array) -> Array:
        fits = waves.fits(points[:, 0])
        return np.log(fits.a * fits.d) - fits.chi2 / 2

    def log_likelihood(points: Array) -> Array:
        def of(part: Array) -> Array:
            cos, sin = waves.basis(part[:, 0])
            residuals = values / errors - part[:, 1:2] * cos - part[:, 2:] * sin
            inside = (ends[0] <= part[:, 0]) & (part[:, 0] <= ends[1])
            return np.where(inside, -np.vecdot(residuals, residuals) / 2, -np.inf)

        return in_chunks(of, np.asarray(points, dtype=float), len(times))

    def generate(n: int, rng: np.random.Generator) -> Array:
        frequency, (u, v) = table.draw(n, rng)[:, 0], rng.normal(size=(2, n))
        at = waves.fits(frequency)
        return np.column_stack([frequency, at.cosine + at.a * u + at.b * v, at.sine + at.d * v])

    @cache
    def marginal(i: int) -> Marginal:
        if i == 0:
            return table.tables[0]
        # The narrower the parts are beside their sum, the more of them make it smooth.
        narrowness = math.sqrt(cov[i, i]) / (weights @ fits.amplitude(i - 1)[1])
        places, shares = table.tables[0].rule(fineness=min(2 * float(narrowness), MOST_FINENESS))
        parts = waves.fits(places[shares > LEAST_WEIGHT]).amplitude(i - 1)
        return NormalMixture(shares[shares > LEAST_WEIGHT], Normal(*parts))

    table = integrate(log_marginal, NAMES[:1], [ends], starts=search.starts()[:, None])
    counts = table.weights > LEAST_WEIGHT
    nodes, weights = table.nodes[counts, 0], table.weights[counts]
    fits = waves.fits(nodes)
    centres = np.array([nodes, fits.cosine, fits.sine])
    cov = np.cov(centres, aweights=weights, ddof=0)
    shared = weights @ (fits.b * fits.d)
    cov[1:, 1:] += [[weights @ (fits.a**2 + fits.b**2), shared], [shared, weights @ fits.d**2]]
    search = search.including(nodes[::4], fits.chi2[::4])
    mle = _optimum(search, ends)
    return Sinusoid(
        mle=mle,
        map=replace(mle, kind="map"),
        posterior=Posterior(
            names=NAMES,
            value=np.average(centres, axis=1, weights=weights),
            cov=cov,
            marginal=marginal,
            generate=generate,
            log_density=log_likelihood,
        ),
        n=len(times),
        prior=f"uniform on frequency from {ends[0]:g} to {ends[1]:g}, flat on the amplitudes",
        method="quadrature over frequency",
        log_likelihood=log_likelihood,
        epoch=epoch,
        search=search,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sinusoid(Solution):
    """The phase is measured from `epoch`, the mid-range of t."""

    epoch: float
    search: Search

    def periodogram(self, frequencies: ArrayLike | None = None) -> tuple[Array, Array]:
        """Frequencies, and the Lomb–Scargle power at each: half the χ² that a sinusoid removes."""
        waves, grid, chi2 = self.search.waves, self.search.grid, self.search.chi2
        if frequencies is not None:
            grid = vector("frequencies", frequencies)
            with np.errstate(divide="ignore", invalid="ignore"):
                chi2 = waves.fits(grid).chi2
        return grid, (waves.flat_chi2 - chi2) / 2

    def frequency_regions(self, level: float = DEFAULT_LEVEL) -> Array:
        """The profile interval as rows of (low, high), one for each peak that it takes in."""
        return self.search.regions(normal_quantile(level) ** 2)

    def cramer_rao(self, truth: Mapping[str, Any] | None = None) -> Array:
        """The least sd of an unbiased estimate of each parameter, at `truth` or at the MLE."""
        point = self.mle.value if truth is None else truth_vector(truth, NAMES)
        if not point[1:].any():
            return np.array([math.inf, math.nan, math.nan])
        information = self.search.waves.information(point, observed=False)
        return np.sqrt(np.diag(curvature_cov(information, [True] * 3)))

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        """The bound, and for a strong signal well inside the band, moments that attain it."""
        if truth == "prior":
            return None
        point, sd = truth_vector(truth, NAMES), self.cramer_rao(truth)
        strength = point[1:] @ self.search.waves.information(point, False)[1:, 1:] @ point[1:]
        room = min(point[0] - self.search.grid[0], self.search.grid[-1] - point[0])
        known = 1 if strength > STRONG_SIGNAL and room > 5 * sd[0] else math.nan
        return theory_from(
            NAMES, point, bias=0 * known, variance=sd**2 * known, bound=sd**2, exact=False
        )

    def extras(self) -> list[Block]:
        if "not_identifiable" in self.mle.raised:
            return []
        bound, actual = self.cramer_rao(), self.posterior.sd
        gain = self.search.waves.flat_chi2 - self.search.chi2.min()
        peaks, powers = self.periodogram(self.search.peaks(max(RIVAL_DEPTH, gain / 2))[:5])
        tallest = [(to_error(f, bound[0]), plain(p, 4)) for f, p in zip(peaks, powers, strict=True)]
        errors = [(name, plain(bound[i], 3), plain(actual[i], 3)) for i, name in enumerate(NAMES)]
        return [
            Heading("The periodogram's tallest peaks"),
            Table(("frequency", "power"), tallest),
            Heading("Against the Cramér–Rao bound"),
            Table(("parameter", "least sd, at the MLE", "posterior sd"), errors),
            f"The phase is measured from t = {plain(self.epoch, 15)}.",
        ]


def _optimum(search: Search, band: Array) -> Estimate:
    waves = search.waves
    if not waves.y.any():
        why = "y is zero throughout, which every frequency fits with no amplitude."
        missing = Estimate.missing("mle", NAMES, "not_identifiable", why)
        return replace(missing, value=np.array([math.nan, 0, 0]))
    best, *rivals = search.peaks(RIVAL_DEPTH)
    fit = waves.fits(np.array([best]))
    value, free = np.array([best, fit.cosine[0], fit.sine[0]]), best not in band
    contested = (
        f"Other peaks ({len(rivals)}) fit within Δχ² = {RIVAL_DEPTH} of the best. The sd describes "
        "the best alone, so it is too small; an interval spans every peak that it reaches."
    )
    return Estimate(
        kind="mle",
        names=NAMES,
        value=value,
        cov=curvature_cov(waves.information(value, observed=True), [free, True, True]),
        ends=lambda level: search.intervals(normal_quantile(level) ** 2),
        raised=frozenset(() if free else {"at_bound"}),
        notes=(contested,) if rivals else (),
    )
