"""A rate, from counts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bothways.analytic._moments import affine_theory
from bothways.analytic._profiles import POSITIVE, count_deviance, on_support, single_optimum
from bothways.analytic._single import (
    chosen,
    count_ceiling,
    count_coverage,
    interval_table,
    single_posterior,
    tail,
)
from bothways.analytic._truth import truth_vector
from bothways.results import (
    DEFAULT_LEVEL,
    Array,
    Block,
    Estimate,
    Kind,
    Posterior,
    Solution,
    Theory,
)
from bothways.results.levels import normal_quantile
from bothways.validate.arrays import numbers, require
from bothways.validate.counting import poisson_input


def poisson(counts: ArrayLike, exposure: ArrayLike = 1, prior: ArrayLike = (1, 0)) -> "Rate":
    """countsᵢ ~ Poisson(rate·exposureᵢ), with a Gamma prior of shape a and rate b.

    With N = Σcounts and T = Σexposure:

    MLE        N/T, with variance N/T²
    MAP        (N + a − 1)/(T + b)
    posterior  Gamma(shape N + a, rate T + b)
    """
    tally, exposures, gamma = poisson_input(counts, exposure, prior)
    a, b = map(float, gamma)
    total, time = float(tally.sum()), float(exposures.sum())
    if total + a > 0:
        distribution = stats.gamma(total + a, scale=1 / (time + b))
        posterior = single_posterior("rate", distribution, _log_kernel(total + (a - 1), time + b))
    else:
        why = "With no counts, a prior of shape 0 piles infinite mass at a rate of zero."
        posterior = Posterior.missing("posterior", ["rate"], "improper", why)
    return Rate(
        mle=_optimum("mle", total, time),
        map=_optimum("map", total + (a - 1), time + b),
        posterior=posterior,
        n=len(tally),
        prior="flat on rate ≥ 0" if (a, b) == (1, 0) else f"Gamma(shape {a:g}, rate {b:g})",
        log_likelihood=_log_kernel(total, time),
        total=int(total),
        exposure=time,
        gamma=(a, b),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rate(Solution):
    """`total` counts were seen in a summed `exposure`. Each interval is an array (low, high)."""

    total: int
    exposure: float
    gamma: tuple[float, float]

    def garwood(self, level: float = DEFAULT_LEVEL) -> Array:
        """Every rate that neither Poisson tail rejects. It never covers less than `level`."""
        return self._garwood(self.total, level)

    def wald(self, level: float = DEFAULT_LEVEL) -> Array:
        """(N ± z·√N)/T, clipped at zero. It has no width if nothing was counted."""
        return self._wald(self.total, level)

    def coverage(self, method: str, rate: ArrayLike, level: float = DEFAULT_LEVEL) -> Array:
        """The exact chance, in this exposure at each true `rate`, that the interval holds it.

        `method` is "garwood", "wald", "profile" or "credible".
        """
        truths = numbers("rate", rate)
        require("rate", truths, truths >= 0, "must not be negative")
        methods: dict[str, Callable[[int, float], Array]] = {
            "garwood": self._garwood,
            "wald": self._wald,
            "profile": lambda total, level: _optimum("mle", total, self.exposure).interval(level)[
                0
            ],
            "credible": self._credible,
        }
        ends, means = chosen(method, methods), truths * self.exposure
        most = count_ceiling(means)
        return count_coverage(lambda total: ends(total, level), truths, stats.poisson(means), most)

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        (a, b), time = self.gamma, self.exposure
        added, longer = {"mle": (0, 0), "map": (a - 1, b), "posterior": (a, b)}[estimator]
        if added < 0 or (estimator == "posterior" and a == 0):
            return None
        if truth != "prior":
            rate, variance = truth_vector(truth, ["rate"]).item(), 0.0
            bound = rate / time
        elif a > 0 and b > 0:
            rate, variance, bound = a / b, a / b**2, math.nan
        else:
            return None
        offset, gain = added / (time + longer), time / (time + longer)
        return affine_theory("rate", offset, gain, rate, variance, rate / time, bound)

    def extras(self) -> list[Block]:
        methods = {"Garwood (exact)": self.garwood, "Wald (±√N)": self.wald}
        return interval_table("Confidence intervals for the rate", methods)

    def _garwood(self, total: int, level: float) -> Array:
        low = special.gammaincinv(total, tail(level)) if total else 0.0
        high = special.gammainccinv(total + 1, tail(level))
        return np.array([low / self.exposure, high / self.exposure])

    def _wald(self, total: int, level: float) -> Array:
        half = normal_quantile(level) * math.sqrt(total)
        return np.array([max(total - half, 0) / self.exposure, (total + half) / self.exposure])

    def _credible(self, total: int, level: float) -> Array:
        a, b = self.gamma
        if total + a == 0:  # No posterior, so no interval: it covers nothing.
            return np.full(2, -np.inf)
        ends = special.gammaincinv(total + a, [tail(level), 1 - tail(level)])
        return np.asarray(ends / (self.exposure + b))


def _optimum(kind: Kind, total: float, time: float) -> Estimate:
    """The peak of rate^total·exp(−rate·time)."""
    if total < 0:
        why = "The posterior density grows without limit as the rate → 0: it has no mode."
        return Estimate.missing(kind, ["rate"], "not_converged", why)
    sd = math.sqrt(total or 1) / time
    return single_optimum(kind, "rate", total / time, sd, lambda r: count_deviance(total, r * time))


def _log_kernel(total: float, time: float) -> Callable[[Array], Array]:
    return on_support(lambda rate: special.xlogy(total, rate * time) - rate * time, POSITIVE)
