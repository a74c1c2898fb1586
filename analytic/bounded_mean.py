"""A mean that cannot be negative, from readings that can."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import DEFAULT_LEVEL, Array, Block
from bothways.results.rounding import with_error
from bothways.solvers.distributions import Normal, log_normal
from bothways.solvers.feldman_cousins import gaussian_interval
from bothways.solvers.truncated import Bounded, TruncatedNormal
from bothways.validate.readings import readings


def bounded_mean(y: ArrayLike, sigma: ArrayLike) -> "BoundedMean":
    """yᵢ ~ N(μ, σᵢ²), with a flat prior on μ ≥ 0.

    With the weighted mean m = Σ(y/σ²)/Σ(1/σ²), the MLE and the MAP are max(m, 0).

    Returns a Solution for `mu`. It also has `feldman_cousins` and `upper_limit`.

    >>> print(bw.analytic.bounded_mean([-0.8, -0.2, -0.6], sigma=1).upper_limit(0.9))
    """
    y, sigma = readings(y, sigma)
    weights = (sigma.min() / sigma) ** 2
    m, s = float(np.average(y, weights=weights)), float(sigma.min() / np.sqrt(weights.sum()))
    return BoundedMean.solve(
        "mu",
        likelihood=TruncatedNormal(m, s),
        posterior=TruncatedNormal(m, s),
        log_likelihood=lambda mu: log_normal(y, mu, sigma).sum(),
        prior="flat on mu ≥ 0",
        n=len(y),
        unbounded=m,
        unbounded_sd=s,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BoundedMean(Bounded):
    """`unbounded` ± `unbounded_sd` is the weighted mean, which may be negative."""

    title = "Intervals and limits for mu"
    named = (
        ("ignoring the bound", "_ignoring_the_bound"),
        ("Feldman–Cousins", "feldman_cousins"),
        ("Bayesian upper limit", "upper_limit"),
    )

    unbounded: float
    unbounded_sd: float

    def feldman_cousins(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high). It covers exactly `level` at every μ > 0."""
        return self.unbounded_sd * gaussian_interval(self.unbounded / self.unbounded_sd, level)

    def extras(self) -> list[Block]:
        return [
            *super().extras(),
            f"Without the bound the mean is {with_error(self.unbounded, self.unbounded_sd)}: "
            "quote that too, since it is what can be averaged with other experiments.",
        ]

    def _ignoring_the_bound(self, level: float) -> Array:
        return Normal(self.unbounded, self.unbounded_sd).central(level)
