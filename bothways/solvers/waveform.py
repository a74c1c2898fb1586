"""The builder for a signal of known shape: its amplitudes are a linear fit at each place.

The place, such as a frequency or a delay, is the first parameter. Its likelihood has many peaks.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Block, Heading, Kind, PointEstimate, Solution, Table, Theory
from bothways.results.rounding import plain
from bothways.results.truth import Bounds, truth_vector
from bothways.solvers.distributions import log_normal
from bothways.solvers.mixture import MixturePosterior, along
from bothways.solvers.profiles import curvature_cov
from bothways.solvers.scalar import in_chunks
from bothways.solvers.separable import SURELY_SEEN, THREE_SD, Fits, ManyPeaks
from bothways.solvers.theory import theory_from
from bothways.validate.signals import data_sets

# The Σ(signal/σ)² above which a noise peak all but never wins, and large-sample theory holds.
STRONG_SIGNAL = 200
# A peak whose curvature is below this share of the expected one has a level top.
LEVEL = 1e-9
GOLDEN = (3 - math.sqrt(5)) / 2
SETTLED = 1e-5  # in sd, roughly: how closely the best place of each of many data sets is found
NO_SIGNAL = "y is zero throughout, which every {} fits with no amplitude."
CONTESTED = (
    "Other peaks ({}) fit within Δχ² = {:g} of the best. The sd describes the best alone, so it is "
    "too small; an interval spans every peak that it reaches."
)


@dataclass(frozen=True, eq=False)
class Waveform(ABC):
    """Readings `y` at times `t`, with errors `sigma`. The place lies within `bounds`."""

    names: ClassVar[list[str]]

    t: Array
    y: Array
    sigma: Array
    bounds: Bounds

    @property
    @abstractmethod
    def grid(self) -> Array:
        """Places at which every peak shows."""

    @abstractmethod
    def shapes(self, places: Array) -> Array:
        """(places, amplitudes, readings): the signal of each unit amplitude, over σ."""

    @abstractmethod
    def given(self, places: Array) -> Fits:
        """The amplitudes at each place, with χ² for the deviance and a triangular factor."""

    @abstractmethod
    def slope(self, places: Array) -> Array:
        """The derivative of −χ²/2."""

    @abstractmethod
    def information(self, point: Array, observed: bool) -> Array:
        """The Fisher information, or the Hessian of χ²/2."""

    @cached_property
    def search(self) -> ManyPeaks:
        blank, grid = float(np.sum((self.y / self.sigma) ** 2)), self.grid
        chi2 = self.given(grid).deviance
        return ManyPeaks(self.given, self.bounds, 0, self.slope, blank, grid, chi2)

    @property
    def height(self) -> float:
        """ln L at χ² = 0."""
        return float(log_normal(self.y, self.y, self.sigma).sum())

    def log_density(self, points: Array) -> Array:
        """−χ²/2, at a cost that does not grow with the number of readings."""
        points = np.asarray(points, dtype=float)
        inside = (self.bounds[0] <= points[:, 0]) & (points[:, 0] <= self.bounds[1])
        at = self.given(np.where(inside, points[:, 0], self.bounds[0]))
        pulls = np.linalg.solve(at.shared, (points[:, 1:] - at.mean)[..., None])[..., 0]
        return np.where(inside, -(at.deviance + np.vecdot(pulls, pulls)) / 2, -np.inf)

    def posterior(self) -> MixturePosterior:
        """In proportion to exp(−χ²/2). Its `log_evidence` is ln of the integral of that."""

        def log_marginal(places: Array) -> Array:
            at = self.given(places)
            widths = np.diagonal(at.shared, axis1=1, axis2=2) * math.sqrt(2 * math.pi)
            return np.asarray(np.log(widths).sum(axis=1) - at.deviance / 2)

        formulae = log_marginal, self.given, self.names, self.log_density
        return along(self.names[0], self.bounds, self.search.starts(), *formulae)

    def resolved_by(self, posterior: MixturePosterior) -> ManyPeaks:
        """Quadrature has resolved the tall peaks, which the grid has only found."""
        places = posterior.mixture.outer.nodes.points[::4, 0]
        return self.search.including(places, self.given(places).deviance)

    def optimum(self, kind: Kind, search: ManyPeaks, height: float) -> PointEstimate:
        """`height` is the log density at χ² = 0."""
        if not self.y.any():
            why = NO_SIGNAL.format(self.names[0])
            missing = PointEstimate.missing(kind, self.names, "not_identifiable", why)
            value = np.append(math.nan, np.zeros(len(self.names) - 1))
            return replace(missing, value=value, log_density=height)
        best, *others = search.peaks(THREE_SD)
        fit = self.given(np.array([best]))
        value, height = np.append(best, fit.mean), height - fit.deviance[0] / 2
        free = [best not in self.bounds, *[True] * fit.size]
        observed, expected = self.information(value, True), self.information(value, False)
        if free[0] and not _sharpness(observed) > LEVEL * expected[0, 0]:
            why = f"The data do not fix {self.names[0]}."
            missing = PointEstimate.missing(kind, self.names, "not_identifiable", why)
            value[0], cov = math.nan, curvature_cov(observed, [False, *free[1:]])
            return replace(missing, value=value, cov=cov, log_density=height)
        return search.optimum(
            kind,
            self.names,
            value,
            height,
            cov=curvature_cov(observed, free),
            notes=[CONTESTED.format(len(others), THREE_SD)] if others else [],
        )

    def best_fits(self, rows: Array) -> Array:
        """The least χ² of each row of other readings: every peak that could win is climbed."""
        grid, whitened = self.grid, rows / self.sigma

        def gains(places: Array) -> Array:
            unit = np.linalg.qr(self.shapes(places).mT).Q.mT
            parts = unit.reshape(-1, len(self.t)) @ whitened.T
            return np.asarray(np.square(parts).reshape(len(places), -1, len(rows)).sum(axis=1))

        gain = in_chunks(gains, grid, len(self.t))
        padded = np.pad(gain, ((1, 1), (0, 0)), constant_values=-1)
        is_peak = (gain > padded[:-2]) & (gain >= padded[2:])
        node, row = np.nonzero(is_peak & (gain >= SURELY_SEEN * gain.max(axis=0)))

        def fit(places: Array) -> tuple[Array, Array]:
            shapes, y = self.shapes(places), whitened[row]
            amplitudes = np.linalg.solve(shapes @ shapes.mT, shapes @ y[..., None])[..., 0]
            residuals = y - np.vecmat(amplitudes, shapes)
            return np.vecdot(residuals, residuals), amplitudes

        # A place's sd is about a step of the grid over the signal-to-noise ratio.
        sections = math.ceil(math.log(SETTLED / math.sqrt(1 + gain.max()), 1 - GOLDEN))
        brackets = grid.take([node - 1, node, node + 1], mode="clip")
        places = _least(lambda at: fit(at)[0], brackets, sections)
        chi2, amplitudes = fit(places)
        order = np.lexsort((chi2, row))
        best = order[np.diff(row[order], prepend=-1) > 0]
        return np.column_stack([np.where(rows.any(axis=1), places[best], np.nan), amplitudes[best]])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WaveformSolution(Solution):
    """`search` is that of the likelihood of `signal`."""

    signal: Waveform
    search: ManyPeaks

    def cramer_rao(self, truth: Mapping[str, Any] | None = None) -> Array:
        """The least sd of an unbiased estimate of each parameter, at `truth` or at the MLE."""
        names = self.mle.names
        point = self.mle.value if truth is None else truth_vector(truth, names, self.support)
        return self._least_sd(point)

    def mle_of(self, y: ArrayLike) -> Array:
        """The MLE (m, k) of other readings (m, n), taken at these times with these errors."""
        return in_chunks(self.signal.best_fits, data_sets(y, self.n), self.n)

    def extras(self) -> list[Block]:
        if np.isnan(self.mle.value[0]):
            return []
        columns = zip(self.mle.names, self.cramer_rao(), self.posterior.sd, strict=True)
        rows = [(name, plain(bound, 3), plain(actual, 3)) for name, bound, actual in columns]
        header = "parameter", "least sd, at the MLE", "posterior sd"
        return [Heading("Against the Cramér–Rao bound"), Table(header, rows)]

    def _least_sd(self, point: Array) -> Array:
        if not point[1:].any():
            return np.append(math.inf, np.full(len(point) - 1, math.nan))
        information = self.signal.information(point, observed=False)
        try:
            with np.errstate(invalid="ignore", divide="ignore"):
                return np.sqrt(np.diag(curvature_cov(information, [True] * len(point))))
        except np.linalg.LinAlgError:  # as for a pulse that touches one reading
            return np.full(len(point), math.inf)

    def _at_truth(self, values: Array, estimator: str) -> Theory:
        """The bound, and for a strong signal well inside its range, moments that attain it."""
        sd, amplitudes = self._least_sd(values), values[1:]
        strength = amplitudes @ self.signal.information(values, False)[1:, 1:] @ amplitudes
        room = np.abs(values[0] - self.signal.bounds).min()
        is_clear = strength > STRONG_SIGNAL and room > 5 * sd[0]
        known = 1 if is_clear and self._attains(values, sd, estimator) else math.nan
        return theory_from(
            self.mle.names, values, bias=0 * known, variance=sd**2 * known, bound=sd**2, exact=False
        )

    def _attains(self, values: Array, sd: Array, estimator: str) -> bool:
        """Whether nothing else, such as a prior, keeps a strong signal from its bound."""
        return True


def _sharpness(information: Array) -> float:
    """The curvature along the place, when the amplitudes follow it."""
    across = information[0, 1:]
    return float(information[0, 0] - across @ np.linalg.solve(information[1:, 1:], across))


def _least(function: Callable[[Array], Array], brackets: Array, sections: int) -> Array:
    """Golden sections of the rows (low, best so far, high). The best may be at an end."""
    low, best, high = brackets
    value = function(best)
    for _ in range(sections):
        upward = high - best > best - low
        trial = best + GOLDEN * (np.where(upward, high, low) - best)
        found = function(trial)
        better = found < value
        loser = np.where(better, best, trial)
        low, high = np.where(better == upward, [loser, high], [low, loser])
        best, value = np.where(better, [trial, found], [best, value])
    return np.asarray(best)
