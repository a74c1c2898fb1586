"""A mean lifetime, from times of which some may be censored."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bothways.analytic._moments import affine_theory
from bothways.analytic._profiles import count_deviance, on_support, single_optimum
from bothways.analytic._single import interval_table, single_posterior, tail
from bothways.analytic._truth import truth_vector
from bothways.errors import InputError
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
from bothways.validate.counting import lifetime_input


def lifetime(t: ArrayLike, observed: ArrayLike | None = None) -> "Lifetime":
    """tᵢ ~ Exponential(mean τ), with the prior 1/τ. `observed` is false where tᵢ is censored.

    With T = Σt over all the times and d the number of ends seen, L = τ^(−d)·exp(−T/τ).

    MLE        T/d, with variance τ²/d
    MAP        T/(d + 1)
    posterior  inverse gamma, shape d and scale T
    """
    times, seen = lifetime_input(t, observed)
    total, ended = float(times.sum()), int(seen.sum())
    if ended:
        mle = _optimum("mle", ended, total)
        distribution = stats.invgamma(ended, scale=total)
        posterior = single_posterior("tau", distribution, _log_kernel(ended + 1, total))
    else:
        why = "Every time is censored, so the longer the lifetime, the better it fits."
        mle = Estimate.missing("mle", ["tau"], "not_converged", why)
        posterior = Posterior.missing("posterior", ["tau"], "improper", why)
    return Lifetime(
        mle=mle,
        map=_optimum("map", ended + 1, total),
        posterior=posterior,
        n=len(times),
        prior="1/tau",
        log_likelihood=_log_kernel(ended, total),
        total_time=total,
        ended=ended,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lifetime(Solution):
    """`ended` of the `n` lives were seen to end, in `total_time` of watching."""

    total_time: float
    ended: int

    def exact_interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high), from T/τ ~ Gamma(n). It equals the credible interval."""
        if self.ended < self.n:
            raise InputError(self._no_exact_interval())
        out = tail(level)
        pivots = [special.gammainccinv(self.n, out), special.gammaincinv(self.n, out)]
        return np.array([self.total_time / pivot for pivot in pivots])

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        """For experiments that each stop when `ended` lives have ended."""
        divisor = self.ended + {"mle": 0, "map": 1, "posterior": -1}[estimator]
        if truth == "prior" or min(divisor, self.ended) < 1:
            return None
        tau = truth_vector(truth, ["tau"]).item()
        variance = tau**2 / self.ended
        return affine_theory("tau", 0, self.ended / divisor, tau, 0, variance, variance)

    def extras(self) -> list[Block]:
        if self.ended < self.n:
            return [f"Note: {self._no_exact_interval()}."]
        return interval_table("Confidence interval for tau", {"exact (χ²)": self.exact_interval})

    def _no_exact_interval(self) -> str:
        return (
            f"{self.n - self.ended} of the {self.n} times are censored, and an exact interval "
            "would depend on the rule by which watching stopped"
        )


def _optimum(kind: Kind, power: int, total: float) -> Estimate:
    """The peak of τ^(−power)·exp(−total/τ)."""

    def deviance(tau: float) -> Any:
        return count_deviance(power, total / tau) if tau else math.inf

    return single_optimum(kind, "tau", total / power, total / power**1.5, deviance)


def _log_kernel(power: int, total: float) -> Callable[[Array], Array]:
    support = (np.finfo(float).tiny, math.inf)
    return on_support(lambda tau: -power * np.log(tau / total) - total / tau, support)
