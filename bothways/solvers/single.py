"""The builder for one parameter, with its named intervals and its theory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from bothways.results import (
    DEFAULT_LEVEL,
    Array,
    Kind,
    PointEstimate,
    Posterior,
    Theory,
)
from bothways.results.levels import normal_quantile
from bothways.results.truth import POSITIVE, Bounds
from bothways.solvers.distributions import tail
from bothways.solvers.families import Family
from bothways.solvers.named import Named
from bothways.solvers.profiles import profiled_optimum
from bothways.solvers.theory import theory_from


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Single(Named):
    """A solution for one parameter. Each of its intervals is an array (low, high)."""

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
            return profiled_optimum(
                kind,
                [name],
                np.array([best], dtype=float),
                log_density(best),
                held=lambda _, values: -2 * shape.log_density(values),
                ends=lambda level: shape.profile_interval(level)[None],
                cov=np.array([[math.nan if best in shape.support else shape.error**2]]),
                notes=notes,
            )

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
        return super()._ends(method, level)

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
class Pivotal(Single):
    """The posterior is a pivot's distribution, so an interval covers as often as it is credible."""

    def _covers(self, truth: float, estimator: str, method: str, level: float) -> Any:
        return np.diff(self.posterior.cdf(0, self._quoted(estimator, method, level)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scale(Pivotal):
    """A scale with the prior 1/scale."""

    @classmethod
    def solve(cls, name: str, **more: Any) -> Self:
        return super().solve(
            name, log_prior=lambda x: -math.log(x), prior=f"1/{name}", support=POSITIVE, **more
        )
