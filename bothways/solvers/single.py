"""The builder for one parameter, with its named intervals and their exact coverage."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bothways.errors import InputError
from bothways.results import (
    DEFAULT_LEVEL,
    Array,
    Block,
    Heading,
    Kind,
    PointEstimate,
    Posterior,
    Solution,
    Table,
    Theory,
)
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent, span
from bothways.results.truth import Bounds
from bothways.solvers.distributions import tail
from bothways.solvers.families import Family
from bothways.solvers.profiles import Refitting
from bothways.solvers.theory import theory_from
from bothways.validate.arrays import numbers, require

LEVELS_SHOWN = (DEFAULT_LEVEL, 0.9, 0.95)


class Counts(NamedTuple):
    """A count's distribution, which passes `most` with a chance below 1e-16."""

    cdf: Callable[[Any], Array]
    most: int

    @classmethod
    def poisson(cls, means: Array) -> Self:
        largest = float(np.max(means, initial=0))
        most = math.ceil(largest + 9 * math.sqrt(largest) + 25)
        return cls(partial(stats.poisson.cdf, mu=means), most)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Single(Solution):
    """A solution for one parameter. Each of its intervals is an array (low, high).

    `named` maps the label of each interval in the table under `title` to the name of its method.
    """

    title: ClassVar[str]
    named: ClassVar[Mapping[str, str]]

    likelihood_shape: Family
    posterior_shape: Family

    @classmethod
    def solve(
        cls,
        name: str,
        *,
        likelihood: Family,
        posterior: Family,
        log_likelihood: Callable[[float], Any],
        log_prior: Callable[[float], Any] = lambda x: 0.0,
        support: Bounds | None = None,
        why_improper: str = "",
        notes: tuple[str, ...] = (),
        **fields: Any,
    ) -> Self:
        """`log_likelihood` and `log_prior` have their constants, and give the optima's heights.

        `support` is the parameter's range, if the data narrow that of `likelihood`.
        """

        def optimum(kind: Kind, shape: Family, log_density: Callable[[float], Any]) -> Any:
            best = shape.mode
            if not shape.peaked:
                rising = f"The posterior density grows without limit as {name} → {best:g}"
                why = why_improper if math.isinf(best) else f"{rising}: it has no mode."
                return PointEstimate.missing(kind, [name], "not_converged", why)
            cov = np.array([[math.nan if best in shape.support else shape.error**2]])
            along = _Along(np.array([best], dtype=float), shape)
            return along.estimate(kind, [name], log_density(best), cov=cov, notes=notes)

        return cls(
            mle=optimum("mle", likelihood, log_likelihood),
            map=optimum("map", posterior, lambda x: log_likelihood(x) + log_prior(x)),
            posterior=posterior.posterior(name)
            if posterior.proper
            else Posterior.missing("posterior", [name], "improper", why_improper),
            method=posterior.method,
            log_likelihood=likelihood.log_density,
            support={name: support or likelihood.support},
            likelihood_shape=likelihood,
            posterior_shape=posterior,
            **fields,
        )

    def upper_limit(self, level: float = DEFAULT_LEVEL) -> float:
        """The Bayesian limit: the posterior has `level` of its mass below it."""
        tail(level)
        return float(self.posterior.quantile(0, level))

    def extras(self) -> list[Block]:
        rows = [
            (label, *(span(*self._ends(method, level)) for level in LEVELS_SHOWN))
            for label, method in self.named.items()
        ]
        return [Heading(self.title), Table(("method", *map(percent, LEVELS_SHOWN)), rows)]

    def _ends(self, method: str, level: float) -> Array:
        """Any interval by name. One that does not exist lies below every truth."""
        shape = self.posterior_shape
        match method:
            case "profile":
                return self.likelihood_shape.profile_interval(level)
            case "credible":
                return shape.central(level) if shape.proper else np.full(2, -np.inf)
            case "upper_limit":
                return np.array([0, shape.ppf(1 - 2 * tail(level))])
        return np.asarray(getattr(self, method)(level))

    def _theory(self, estimator: str, truth: float, **moments: float) -> Theory:
        """From the `moments` that `theory_from` takes, at a fixed truth."""
        coverage = partial(self._study_coverage, truth, estimator)
        return theory_from(self.mle.names, truth, **moments, exact=True, coverage=coverage)

    def _affine(
        self,
        estimator: str,
        truth: float,
        gain: float,
        offset: float,
        variance: float,
        bound: float,
        scatter: float = 0.0,
    ) -> Theory:
        """The theory of the estimate offset + gain·u, where u is unbiased with this `variance`.

        With truths drawn from the prior, `truth` is their mean and `scatter` their variance.
        """
        return theory_from(
            self.mle.names,
            truth,
            bias=offset + (gain - 1) * truth,
            variance=gain**2 * variance + (1 - gain) ** 2 * scatter,
            bound=bound,
            truth_variance=(2 * gain - 1) * scatter,
            coverage=partial(self._study_coverage, None if scatter else truth, estimator),
        )

    def _study_coverage(
        self, truth: float | None, estimator: str, method: str, level: float
    ) -> Array:
        """As `Theory.coverage`. Over the prior, a credible interval covers what it says."""
        if method not in (["credible"] if estimator == "posterior" else ["wald", "profile"]):
            return np.full(1, np.nan)
        if truth is None:
            return np.array([level if method == "credible" else np.nan])
        return np.full(1, self._covers(truth, estimator, method, level), dtype=float)

    def _covers(self, truth: float, estimator: str, method: str, level: float) -> Any:
        """The chance that the interval which goes with `estimator` holds `truth`."""
        return math.nan

    def _quoted(self, estimator: str, method: str, level: float) -> Array:
        """The interval that goes with `estimator`. On a bound, Wald's lies beyond that bound."""
        shape = self.likelihood_shape if estimator == "mle" else self.posterior_shape
        if method == "credible":
            return self._ends(method, level)
        if method == "profile":
            return shape.profile_interval(level)
        if shape.mode in shape.support:
            return np.full(2, -np.inf if shape.mode == shape.support[0] else np.inf)
        half = normal_quantile(level) * shape.error
        return np.clip([shape.mode - half, shape.mode + half], *shape.support)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scale(Single):
    """A scale with the prior 1/scale: an interval covers as often as it is credible."""

    def _covers(self, truth: float, estimator: str, method: str, level: float) -> Any:
        return np.diff(self.posterior.cdf(0, self._quoted(estimator, method, level)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Counted(Single):
    """The data come down to one count, so that coverage is a sum over the counts."""

    def _seeing(self, count: int) -> Self:
        """This solution with the shapes, and so the intervals, that another count would give."""
        raise NotImplementedError

    def _counts(self, truths: Array) -> Counts:
        """At each of `truths`."""
        raise NotImplementedError

    def _coverage(self, method: str, truths: ArrayLike, level: float) -> Array:
        methods = [*self.named.values(), "profile", "credible"]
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
        (cdf, most), ends = self._counts(truths), cache(lambda k: interval(self._seeing(k)))
        counts = range(most + 1)
        first = [bisect_left(counts, truth, key=lambda k: ends(k)[1]) for truth in truths.flat]
        after = [bisect_right(counts, truth, key=lambda k: ends(k)[0]) for truth in truths.flat]
        below = [cdf(np.reshape(k, truths.shape) - 1) for k in (first, after)]
        return np.asarray(np.maximum(below[1] - below[0], 0))


@dataclass(frozen=True, eq=False)
class _Along(Refitting):
    shape: Family

    def held(self, elements: list[int], values: Array) -> Array:
        return -2 * self.shape.log_density(values)

    def intervals(self, level: float) -> Array:
        return self.shape.profile_interval(level)[None]
