"""A mean that cannot be negative, from readings that can."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bothways.analytic._cut import cut_posterior
from bothways.analytic._feldman_cousins import gaussian_interval
from bothways.analytic._moments import theory_from
from bothways.analytic._profiles import POSITIVE, on_support, single_optimum
from bothways.analytic._single import interval_table, tail
from bothways.analytic._truth import truth_vector
from bothways.results import DEFAULT_LEVEL, Array, Block, Solution, Theory
from bothways.results.levels import normal_quantile
from bothways.results.rounding import with_error
from bothways.validate.readings import readings


def bounded_mean(y: ArrayLike, sigma: ArrayLike) -> "BoundedMean":
    """yᵢ ~ N(μ, σᵢ²), with a flat prior on μ ≥ 0.

    With the weighted mean m = Σ(y/σ²)/Σ(1/σ²) and its error s = 1/√Σ(1/σ²):

    MLE, MAP   max(m, 0)
    posterior  N(m, s²), cut off below zero
    """
    values, errors = readings(y, sigma)
    weights = (errors.min() / errors) ** 2
    m = float(np.average(values, weights=weights))
    s = float(errors.min() / np.sqrt(weights.sum()))
    best = max(m, 0.0)

    def deviance(mu: Any) -> Any:
        return (mu - best) / s * ((mu - m) + (best - m)) / s

    def moments(at_zero: float) -> tuple[float, float]:
        mean = m + s**2 * at_zero
        return mean, s**2 * (1 - at_zero * mean)

    log_likelihood = on_support(lambda mu: -deviance(mu) / 2, POSITIVE)
    scale = s / max(1, -m / s)
    posterior, method = cut_posterior("mu", stats.norm(m, s), moments, log_likelihood, scale)
    return BoundedMean(
        mle=single_optimum("mle", "mu", best, scale, deviance),
        map=single_optimum("map", "mu", best, scale, deviance),
        posterior=posterior,
        n=len(values),
        prior="flat on mu ≥ 0",
        method=method,
        log_likelihood=log_likelihood,
        unbounded=m,
        unbounded_sd=s,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BoundedMean(Solution):
    """`unbounded` ± `unbounded_sd` is the weighted mean, which may be negative."""

    unbounded: float
    unbounded_sd: float

    def feldman_cousins(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high). It covers exactly `level` at every μ > 0."""
        return self.unbounded_sd * gaussian_interval(self.unbounded / self.unbounded_sd, level)

    def upper_limit(self, level: float = DEFAULT_LEVEL) -> float:
        """The Bayesian limit: the posterior has `level` of its mass below it."""
        tail(level)
        return float(self.posterior.quantile(0, level))

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        if truth == "prior" or estimator == "posterior":
            return None
        mu, s = truth_vector(truth, ["mu"]).item(), self.unbounded_sd
        u = mu / s
        clipped, density = special.ndtr(-u), math.exp(-(u**2) / 2) / math.sqrt(2 * math.pi)
        bias = s * (density - u * clipped)
        mse = s**2 * (1 - clipped - u * density + u**2 * clipped)
        return theory_from(["mu"], mu, bias=bias, variance=mse - bias**2, bound=s**2)

    def extras(self) -> list[Block]:
        m, s = self.unbounded, self.unbounded_sd
        methods: dict[str, Callable[[float], Array]] = {
            "ignoring the bound": lambda level: m + s * normal_quantile(level) * np.array([-1, 1]),
            "Feldman–Cousins": self.feldman_cousins,
            "Bayesian upper limit": lambda level: np.array([0, self.upper_limit(level)]),
        }
        return [
            *interval_table("Intervals and limits for mu", methods),
            f"Without the bound the mean is {with_error(m, s)}: quote that too, since it is what "
            "can be averaged with other experiments.",
        ]
