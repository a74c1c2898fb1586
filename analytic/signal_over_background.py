"""A signal on top of a known background, from one count."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bothways.analytic._cut import cut_posterior
from bothways.analytic._feldman_cousins import poisson_interval
from bothways.analytic._moments import theory_from
from bothways.analytic._profiles import POSITIVE, count_deviance, on_support, single_optimum
from bothways.analytic._single import chosen, count_ceiling, count_coverage, interval_table, tail
from bothways.analytic._truth import truth_vector
from bothways.results import DEFAULT_LEVEL, Array, Block, Estimate, Kind, Solution, Theory
from bothways.validate.arrays import numbers, require
from bothways.validate.counting import signal_input

# Past this count SciPy's Gamma density has too few digits left for the moments.
LARGEST_CLOSED_FORM = 1e5


def signal_over_background(n: float, background: float) -> "Signal":
    """n ~ Poisson(signal + background), with a flat prior on signal ≥ 0.

    MLE, MAP   max(n − background, 0), with variance n
    posterior  signal + background ~ Gamma(n + 1), cut off below the background
    """
    count, b = signal_input(n, background)
    log_likelihood = on_support(lambda signal: -_deviance(count, b, signal) / 2, POSITIVE)

    def moments(at_zero: float) -> tuple[float, float]:
        lift, excess = b * at_zero, count + 1 - b
        return excess + lift, count + 1 + lift * (1 - excess - lift)

    whole = stats.gamma(count + 1, loc=-b) if count <= LARGEST_CLOSED_FORM else None
    start = max(count - b, b / max(b - count, math.sqrt(b), 1))
    posterior, method = cut_posterior("signal", whole, moments, log_likelihood, start)
    return Signal(
        mle=_optimum("mle", count, b),
        map=_optimum("map", count, b),
        posterior=posterior,
        n=1,
        prior="flat on signal ≥ 0",
        method=method,
        log_likelihood=log_likelihood,
        count=int(count),
        background=b,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Signal(Solution):
    count: int
    background: float

    def feldman_cousins(self, level: float = DEFAULT_LEVEL, published: bool = True) -> Array:
        """(low, high), as in Feldman and Cousins' tables.

        Those lift the upper end so that it never rises with the background: 1.08 for no counts
        over 3 at 90%. `published=False` gives the plain construction, 0.95 there.
        """
        return poisson_interval(self.count, self.background, level, published)

    def upper_limit(self, level: float = DEFAULT_LEVEL) -> float:
        """The Bayesian limit: the posterior has `level` of its mass below it."""
        tail(level)
        return float(self.posterior.quantile(0, level))

    def coverage(self, method: str, signal: ArrayLike, level: float = DEFAULT_LEVEL) -> Array:
        """The exact chance, at each true `signal`, that the interval holds it.

        `method` is "feldman_cousins", "upper_limit", "profile" or "credible".
        """
        truths, b, out = numbers("signal", signal), self.background, tail(level)
        require("signal", truths, truths >= 0, "must not be negative")
        methods: dict[str, Callable[[int], Any]] = {
            "feldman_cousins": lambda count: poisson_interval(count, b, level, published=True),
            "upper_limit": lambda count: _quantiles(count, b, [0, level]),
            "profile": lambda count: _optimum("mle", count, b).interval(level)[0],
            "credible": lambda count: _quantiles(count, b, [out, 1 - out]),
        }
        means = truths + b
        ends = chosen(method, methods)
        return count_coverage(ends, truths, stats.poisson(means), count_ceiling(means))

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        if truth == "prior" or estimator == "posterior":
            return None
        signal = truth_vector(truth, ["signal"]).item()
        # Counts up to `last` give an estimate of zero; the rest are off by count − mean.
        mean, last = signal + self.background, math.floor(self.background)
        count = stats.poisson(mean)
        bias = mean * count.pmf(last) - signal * count.cdf(last)
        mse = mean * (count.sf(last) + count.pmf(last) * (last + 1 - mean))
        mse += signal**2 * count.cdf(last)
        return theory_from(["signal"], signal, bias=bias, variance=mse - bias**2, bound=mean)

    def extras(self) -> list[Block]:
        methods: dict[str, Callable[[float], Array]] = {
            "Feldman–Cousins, as published": self.feldman_cousins,
            "Feldman–Cousins, plain": lambda level: self.feldman_cousins(level, published=False),
            "Bayesian upper limit": lambda level: np.array([0, self.upper_limit(level)]),
        }
        return [
            *interval_table("Intervals and limits for the signal", methods),
            "The published tables lift the plain construction's upper end, so that it never "
            "rises with the background.",
        ]


def _deviance(count: float, background: float, signal: Any) -> Any:
    if count > background:
        return count_deviance(count, signal + background)
    return 2 * (signal - (count * np.log1p(signal / background) if count else 0))


def _optimum(kind: Kind, count: float, background: float) -> Estimate:
    best, sd = max(count - background, 0.0), math.sqrt(count or 1)
    return single_optimum(kind, "signal", best, sd, lambda s: _deviance(count, background, s))


def _quantiles(count: int, background: float, probabilities: list[float]) -> Array:
    """Of the posterior after another count, without building all of it."""
    kept, q = special.gammaincc(count + 1, background), np.array(probabilities)
    if kept < 1e-280:
        return signal_over_background(count, background).posterior.quantile(0, q) * (q > 0)
    return np.where(q > 0, special.gammainccinv(count + 1, (1 - q) * kept) - background, 0)
