"""A parameter that cannot be negative: familiar distributions cut off at zero, and a builder."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bothways.results import Array, Posterior, Theory
from bothways.results.levels import normal_quantile
from bothways.results.truth import NOT_NEGATIVE
from bothways.solvers.distributions import Normal
from bothways.solvers.families import LARGE, Family, Gamma, count_deviance, log_poisson
from bothways.solvers.mixture import integrate
from bothways.solvers.single import Single
from bothways.solvers.theory import theory_from

# With less than this above zero, the closed forms for the moments lose their digits.
LEAST_KEPT = 1e-12
UNDERFLOW = 1e-280  # and with less than this, so do the quantiles
STANDARD = Normal(0, 1)


class Truncated(Family):
    """The excess of a familiar distribution over an edge, given that it is above the edge.

    Far out in that distribution's tail, quadrature takes over.
    """

    @property
    @abstractmethod
    def parent(self) -> tuple[Normal | Gamma, float]:
        """The distribution and the edge."""

    @abstractmethod
    def mode_errors(self, truth: float) -> tuple[float, float, float]:
        """Over repeated experiments: the mode's bias, its mean squared error, and the Cramér–Rao
        bound that it would attain if it could go below zero."""

    def covers(self, truth: float, method: str, z: float) -> Any:
        """The chance that the mode's "wald" or "profile" interval of z errors holds `truth`."""
        return math.nan

    @cached_property
    def kept(self) -> float:
        whole, edge = self.parent
        return float(whole.sf(edge))

    @property
    def method(self) -> str:
        return "closed form" if self.kept > LEAST_KEPT else "quadrature"

    def pdf(self, x: Any) -> Any:
        whole, edge = self.parent
        return np.where(np.less(x, 0), 0, whole.pdf(np.add(x, edge)) / self.kept)

    def cdf(self, x: Any) -> Any:
        whole, edge = self.parent
        if self.kept > 0.5:
            return (whole.cdf(np.maximum(x, 0) + edge) - whole.cdf(edge)) / self.kept
        return 1 - whole.sf(np.maximum(x, 0) + edge) / self.kept

    def ppf(self, q: Any) -> Any:
        (whole, edge), q = self.parent, np.asarray(q)
        if self.kept < UNDERFLOW:
            return self._integrated.quantile(0, q)
        x = np.maximum(whole.isf((1 - q) * self.kept) - edge, 0)
        return np.where((q < 0) | (q > 1), np.nan, np.where(q == 0, 0, x))

    def posterior(self, name: str) -> Posterior:
        if self.method == "closed form":
            return super().posterior(name)
        return replace(self._integrated, names=[name])

    @cached_property
    def _integrated(self) -> Posterior:
        start = max(self.mode, self.error)
        return integrate(self.log_density, ["x"], [NOT_NEGATIVE], starts=[[start]])


@dataclass(frozen=True)
class TruncatedNormal(Truncated):
    """N(centre, sd²), for x ≥ 0"""

    centre: float
    sd: float

    @property
    def parent(self) -> tuple[Normal, float]:
        return Normal(self.centre, self.sd), 0.0

    @property
    def mode(self) -> float:
        return max(self.centre, 0.0)

    @property
    def error(self) -> float:
        return self.sd / max(1, -self.centre / self.sd)

    def deviance(self, x: Any) -> Any:
        best, centre = self.mode, self.centre
        return (x - best) / self.sd * ((x - centre) + (best - centre)) / self.sd

    def moments(self) -> tuple[float, float]:
        at_zero = float(self.pdf(0))
        mean = self.centre + self.sd**2 * at_zero
        return mean, self.sd**2 * (1 - at_zero * mean)

    def mode_errors(self, truth: float) -> tuple[float, float, float]:
        s, u = self.sd, truth / self.sd
        clipped, density = STANDARD.cdf(-u), STANDARD.pdf(u)
        mse = s**2 * (1 - clipped - u * density + u**2 * clipped)
        return s * (density - u * clipped), mse, s**2

    def covers(self, truth: float, method: str, z: float) -> Any:
        """A centre up to z errors above the truth covers it. How far below depends on the bound."""
        u = truth / self.sd
        if u >= z or method == "wald":
            return STANDARD.cdf(z) - STANDARD.cdf(-min(u, z))
        return STANDARD.cdf(z) - STANDARD.cdf(-(u**2 + z**2) / (2 * u) if u else -math.inf)


@dataclass(frozen=True)
class TruncatedGamma(Truncated):
    """(x + offset)^count·exp(−x), for x ≥ 0"""

    count: float
    offset: float

    @property
    def parent(self) -> tuple[Gamma, float]:
        return Gamma(self.count + 1, 1), self.offset

    @property
    def method(self) -> str:
        return "quadrature" if self.count > LARGE else super().method

    @property
    def mode(self) -> float:
        return max(self.count - self.offset, 0.0)

    @property
    def error(self) -> float:
        shortfall = self.offset - self.count
        sd = math.sqrt(self.count or 1)
        return self.offset / shortfall if shortfall > sd else sd

    def deviance(self, x: Any) -> Any:
        if self.count > self.offset:
            return count_deviance(self.count, x + self.offset)
        return 2 * (x - (self.count * np.log1p(x / self.offset) if self.count else 0))

    def moments(self) -> tuple[float, float]:
        lift, excess = self.offset * float(self.pdf(0)), self.count + 1 - self.offset
        return excess + lift, self.count + 1 + lift * (1 - excess - lift)

    def mode_errors(self, truth: float) -> tuple[float, float, float]:
        """Counts up to `last` give a mode of zero; the rest are off by count − mean."""
        last, mean = math.floor(self.offset), truth + self.offset
        at_last, zeroed = math.exp(log_poisson(last, mean)), Gamma(last + 1, 1).sf(mean)
        mse = mean * (1 - zeroed + at_last * (last + 1 - mean)) + truth**2 * zeroed
        return mean * at_last - truth * zeroed, mse, mean

    def plus(self, counts: int) -> "TruncatedGamma":
        return TruncatedGamma(self.count + counts, self.offset)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bounded(Single):
    """With a flat prior, so that the MAP is the MLE."""

    likelihood_shape: Truncated

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        if estimator == "posterior":
            return None
        bias, mse, bound = self.likelihood_shape.mode_errors(values[0])
        coverage = partial(self._study_coverage, values[0], estimator)
        return theory_from(
            self.mle.names,
            values,
            bias=bias,
            variance=mse - bias**2,
            bound=bound,
            coverage=coverage,
        )

    def _covers(self, truth: float, estimator: str, method: str, level: float) -> Any:
        return self.likelihood_shape.covers(truth, method, normal_quantile(level))
