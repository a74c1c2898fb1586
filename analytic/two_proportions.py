"""Two proportions, and their difference."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.analytic.binomial import Proportion, binomial
from bothways.results import DEFAULT_LEVEL, Array, Fact
from bothways.results.levels import normal_quantile
from bothways.solvers.difference import Difference
from bothways.solvers.families import Beta
from bothways.solvers.two_samples import TwoSamples
from bothways.validate.counting import two_proportions_input

SDS, MORE = 40, 400  # a table beyond SDS·sd + MORE of the mean has a chance that no float holds
TIE = 1e-9  # tables whose chances differ by less than this share are equally likely
WIDEST_SUM = 2e4  # in counts: with a larger sd, Fisher's p is the likelihood ratio's to about 1e-4


def two_proportions(k: ArrayLike, n: ArrayLike, prior: ArrayLike = (1, 1)) -> "TwoProportions":
    """kᵢ ~ Binomial(nᵢ, pᵢ) in two groups, with the prior Beta(a, b) on each. n may be one number.

    The MLE is kᵢ/nᵢ, and the posteriors are independent: Beta(kᵢ + a, nᵢ − kᵢ + b).

    Returns a Solution for `p[0]` and `p[1]`, which gives their `difference`, p[1] − p[0], by name.
    It also has Fisher's two-sided `fisher_p`, the posterior's `probability_better` that p[1] is the
    larger, and the intervals `wald` and `newcombe` for the difference.

    >>> exact = bw.analytic.two_proportions([7, 14], 20)
    >>> print(exact.fisher_p, exact.probability_better, exact.newcombe(0.95))
    """
    k, n, prior = two_proportions_input(k, n, prior)
    parts = binomial(k[0], n[0], prior), binomial(k[1], n[1], prior)
    a, b = k + prior[0], n - k + prior[1]
    # Floats are finer near 0 than near 1, and the chances of failure have the opposite difference.
    laws = map(Beta, a, b) if a.sum() <= b.sum() else map(Beta, b[::-1], a[::-1])
    difference = Difference(next(laws), next(laws))
    return TwoProportions.solve(
        parts, difference, prior=parts[0].prior.replace("on p", "on each p")
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TwoProportions(TwoSamples):
    title = "Confidence intervals for the difference"
    named = (("Wald", "wald"), ("Newcombe", "newcombe"))

    parts: tuple[Proportion, Proportion]

    @cached_property
    def fisher_p(self) -> float:
        """With equal p and these totals, the chance of a table that is no likelier than this."""
        (k, n), (other, m) = ((float(part.successes), float(part.n)) for part in self.parts)
        hits, share = k + other, n / (n + m)
        sd = math.sqrt(hits * share * (1 - share) * (n + m - hits) / (n + m - 1))
        if sd > WIDEST_SUM:
            return float(special.chdtrc(1, self.mle.profile("difference", [0]).deviance[0]))
        mean, reach = round(hits * share), int(SDS * sd) + MORE
        x = np.arange(max(0, hits - m, mean - reach), min(n, hits, mean + reach) + 1, dtype=float)
        # Each table's hypergeometric chance, from that of the one before.
        ratios = (n - x[:-1]) * (hits - x[:-1]) / (x[1:] * (m - hits + x[1:]))
        chances = special.softmax(np.append(0, np.cumsum(np.log(ratios))))
        return min(float(chances[chances <= chances[x == k].sum() * (1 + TIE)].sum()), 1.0)

    @property
    def probability_better(self) -> float:
        """The posterior probability that p[1] > p[0]."""
        return 1 - float(self.posterior.cdf("difference", 0))

    def wald(self, level: float = DEFAULT_LEVEL) -> Array:
        """d ± z·√Σ p̂(1 − p̂)/n, clipped to [−1, 1]. A group with k = 0 or n adds no width."""
        p, n = self.mle.value, [part.n for part in self.parts]
        half = normal_quantile(level) * math.sqrt(np.sum(p * (1 - p) / n))
        return np.asarray(np.clip(p[1] - p[0] + np.array([-half, half]), -1, 1))

    def newcombe(self, level: float = DEFAULT_LEVEL) -> Array:
        """The distances to the ends of the two Wilson intervals, added in quadrature."""
        p = self.mle.value
        first, second = (part.wilson(level) - own for part, own in zip(self.parts, p, strict=True))
        return np.asarray(p[1] - p[0] + np.hypot(first[::-1], second) * [-1, 1])

    def own_facts(self, level: float) -> list[Fact]:
        return [
            Fact("Fisher's exact test", f"two-sided p = {self.fisher_p:.5g}, for p[0] = p[1]."),
            self._second_is_larger(),
            *super().own_facts(level),
        ]

    @staticmethod
    def _deviance(part: Proportion, kind: str, values: Array) -> Array:
        shape = part.likelihood_shape if kind == "mle" else part.posterior_shape
        return np.asarray(shape.deviance(values))
