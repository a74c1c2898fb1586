"""One parameter from one count, where the coverage of any interval is an exact sum."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Array, Theory
from bothways.solvers.families import Beta, Gamma
from bothways.solvers.single import Single
from bothways.validate.arrays import numbers, require

# A count is within SDS·√mean + MORE of its mean, but for a chance below 1e-16.
SDS, MORE = 9, 25


def likely_counts(means: ArrayLike, most: float = math.inf) -> range:
    """All that a Poisson or binomial count may be, at any of these `means`."""
    mean = np.asarray(means)
    reach = SDS * np.sqrt(mean) + MORE
    last = int(min(np.max(mean + reach, initial=0), most))
    return range(int(max(np.min(mean - reach, initial=last), 0)), last + 1)


class Counts(NamedTuple):
    """A count's distribution, binomial or Poisson, at each of some truths."""

    cdf: Callable[[Any], Array]
    mean: Array
    most: float = math.inf

    @classmethod
    def poisson(cls, mean: Array) -> Self:
        return cls(partial(stats.poisson.cdf, mu=mean), mean)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Counted(Single):
    """The data come down to one `count`, so that coverage is a sum over the counts."""

    count: int

    def _seeing(self, count: int) -> Self:
        """This solution with the shapes, and so the intervals, that another count would give."""
        more = count - self.count
        likelihood, posterior = self.likelihood_shape.plus(more), self.posterior_shape.plus(more)
        return replace(self, count=count, likelihood_shape=likelihood, posterior_shape=posterior)

    def _counts(self, truths: Array) -> Counts:
        """At each of `truths`."""
        raise NotImplementedError

    def coverage(self, method: str, truths: ArrayLike, /, level: float = DEFAULT_LEVEL) -> Array:
        """The exact chance, at each of `truths`, that the interval holds it.

        `method` is the name of one of this solution's intervals, or "profile" or "credible".
        """
        methods = [*(method for _, method in self.named), "profile", "credible"]
        if method not in methods:
            shown = ", ".join(name for name in methods if not name.startswith("_"))
            raise InputError(f"method must be one of {shown}, but it is {method!r}")
        ((name, (low, high)),) = self.support.items()
        values = numbers(name, truths)
        rule = (
            "must not be negative" if math.isinf(high) else f"must be between {low:g} and {high:g}"
        )
        require(name, values, (low <= values) & (values <= high), rule)
        return self._chance(lambda seen: seen._ends(method, level), values)

    def _covers(self, truth: float, estimator: str, method: str, level: float) -> Any:
        return self._chance(lambda seen: seen._quoted(estimator, method, level), np.array(truth))

    def _chance(self, interval: Callable[[Self], Array], truths: Array) -> Array:
        """Both ends rise with the count, so the counts that cover are a run, found by bisection."""
        counts, ends = self._counts(truths), cache(lambda k: interval(self._seeing(k)))
        likely = likely_counts(counts.mean, counts.most)
        first = [bisect_left(likely, truth, key=lambda k: ends(k)[1]) for truth in truths.flat]
        after = [bisect_right(likely, truth, key=lambda k: ends(k)[0]) for truth in truths.flat]
        below = [counts.cdf(likely.start + np.reshape(k, truths.shape) - 1) for k in (first, after)]
        return np.asarray(np.maximum(below[1] - below[0], 0))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Conjugate(Counted):
    """The count has the mean `exposure`·truth, and the prior acts as further data.

    So each estimate is (count + added)/(exposure + longer).
    """

    exposure: float
    prior_shape: Beta | Gamma

    @classmethod
    def solve(cls, name: str, **more: Any) -> Self:
        """By Bayes's theorem, evidence = likelihood × prior / posterior at any one point."""
        prior, posterior = more["prior_shape"], more["posterior"]
        if prior.proper:
            x = min(posterior.moments()[0], math.nextafter(posterior.support[1], 0))
            ratio = prior.log_pdf(x) - posterior.log_pdf(x)
            more["log_evidence"] = float(more["log_likelihood"](x) + ratio)
        return super().solve(name, log_prior=prior.log_pdf, **more)

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        return self._moments(estimator, values[0], scatter=0)

    def _over_prior(self, estimator: str) -> Theory | None:
        prior = self.prior_shape
        return self._moments(estimator, *prior.moments()) if prior.proper else None

    def _moments(self, estimator: str, truth: float, scatter: float) -> Theory | None:
        """`truth` and `scatter` are the truth's mean and variance."""
        if (worth := (0, 0) if estimator == "mle" else self.prior_shape.worth(estimator)) is None:
            return None
        added, total = worth[0], self.exposure + worth[1]
        trials = isinstance(self.prior_shape, Beta)
        variance = (truth * (1 - truth) - scatter if trials else truth) / self.exposure
        gain, bound = self.exposure / total, math.nan if scatter else variance
        return self._affine(estimator, truth, gain, added / total, variance, bound, scatter)
