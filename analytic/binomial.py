"""A proportion, from successes among trials."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bothways.results import DEFAULT_LEVEL, Array, Block
from bothways.results.levels import normal_quantile
from bothways.solvers.counts import Conjugate, Counts
from bothways.solvers.distributions import tail
from bothways.solvers.families import Beta, log_binomial
from bothways.validate.counting import binomial_input


def binomial(k: ArrayLike, n: ArrayLike, prior: ArrayLike = (1, 1)) -> "Proportion":
    """k ~ Binomial(n, p), with the prior p ~ Beta(a, b). Several batches are pooled.

    The MLE is k/n, with variance p(1 − p)/n, and the MAP is (k + a − 1)/(n + a + b − 2).

    Returns a Solution for `p`. It also has the intervals `wald`, `wilson`, `clopper_pearson` and
    `jeffreys`, and their exact `coverage`.

    >>> print(bw.analytic.binomial(3, 12).wilson(0.95))
    """
    k, n, (a, b) = binomial_input(k, n, prior)
    hits, misses = float(k.sum()), float((n - k).sum())
    return Proportion.solve(
        "p",
        likelihood=Beta(hits + 1, misses + 1),
        posterior=Beta(hits + a, misses + b),
        log_likelihood=lambda p: log_binomial(k, n, p).sum(),
        prior="uniform on p" if a == b == 1 else f"Beta({a:g}, {b:g}) on p",
        n=int(hits + misses),
        count=int(hits),
        exposure=hits + misses,
        prior_shape=Beta(a, b),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Proportion(Conjugate):
    title = "Confidence intervals for p"
    named = (
        ("Wald", "wald"),
        ("Wilson", "wilson"),
        ("Clopper–Pearson", "clopper_pearson"),
        ("Jeffreys", "jeffreys"),
    )

    @property
    def successes(self) -> int:
        return self.count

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
        return super().coverage(method, p, level)

    def extras(self) -> list[Block]:
        p = float(self.posterior.value[0])
        covers = (f"{label} {self.coverage(key, p, 0.95):.1%}" for label, key in self.named)
        sentence = f"Exact coverage of the 95% intervals if p is {p:.4g}: {', '.join(covers)}."
        return [*super().extras(), sentence]

    def _closed(self, low: float, high: float) -> Array:
        return np.array([low if self.successes else 0.0, high if self.successes < self.n else 1.0])

    def _counts(self, truths: Array) -> Counts:
        return Counts(partial(stats.binom.cdf, n=self.n, p=truths), self.n * truths, most=self.n)
