"""A rate, from counts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import DEFAULT_LEVEL, Array
from bothways.results.levels import normal_quantile
from bothways.solvers.counts import Conjugate, Counts
from bothways.solvers.distributions import tail
from bothways.solvers.families import Gamma, log_poisson
from bothways.validate.counting import poisson_input


def poisson(counts: ArrayLike, exposure: ArrayLike = 1, prior: ArrayLike = (1, 0)) -> "Rate":
    """countsᵢ ~ Poisson(rate·exposureᵢ), with a Gamma prior of shape a and rate b.

    With N = Σcounts and T = Σexposure, the MLE is N/T ± √N/T, and the MAP (N + a − 1)/(T + b).

    Returns a Solution for `rate`. It also has the intervals `garwood` and `wald`, and their exact
    `coverage`.

    >>> print(bw.analytic.poisson([3, 5], exposure=2).garwood(0.95))
    """
    counts, exposure, (a, b) = poisson_input(counts, exposure, prior)
    total, time = float(counts.sum()), float(exposure.sum())
    return Rate.solve(
        "rate",
        likelihood=Gamma(total + 1, time),
        posterior=Gamma(total + a, time + b),
        log_likelihood=lambda rate: log_poisson(counts, rate * exposure).sum(),
        prior="flat on rate ≥ 0" if (a, b) == (1, 0) else f"Gamma(shape {a:g}, rate {b:g})",
        why_improper="With no counts, a prior of shape 0 piles infinite mass at a rate of zero.",
        n=len(counts),
        count=int(total),
        exposure=time,
        prior_shape=Gamma(a, b),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rate(Conjugate):
    title = "Confidence intervals for the rate"
    named = ("Garwood (exact)", "garwood"), ("Wald (±√N)", "wald")

    @property
    def total(self) -> int:
        return self.count

    def garwood(self, level: float = DEFAULT_LEVEL) -> Array:
        """Every rate that neither Poisson tail rejects. It never covers less than `level`."""
        low = Gamma(self.total, self.exposure).ppf(tail(level)) if self.total else 0.0
        return np.array([low, Gamma(self.total + 1, self.exposure).isf(tail(level))])

    def wald(self, level: float = DEFAULT_LEVEL) -> Array:
        """(N ± z·√N)/T, clipped at zero. It has no width if nothing was counted."""
        half = normal_quantile(level) * math.sqrt(self.total)
        return np.maximum([self.total - half, self.total + half], 0.0) / self.exposure

    def coverage(self, method: str, rate: ArrayLike, level: float = DEFAULT_LEVEL) -> Array:
        """The exact chance, in this exposure at each true `rate`, that the interval holds it.

        `method` is "garwood", "wald", "profile" or "credible".
        """
        return super().coverage(method, rate, level)

    def _counts(self, truths: Array) -> Counts:
        return Counts.poisson(truths * self.exposure)
