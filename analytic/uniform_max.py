"""The upper end of a uniform distribution."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import DEFAULT_LEVEL, Array, Block, Fact, Theory
from bothways.results.rounding import with_error
from bothways.solvers.families import Pareto
from bothways.solvers.single import Scale
from bothways.validate.counting import magnitudes

NO_PEAK = "The likelihood is zero below the largest x and falls above it: a cliff, not a peak."


def uniform_max(x: ArrayLike) -> "UniformMax":
    """xᵢ ~ Uniform(0, θ), with the prior 1/θ. The MLE and the MAP are m = max x, on the edge.

    Returns a Solution for `theta`. It also has the `unbiased` estimate and `exact_interval`.

    >>> print(bw.analytic.uniform_max([2.3, 5.9, 0.7, 7.4]).unbiased)
    """
    x = magnitudes("x", x)
    n, largest = len(x), float(x.max())
    return UniformMax.solve(
        "theta",
        likelihood=Pareto(n - 1, largest),
        posterior=Pareto(n, largest),
        log_likelihood=lambda theta: -n * math.log(theta),
        notes=(NO_PEAK,),
        n=n,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UniformMax(Scale):
    title = "Confidence interval for theta"
    named = (("exact", "exact_interval"),)

    @property
    def unbiased(self) -> float:
        """m·(n + 1)/n, the unbiased estimate of least variance."""
        return float(self.mle.value[0]) * (self.n + 1) / self.n

    @property
    def unbiased_sd(self) -> float:
        """Its sd, θ/√(n(n + 2)), at θ = `unbiased`."""
        return self.unbiased / math.sqrt(self.n * (self.n + 2))

    @property
    def cramer_rao_sd(self) -> float:
        """θ/√n, the floor that the Cramér–Rao formula would claim. It does not hold here."""
        return self.unbiased / math.sqrt(self.n)

    def exact_interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high), the shortest confidence interval, from (m/θ)ⁿ ~ Uniform(0, 1)."""
        return np.array([self.mle.value[0], self.upper_limit(level)])

    def own_facts(self, level: float) -> list[Fact]:
        why = "Quote the exact interval: the large-sample one is too short here at any n."
        return [*super().own_facts(level), Fact("Note", why)]

    def extras(self) -> list[Block]:
        return [
            *super().extras(),
            f"The MLE is low by the factor n/(n + 1) on average. Corrected, it is "
            f"{with_error(self.unbiased, self.unbiased_sd)}. That error is below the "
            f"{self.cramer_rao_sd:.3g} of the Cramér–Rao formula, which assumes that the range of "
            "the data does not depend on the parameter. Curvature and the large-sample profile "
            "interval assume the same: use the exact interval.",
        ]

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """Its `bound` is the Cramér–Rao formula's θ²/n, which these estimates break."""
        n, (theta,) = self.n, values
        if estimator == "posterior" and n == 1:
            return None
        gain = n / (n + 1) * (n / (n - 1) if estimator == "posterior" else 1)
        return self._affine(estimator, theta, gain, 0, theta**2 / (n * (n + 2)), theta**2 / n)
