"""A mean lifetime, from times of which some may be censored."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results import DEFAULT_LEVEL, Array, Block, Fact, Theory
from bothways.solvers.families import InverseGamma
from bothways.solvers.single import Scale
from bothways.validate.counting import lifetime_input

CENSORED = (
    "{} of the {} times are censored, and an exact interval would depend on the rule by which "
    "watching stopped"
)


def lifetime(t: ArrayLike, observed: ArrayLike | None = None) -> "Lifetime":
    """tᵢ ~ Exponential(mean τ), with the prior 1/τ. `observed` is false where tᵢ is censored.

    With T = Σt and d ends seen, the MLE is T/d, with variance τ²/d, and the MAP is T/(d + 1).

    Returns a Solution for `tau`. It also has `exact_interval`.

    >>> print(bw.analytic.lifetime([1, 2, 3, 6]).exact_interval(0.95))
    """
    t, seen = lifetime_input(t, observed)
    total, ended = float(t.sum()), int(seen.sum())
    return Lifetime.solve(
        "tau",
        likelihood=InverseGamma(ended - 1, total),
        posterior=InverseGamma(ended, total),
        log_likelihood=lambda tau: -ended * math.log(tau) - total / tau,
        why_improper="Every time is censored, so the longer the lifetime, the better it fits.",
        n=len(t),
        total_time=total,
        ended=ended,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lifetime(Scale):
    """`ended` of the `n` lives were seen to end, in `total_time` of watching."""

    title = "Confidence interval for tau"
    named = (("exact (χ²)", "exact_interval"),)

    total_time: float
    ended: int

    def exact_interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high), from T/τ ~ Gamma(n). It equals the credible interval."""
        if self.ended < self.n:
            raise InputError(CENSORED.format(self.n - self.ended, self.n))
        return InverseGamma(self.n, self.total_time).central(level)

    def own_facts(self, level: float) -> list[Fact]:
        if censored := self.n - self.ended:
            return [Fact("Note", f"{CENSORED.format(censored, self.n)}.")]
        return super().own_facts(level)

    def extras(self) -> list[Block]:
        return super().extras() if self.ended == self.n else []

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """For experiments that each stop when `ended` lives have ended."""
        divisor = self.ended + {"mle": 0, "map": 1, "posterior": -1}[estimator]
        if min(divisor, self.ended) < 1:
            return None
        variance = values[0] ** 2 / self.ended
        return self._affine(estimator, values[0], self.ended / divisor, 0, variance, variance)
