"""A proportion, from successes among trials."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bothways.analytic._moments import affine_theory
from bothways.analytic._profiles import count_deviance, on_support, single_optimum
from bothways.analytic._single import (
    chosen,
    count_coverage,
    interval_table,
    single_posterior,
    tail,
)
from bothways.analytic._truth import truth_vector
from bothways.results import DEFAULT_LEVEL, Array, Block, Estimate, Kind, Solution, Theory
from bothways.results.levels import normal_quantile
from bothways.validate.arrays import numbers, require
from bothways.validate.counting import binomial_input

UNIT = (0.0, 1.0)


def binomial(k: ArrayLike, n: ArrayLike, prior: ArrayLike = (1, 1)) -> "Proportion":
    """k ~ Binomial(n, p), with the prior p ~ Beta(a, b). Several batches are pooled.

    MLE        k/n, with variance p(1 − p)/n
    MAP        (k + a − 1)/(n + a + b − 2)
    posterior  Beta(k + a, n − k + b)
    """
    successes, tries, shapes = binomial_input(k, n, prior)
    a, b = map(float, shapes)
    hits, misses = float(successes.sum()), float((tries - successes).sum())
    return Proportion(
        mle=_optimum("mle", hits, misses),
        map=_optimum("map", hits + (a - 1), misses + (b - 1)),
        posterior=single_posterior(
            "p", stats.beta(hits + a, misses + b), _log_kernel(hits + (a - 1), misses + (b - 1))
        ),
        n=int(hits + misses),
        prior="uniform on p" if a == b == 1 else f"Beta({a:g}, {b:g}) on p",
        log_likelihood=_log_kernel(hits, misses),
        successes=int(hits),
        shapes=(a, b),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Proportion(Solution):
    """Each interval is an array (low, high)."""

    successes: int
    shapes: tuple[float, float]

    def wald(self, level: float = DEFAULT_LEVEL) -> Array:
        """p̂ ± z·√(p̂(1 − p̂)/n), clipped to [0, 1]. It has no width if k is 0 or n."""
        p = self.successes / self.n
        half = normal_quantile(level) * math.sqrt(p * (1 - p) / self.n)
        return np.clip([p - half, p + half], *UNIT)

    def wilson(self, level: float = DEFAULT_LEVEL) -> Array:
        """Every p that is within z of its own sd, √(p(1 − p)/n), of p̂."""
        k, n, z = self.successes, self.n, normal_quantile(level)
        high = (k + z**2 / 2 + z * math.sqrt(k * (n - k) / n + z**2 / 4)) / (n + z**2)
        return self._closed(k**2 / (n * (n + z**2)) / high, high)

    def clopper_pearson(self, level: float = DEFAULT_LEVEL) -> Array:
        """Every p that neither binomial tail rejects. It never covers less than `level`."""
        k, n, out = self.successes, self.n, tail(level)
        low = special.betaincinv(k, n - k + 1, out) if k else 0.0
        return self._closed(low, special.betainccinv(k + 1, n - k, out) if k < n else 1.0)

    def jeffreys(self, level: float = DEFAULT_LEVEL) -> Array:
        """The central interval under a Beta(½, ½) prior, extended to 0 if k = 0 or 1 if k = n."""
        a, b, out = self.successes + 0.5, self.n - self.successes + 0.5, tail(level)
        return self._closed(special.betaincinv(a, b, out), special.betainccinv(a, b, out))

    def coverage(self, method: str, p: ArrayLike, level: float = DEFAULT_LEVEL) -> Array:
        """The exact chance, in n trials at each true `p`, that the interval holds `p`.

        `method` is "wald", "wilson", "clopper_pearson", "jeffreys", "profile" or "credible".
        """
        truths = numbers("p", p)
        require("p", truths, (truths >= 0) & (truths <= 1), "must be between 0 and 1")
        interval = chosen(method, METHODS)

        def ends(k: int) -> Array:
            return interval(replace(self, successes=k), level)

        return count_coverage(ends, truths, stats.binom(self.n, truths), self.n)

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        (a, b), n = self.shapes, self.n
        if estimator == "map" and min(a, b) < 1:
            return None
        hits, misses = {"mle": (0, 0), "map": (a - 1, b - 1), "posterior": (a, b)}[estimator]
        if truth == "prior":
            p, variance, bound = a / (a + b), a * b / (a + b) ** 2 / (a + b + 1), math.nan
        else:
            p, variance = truth_vector(truth, ["p"]).item(), 0.0
            bound = p * (1 - p) / n
        total, noise = n + hits + misses, (p * (1 - p) - variance) / n
        return affine_theory("p", hits / total, n / total, p, variance, noise, bound)

    def extras(self) -> list[Block]:
        labels = {
            "Wald": "wald",
            "Wilson": "wilson",
            "Clopper–Pearson": "clopper_pearson",
            "Jeffreys": "jeffreys",
        }
        p = float(self.posterior.value[0])
        covers = (f"{label} {self.coverage(key, p, 0.95):.1%}" for label, key in labels.items())
        methods = {label: partial(METHODS[key], self) for label, key in labels.items()}
        return [
            *interval_table("Confidence intervals for p", methods),
            f"Exact coverage of the 95% intervals if p is {p:.4g}: {', '.join(covers)}.",
        ]

    def _closed(self, low: float, high: float) -> Array:
        return np.array([low if self.successes else 0.0, high if self.successes < self.n else 1.0])

    def _profile(self, level: float) -> Array:
        return _optimum("mle", self.successes, self.n - self.successes).interval(level).ravel()

    def _credible(self, level: float) -> Array:
        a, b = self.shapes[0] + self.successes, self.shapes[1] + self.n - self.successes
        return np.asarray(special.betaincinv(a, b, [tail(level), 1 - tail(level)]))


METHODS: dict[str, Callable[[Proportion, float], Array]] = {
    "wald": Proportion.wald,
    "wilson": Proportion.wilson,
    "clopper_pearson": Proportion.clopper_pearson,
    "jeffreys": Proportion.jeffreys,
    "profile": Proportion._profile,
    "credible": Proportion._credible,
}


def _optimum(kind: Kind, hits: float, misses: float) -> Estimate:
    """The peak of p^hits·(1 − p)^misses."""
    if min(hits, misses) < 0:
        why = f"The posterior density grows without limit as p → {int(hits >= 0)}: it has no mode."
        return Estimate.missing(kind, ["p"], "not_converged", why)
    total = hits + misses

    def deviance(p: float) -> Any:
        # A small p is lost in 1 − p, so with no hits the logarithm is taken directly.
        if hits == 0:
            return -2 * special.xlog1py(misses, -p)
        return count_deviance(hits, total * p) + count_deviance(misses, total * (1 - p))

    sd = math.sqrt(hits * misses / total**3) or 1 / total
    return single_optimum(kind, "p", hits / total, sd, deviance, UNIT)


def _log_kernel(hits: float, misses: float) -> Callable[[Array], Array]:
    return on_support(lambda p: special.xlogy(hits, p) + special.xlog1py(misses, -p), UNIT)
