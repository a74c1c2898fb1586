"""A mean that cannot be negative, from readings that can."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bothways.results import DEFAULT_LEVEL, Array, Block, Theory
from bothways.results.levels import normal_quantile
from bothways.results.rounding import with_error
from bothways.solvers.distributions import Normal, log_normal
from bothways.solvers.families import CutNormal
from bothways.solvers.feldman_cousins import gaussian_interval
from bothways.solvers.single import Single
from bothways.validate.readings import readings


def bounded_mean(y: ArrayLike, sigma: ArrayLike) -> "BoundedMean":
    """yᵢ ~ N(μ, σᵢ²), with a flat prior on μ ≥ 0.

    With the weighted mean m = Σ(y/σ²)/Σ(1/σ²), the MLE and the MAP are max(m, 0).
    """
    y, sigma = readings(y, sigma)
    weights = (sigma.min() / sigma) ** 2
    m, s = float(np.average(y, weights=weights)), float(sigma.min() / np.sqrt(weights.sum()))
    return BoundedMean.solve(
        "mu",
        likelihood=CutNormal(m, s),
        posterior=CutNormal(m, s),
        log_likelihood=lambda mu: log_normal(y, mu, sigma).sum(),
        prior="flat on mu ≥ 0",
        n=len(y),
        unbounded=m,
        unbounded_sd=s,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BoundedMean(Single):
    """`unbounded` ± `unbounded_sd` is the weighted mean, which may be negative."""

    title = "Intervals and limits for mu"
    named: ClassVar = {
        "ignoring the bound": "_ignoring_the_bound",
        "Feldman–Cousins": "feldman_cousins",
        "Bayesian upper limit": "upper_limit",
    }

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

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        if estimator == "posterior":
            return None
        s = self.unbounded_sd
        u = values[0] / s
        clipped, density = ndtr(-u), Normal(0, 1).pdf(u)
        bias = s * (density - u * clipped)
        mse = s**2 * (1 - clipped - u * density + u**2 * clipped)
        return self._theory(estimator, values[0], bias=bias, variance=mse - bias**2, bound=s**2)

    def _covers(self, truth: float, estimator: str, method: str, level: float) -> Any:
        """A mean up to z errors above the truth covers it. Near the bound, how far below varies."""
        u, z = truth / self.unbounded_sd, normal_quantile(level)
        if u >= z or method == "wald":
            return ndtr(z) - ndtr(-min(u, z))
        return ndtr(z) - ndtr(-(u**2 + z**2) / (2 * u) if u else -math.inf)
