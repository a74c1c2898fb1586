"""Many things, each measured twice with one instrument."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.results import (
    Array,
    Classical,
    Estimate,
    Fact,
    Kind,
    Marginal,
    PointEstimate,
    Posterior,
    Solution,
    Theory,
    flat_names,
)
from bothways.results.truth import POSITIVE
from bothways.solvers.distributions import NoiseScale, Student, tail
from bothways.solvers.linear.closed_forms import mean_inverse_chi, profile_reach
from bothways.solvers.linear.theory import studentised
from bothways.solvers.long import LongClassical, LongOptimum, LongPosterior, independent
from bothways.solvers.profiles import Refitting
from bothways.solvers.scalar import Indices
from bothways.solvers.theory import theory_from
from bothways.validate.groups import pairs_input

ALIKE = "The two readings of every pair are equal, so a smaller sigma always fits better."
FEW = "With so few pairs the posterior has no finite variance: read the interval."


def pairs(y: ArrayLike) -> "Pairs":
    """Both readings in row i of `y` are N(μᵢ, σ²), with a flat prior on each μᵢ and 1/σ on σ.

    Every estimate of μᵢ is the pair's mean. With n pairs, and S = Σ(yᵢ₁ − yᵢ₂)²/2:

    MLE          σ² = S/2n, which tends to half the truth as n grows
    MAP          σ² = S/(2n + 1)
    REML         σ² = S/n, with the μᵢ integrated out
    posterior    S/σ² is χ², and each μᵢ is Student's t, on n degrees of freedom

    Returns a Solution for `mu` and `sigma`. It also has `reml`, the Estimate to quote.

    >>> print(bw.analytic.pairs([(9.8, 10.4), (12.1, 11.3), (7.7, 8.1)]).reml["sigma"])
    """
    y = pairs_input(y)
    names, n = [*flat_names("mu", (len(y),)), "sigma"], len(y)
    data = Readings(names, y.mean(axis=1), float(np.sum(np.diff(y) ** 2) / 2))
    return Pairs(
        mle=data.optimum("mle", 2 * n),
        map=data.optimum("map", 2 * n + 1),
        posterior=data.posterior(),
        classical=data.reml(),
        n=2 * n,
        prior="flat on mu, 1/sigma",
        log_likelihood=lambda points: data.log_density(points, 2 * n),
        support={"sigma": POSITIVE},
    )


@dataclass(frozen=True, eq=False)
class Readings:
    """Likelihood and posterior both go as σ⁻ᵐ·exp(−(S + 2Σ(μᵢ − ȳᵢ)²)/2σ²), and differ in m."""

    names: list[str]
    means: Array
    squares: float

    def log_density(self, points: Array, m: int) -> Array:
        sigma = np.where(points[:, -1] > 0, points[:, -1], np.inf)
        squares = self.squares + 2 * np.sum((points[:, :-1] - self.means) ** 2, axis=1)
        return np.asarray(-m * np.log(sigma) - squares / sigma**2 / 2)

    def optimum(self, kind: Kind, m: int) -> PointEstimate:
        if not self.squares:
            return LongOptimum.missing(kind, self.names, "not_converged", ALIKE)
        n, sigma = len(self.means), math.sqrt(self.squares / m)
        shape = self._shape(sigma, sigma**2 / 2, sigma**2 / (2 * m))

        def held(elements: list[int], values: Array) -> Array:
            is_mean = np.array(elements) < n
            misses = (values - shape["value"][elements])[:, is_mean]
            rise = 1 + 2 * np.sum(misses**2, axis=1) / self.squares
            if is_mean.all():
                return np.asarray(m * np.log(rise))
            ratio = values[:, ~is_mean][:, 0] / sigma
            ratio = np.where(ratio > 0, ratio, np.inf)
            return np.asarray(m * (2 * np.log(ratio) + rise / ratio**2 - 1))

        def ends(level: float) -> Array:
            reach, ratios = profile_reach(m, level)
            half = reach * sigma / math.sqrt(2) * np.array([-1, 1])
            return np.vstack([self.means[:, None] + half, sigma * ratios])

        return LongOptimum(
            kind=kind,
            **shape,
            ends=ends,
            profiler=Refitting(shape["value"], held),
            log_density=-m * (math.log(sigma) + 0.5) - n * math.log(2 * math.pi),
        )

    def quantiles(self, keep: Indices, q: Array) -> Array:
        """The posterior's, which are also the ends of the exact confidence intervals."""
        n = len(self.means)
        of_means = Student(self.means[keep % n, None], math.sqrt(self.squares / (2 * n)), n).ppf(q)
        return np.asarray(np.where(keep[:, None] < n, of_means, NoiseScale(self.squares, n).ppf(q)))

    def reml(self) -> Classical | None:
        n, every = len(self.means), np.arange(len(self.names))
        variance = self.squares / n
        restricted = LongClassical(
            **self._shape(math.sqrt(variance), variance / 2, variance / (2 * n)),
            ends=lambda level: self.quantiles(every, np.array([tail(level), 1 - tail(level)])),
            label="REML",
            method="the pairs' differences (REML), with exact t and χ² intervals",
        )
        return restricted if variance else None

    def posterior(self) -> Posterior:
        if not self.squares:
            return LongPosterior.missing("posterior", self.names, "improper", ALIKE)
        n, means, squares = len(self.means), self.means, self.squares
        mean = math.sqrt(squares) * mean_inverse_chi(n)
        mean_square = squares / (n - 2) if n > 2 else math.inf if n == 2 else math.nan
        shape = self._shape(mean, mean_square / 2, mean_square - mean**2)
        shape["value"][:-1] = means if n > 1 else math.nan

        def marginal(i: int) -> Marginal:
            scale = math.sqrt(squares / (2 * n))
            return Student(means[i], scale, n) if i < n else NoiseScale(squares, n)

        def generate(count: int, rng: np.random.Generator) -> Array:
            sigma = np.sqrt(squares / rng.chisquare(n, (count, 1)))
            return np.hstack([rng.normal(means, sigma / math.sqrt(2)), sigma])

        return LongPosterior(
            **shape,
            marginal=marginal,
            quantiles=self.quantiles,
            generate=generate,
            log_density=lambda points: self.log_density(points, 2 * n + 1),
            notes=(FEW,) * (n <= 2),
        )

    def _shape(self, sigma: float, of_means: float, of_sigma: float) -> dict[str, Any]:
        """The fields of an estimate with these variances. Nothing is correlated."""
        value = np.append(self.means, sigma)
        own = np.append(np.full(len(self.means), of_means), of_sigma)
        return {"names": self.names, "value": value, "variance": own, "block": independent(own)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pairs(Solution):
    @property
    def reml(self) -> Estimate:
        """σ² = S/n, which is unbiased, with exact confidence intervals."""
        return self.frequentist

    def own_facts(self, level: float) -> list[Fact]:
        if self.classical is None:
            return []
        best, restricted, mean = (own.value[-1] for own in (self.mle, self.reml, self.posterior))
        three = f"MLE {best:.6g}, REML {restricted:.6g}, posterior mean {mean:.6g}."
        lesson = "With ever more pairs REML tends to the truth, and the MLE to 71% of it."
        return [Fact("Estimates of sigma", f"{three} {lesson}")]

    def _at_truth(self, values: Array, estimator: str) -> Theory:
        """Each estimate of σ is a multiple of σ·χ, on n degrees of freedom."""
        n, sigma, m = self.n // 2, values[-1], self.n + (estimator == "map")
        unit = sigma * (mean_inverse_chi(n) if estimator == "posterior" else m**-0.5)
        mean_chi, sizes = math.sqrt(2) * special.poch(n / 2, 0.5), [n, 1]

        def coverage(method: str, level: float) -> Array:
            return np.repeat(list(studentised(estimator, method, level, m, n)), sizes)

        return theory_from(
            self.mle.names,
            values,
            bias=np.repeat([0, unit * mean_chi - sigma], sizes),
            variance=np.repeat([sigma**2 / 2, unit**2 * (n - mean_chi**2)], sizes),
            bound=np.repeat([sigma**2 / 2, sigma**2 / (4 * n)], sizes),
            coverage=coverage,
        )
