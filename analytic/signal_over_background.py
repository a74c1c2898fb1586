"""A signal on top of a known background, from one count."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from numpy.typing import ArrayLike
from scipy import stats

from bothways.results import DEFAULT_LEVEL, Array, Block, Theory
from bothways.solvers.families import CutGamma, log_poisson
from bothways.solvers.feldman_cousins import poisson_interval
from bothways.solvers.single import Counted, Counts
from bothways.validate.counting import signal_input


def signal_over_background(n: float, background: float) -> "Signal":
    """n ~ Poisson(signal + background), with a flat prior on signal ≥ 0.

    The MLE and the MAP are max(n − background, 0), with variance n. In the posterior,
    signal + background ~ Gamma(n + 1), cut off below the background.
    """
    n, background = signal_input(n, background)
    return Signal.solve(
        "signal",
        likelihood=CutGamma(n, background),
        posterior=CutGamma(n, background),
        log_likelihood=lambda signal: log_poisson(n, signal + background),
        prior="flat on signal ≥ 0",
        n=1,
        count=int(n),
        background=background,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Signal(Counted):
    title = "Intervals and limits for the signal"
    named: ClassVar = {
        "Feldman–Cousins, as published": "feldman_cousins",
        "Feldman–Cousins, plain": "_plain_feldman_cousins",
        "Bayesian upper limit": "upper_limit",
    }

    count: int
    background: float

    def feldman_cousins(self, level: float = DEFAULT_LEVEL, published: bool = True) -> Array:
        """(low, high), as in Feldman and Cousins' tables.

        Those lift the upper end so that it never rises with the background: 1.08 for no counts
        over 3 at 90%. `published=False` gives the plain construction, 0.95 there.
        """
        return poisson_interval(self.count, self.background, level, published)

    def coverage(self, method: str, signal: ArrayLike, level: float = DEFAULT_LEVEL) -> Array:
        """The exact chance, at each true `signal`, that the interval holds it.

        `method` is "feldman_cousins", "upper_limit", "profile" or "credible".
        """
        return self._coverage(method, signal, level)

    def extras(self) -> list[Block]:
        return [
            *super().extras(),
            "The published tables lift the plain construction's upper end, so that it never "
            "rises with the background.",
        ]

    def _plain_feldman_cousins(self, level: float) -> Array:
        return self.feldman_cousins(level, published=False)

    def _counts(self, truths: Array) -> Counts:
        return Counts.poisson(truths + self.background)

    def _seeing(self, count: int) -> Self:
        shape = CutGamma(count, self.background)
        return replace(self, count=count, likelihood_shape=shape, posterior_shape=shape)

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """Counts up to `last` give an estimate of zero; the rest are off by count − mean."""
        if estimator == "posterior":
            return None
        (signal,), last = values, math.floor(self.background)
        mean = signal + self.background
        at_last, zeroed = math.exp(log_poisson(last, mean)), stats.poisson.cdf(last, mean)
        bias = mean * at_last - signal * zeroed
        mse = mean * (1 - zeroed + at_last * (last + 1 - mean)) + signal**2 * zeroed
        return self._theory(estimator, signal, bias=bias, variance=mse - bias**2, bound=mean)
