"""A proportion, from successes among trials."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bothways.results import DEFAULT_LEVEL, Array, Block, Theory
from bothways.results.levels import normal_quantile
from bothways.solvers.distributions import tail
from bothways.solvers.families import Beta, log_binomial
from bothways.solvers.single import Counted, Counts
from bothways.validate.counting import binomial_input


def binomial(k: ArrayLike, n: ArrayLike, prior: ArrayLike = (1, 1)) -> "Proportion":
    """k ~ Binomial(n, p), with the prior p ~ Beta(a, b). Several batches are pooled.

    The MLE is k/n, with variance p(1 − p)/n, and the MAP is (k + a − 1)/(n + a + b − 2).
    """
    k, n, (a, b) = binomial_input(k, n, prior)
    hits, misses = float(k.sum()), float((n - k).sum())
    return Proportion.solve(
        "p",
        likelihood=Beta(hits + 1, misses + 1),
        posterior=Beta(hits + a, misses + b),
        log_likelihood=lambda p: log_binomial(k, n, p).sum(),
        log_prior=Beta(a, b).log_pdf,
        prior="uniform on p" if a == b == 1 else f"Beta({a:g}, {b:g}) on p",
        n=int(hits + misses),
        successes=int(hits),
        shapes=(a, b),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Proportion(Counted):
    title = "Confidence intervals for p"
    named: ClassVar = {
        "Wald": "wald",
        "Wilson": "wilson",
        "Clopper–Pearson": "clopper_pearson",
        "Jeffreys": "jeffreys",
    }

    successes: int
    shapes: tuple[float, float]

    def wald(self, level: float = DEFAULT_LEVEL) -> Array:
        """p̂ ± z·√(p̂(1 − p̂)/n), clipped to [0, 1]. It has no width if k is 0 or n."""
        p = self.successes / self.n
        half = normal_quantile(level) * math.sqrt(p * (1 - p) / self.n)
        return np.clip([p - half, p + half], 0, 1)

    def wilson(self, level: float = DEFAULT_LEVEL) -> Array:
        """Every p that is within z of its own sd, √(p(1 − p)/n), of p̂."""
        k, n, z = self.successes, self.n, normal_quantile(level)
        high = (k + z**2 / 2 + z * math.sqrt(k * (n - k) / n + z**2 / 4)) / (n + z**2)
        return self._closed(k**2 / (n * (n + z**2)) / high, high)

    def clopper_pearson(self, level: float = DEFAULT_LEVEL) -> Array:
        """Every p that neither binomial tail rejects. It never covers less than `level`."""
        k, n, out = self.successes, self.n, tail(level)
        return self._closed(Beta(k, n - k + 1).ppf(out), Beta(k + 1, n - k).ppf(1 - out))

    def jeffreys(self, level: float = DEFAULT_LEVEL) -> Array:
        """The central interval under a Beta(½, ½) prior, extended to 0 if k = 0 or 1 if k = n."""
        k, n = self.successes, self.n
        return self._closed(*Beta(k + 0.5, n - k + 0.5).central(level))

    def coverage(self, method: str, p: ArrayLike, level: float = DEFAULT_LEVEL) -> Array:
        """The exact chance, in n trials at each true `p`, that the interval holds `p`.

        `method` is "wald", "wilson", "clopper_pearson", "jeffreys", "profile" or "credible".
        """
        return self._coverage(method, p, level)

    def extras(self) -> list[Block]:
        p = float(self.posterior.value[0])
        covers = (f"{label} {self.coverage(key, p, 0.95):.1%}" for label, key in self.named.items())
        sentence = f"Exact coverage of the 95% intervals if p is {p:.4g}: {', '.join(covers)}."
        return [*super().extras(), sentence]

    def _closed(self, low: float, high: float) -> Array:
        return np.array([low if self.successes else 0.0, high if self.successes < self.n else 1.0])

    def _counts(self, truths: Array) -> Counts:
        return Counts(partial(stats.binom.cdf, n=self.n, p=truths), most=self.n)

    def _seeing(self, count: int) -> Self:
        (a, b), misses = self.shapes, self.n - count
        likelihood, posterior = Beta(count + 1, misses + 1), Beta(count + a, misses + b)
        return replace(
            self, successes=count, likelihood_shape=likelihood, posterior_shape=posterior
        )

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        (p,) = values
        return self._moments(estimator, p, 0, bound=p * (1 - p) / self.n)

    def _over_prior(self, estimator: str) -> Theory | None:
        return self._moments(estimator, *Beta(*self.shapes).moments(), bound=math.nan)

    def _moments(self, estimator: str, p: float, scatter: float, bound: float) -> Theory | None:
        """Each estimate is (k + hits)/(n + hits + misses). `scatter` is the truth's variance."""
        (a, b), n = self.shapes, self.n
        hits, misses = {"mle": (0, 0), "map": (a - 1, b - 1), "posterior": (a, b)}[estimator]
        if min(hits, misses) < 0:
            return None
        total, variance = n + hits + misses, (p * (1 - p) - scatter) / n
        return self._affine(estimator, p, n / total, hits / total, variance, bound, scatter)
