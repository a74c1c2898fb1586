"""A rate, from counts."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import DEFAULT_LEVEL, Array, Theory
from bothways.results.levels import normal_quantile
from bothways.solvers.distributions import tail
from bothways.solvers.families import Gamma, log_poisson
from bothways.solvers.single import Counted, Counts
from bothways.validate.counting import poisson_input


def poisson(counts: ArrayLike, exposure: ArrayLike = 1, prior: ArrayLike = (1, 0)) -> "Rate":
    """countsᵢ ~ Poisson(rate·exposureᵢ), with a Gamma prior of shape a and rate b.

    With N = Σcounts and T = Σexposure, the MLE is N/T ± √N/T, and the MAP (N + a − 1)/(T + b).
    """
    counts, exposure, (a, b) = poisson_input(counts, exposure, prior)
    total, time = float(counts.sum()), float(exposure.sum())
    return Rate.solve(
        "rate",
        likelihood=Gamma(total + 1, time),
        posterior=Gamma(total + a, time + b),
        log_likelihood=lambda rate: log_poisson(counts, rate * exposure).sum(),
        log_prior=Gamma(a, b).log_pdf,
        prior="flat on rate ≥ 0" if (a, b) == (1, 0) else f"Gamma(shape {a:g}, rate {b:g})",
        why_improper="With no counts, a prior of shape 0 piles infinite mass at a rate of zero.",
        n=len(counts),
        total=int(total),
        exposure=time,
        gamma=(a, b),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rate(Counted):
    """`total` counts were seen in a summed `exposure`."""

    title = "Confidence intervals for the rate"
    named: ClassVar = {"Garwood (exact)": "garwood", "Wald (±√N)": "wald"}

    total: int
    exposure: float
    gamma: tuple[float, float]

    def garwood(self, level: float = DEFAULT_LEVEL) -> Array:
        """Every rate that neither Poisson tail rejects. It never covers less than `level`."""
        low = Gamma(self.total, self.exposure).ppf(tail(level)) if self.total else 0.0
        return np.array([low, Gamma(self.total + 1, self.exposure).isf(tail(level))])

    def wald(self, level: float = DEFAULT_LEVEL) -> Array:
        """(N ± z·√N)/T, clipped at zero. It has no width if nothing was counted."""
        half = normal_quantile(level) * math.sqrt(self.total)
        low, high = max(self.total - half, 0), self.total + half
        return np.array([low / self.exposure, high / self.exposure])

    def coverage(self, method: str, rate: ArrayLike, level: float = DEFAULT_LEVEL) -> Array:
        """The exact chance, in this exposure at each true `rate`, that the interval holds it.

        `method` is "garwood", "wald", "profile" or "credible".
        """
        return self._coverage(method, rate, level)

    def _counts(self, truths: Array) -> Counts:
        return Counts.poisson(truths * self.exposure)

    def _seeing(self, count: int) -> Self:
        (a, b), time = self.gamma, self.exposure
        likelihood, posterior = Gamma(count + 1, time), Gamma(count + a, time + b)
        return replace(self, total=count, likelihood_shape=likelihood, posterior_shape=posterior)

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        return self._moments(estimator, values[0], 0, bound=values[0] / self.exposure)

    def _over_prior(self, estimator: str) -> Theory | None:
        prior = Gamma(*self.gamma)
        return self._moments(estimator, *prior.moments(), bound=math.nan) if prior.proper else None

    def _moments(self, estimator: str, rate: float, scatter: float, bound: float) -> Theory | None:
        """Each estimate is (N + added)/(T + longer). `scatter` is the truth's variance."""
        (a, b), time = self.gamma, self.exposure
        added, longer = {"mle": (0, 0), "map": (a - 1, b), "posterior": (a, b)}[estimator]
        if added < 0 or (estimator == "posterior" and a == 0):
            return None
        gain, offset = time / (time + longer), added / (time + longer)
        return self._affine(estimator, rate, gain, offset, rate / time, bound, scatter)
