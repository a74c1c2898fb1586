"""A fitted density: its value anywhere, its terms, and the histogram that tests it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bothways.formula.curve import Curve
from bothways.formula.events import Sample
from bothways.formula.likelihood import Areas, Density
from bothways.formula.pooling import pooled
from bothways.formula.tree import GROUP, names_in, terms
from bothways.results import Array, LeastSquares, Prediction
from bothways.solvers.propagation import predicted

FEWEST_BINS, MOST_BINS = 5, 100  # of the histogram of an unbinned fit


@dataclass(frozen=True, eq=False)
class Histogram:
    """A sample's counts, with what the fit expects in each bin and the slopes of that."""

    edges: Array
    counts: Array
    expected: Array
    slopes: Array

    @property
    def pulls(self) -> Array:
        """By the deviance: (n − μ)/√μ would make one event in a thin tail look impossible."""
        size = np.sqrt(np.abs(2 * special.kl_div(self.counts, self.expected)))
        return np.asarray(np.sign(self.counts - self.expected) * size)


@dataclass(frozen=True, eq=False)
class FittedDensity:
    curve: Curve
    fit: LeastSquares

    @cached_property
    def _groups(self) -> list[tuple[Density, Areas]]:
        """Each group's density, with its areas at the best fit; none if there is no such fit."""
        point, samples = self.fit.value, self.curve.samples if self._is_found else []
        each = [Density.near(own, self.fit.names, point) for own in samples]
        return [(own, own.areas(point)) for own in each]

    @property
    def _is_found(self) -> bool:
        return bool(np.isfinite(self.fit.value).all())

    @np.errstate(divide="ignore", invalid="ignore")  # it may have a pole at an end
    def __call__(self, data: Mapping[str, Array]) -> Prediction:
        """Events per unit of x, or else the probability density, with its linearised error."""
        x = next(own for name, own in data.items() if name != GROUP)
        value, slopes = np.full(len(x), np.nan), np.full((len(x), len(self.fit.names)), np.nan)
        for number, (density, areas) in enumerate(self._groups):
            rows = data.get(GROUP, 0 * x) == number
            value[rows], slopes[rows] = density.rate(areas, x[rows])
        return predicted(self.fit, x, value, slopes)

    @np.errstate(divide="ignore", invalid="ignore")
    def components(self, group: int, x: Array) -> dict[str, Array]:
        """Each term's events per unit of x, by its yield."""
        density, areas = self._groups[group]
        each = zip(terms(density.sample.total), terms(density.sample.rate), strict=True)
        return {
            ", ".join(names_in(number)) or f"term {i}": density.rate(areas, x, rate)[0]
            for i, (number, rate) in enumerate(each, 1)
        }

    def histogram(self, group: int, edges: Array | None = None) -> Histogram:
        sample = self.curve.samples[group]
        edges = _even_bins(sample) if edges is None else edges
        counts = np.histogram(sample.x, edges)[0].astype(float)
        if not self._is_found:
            return Histogram(edges, counts, counts * np.nan, np.zeros((len(counts), 0)))
        density, areas = self._groups[group]
        scale = 1 if sample.events.extended else len(sample.x)
        expected, slopes = density.in_bins(areas, edges)
        return Histogram(edges, counts, scale * expected, scale * slopes)

    def with_goodness(self) -> LeastSquares:
        """The fit, with the χ² of its histograms."""
        curve, fit = self.curve, self.fit
        each = [self.histogram(group) for group in range(len(curve.samples))]
        counts, expected = np.concatenate([(own.counts, own.expected) for own in each], axis=1)
        slopes = np.vstack([own.slopes for own in each]) @ np.asarray(fit.factor)
        if not curve.samples[0].events.extended:  # each group's total was given, and tests nothing
            group = np.repeat(np.arange(len(each)), [len(own.counts) for own in each])
            totals = np.equal.outer(group, np.arange(len(each))) / np.sqrt(len(curve.y))
            slopes = np.hstack([slopes, totals * expected[:, None]])
        found = pooled(counts, expected, slopes, np.arange(len(counts)))
        if not found.dof:
            return replace(fit, notes=("There are too few events to test the fit with χ².",))
        note = f"χ² is Pearson's, of the histogram's {len(counts):,} bins"
        note += f", pooled into {found.groups:,} that expect enough" * (found.groups < len(counts))
        chance = float(special.chdtrc(found.dof, found.chi2))
        return replace(fit, chi2=found.chi2, dof=found.dof, p_value=chance, notes=(f"{note}.",))


def _even_bins(sample: Sample) -> Array:
    n, (low, high) = len(sample.x), sample.span()
    # Freedman and Diaconis's rule follows a narrow peak, and the square root a broad one.
    spread = float(np.diff(np.quantile(sample.x[:: n // 10_000 + 1], [0.25, 0.75]))[0])
    wanted = max(np.sqrt(n), (high - low) * n ** (1 / 3) / (2 * spread) if spread else 0)
    count = sample.events.bins or int(np.clip(wanted, FEWEST_BINS, MOST_BINS))
    return np.linspace(low, high, count + 1)
