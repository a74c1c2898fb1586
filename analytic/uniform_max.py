"""The upper end of a uniform distribution."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bothways.analytic._moments import affine_theory
from bothways.analytic._profiles import on_support, single_optimum
from bothways.analytic._single import interval_table, single_posterior, tail
from bothways.analytic._truth import truth_vector
from bothways.results import DEFAULT_LEVEL, Array, Block, Estimate, Kind, Solution, Theory
from bothways.results.rounding import with_error
from bothways.validate.counting import magnitudes

NO_PEAK = "The likelihood is zero below the largest x and falls above it: a cliff, not a peak."


def uniform_max(x: ArrayLike) -> "UniformMax":
    """xᵢ ~ Uniform(0, θ), with the prior 1/θ. With m = max x, L = θ^(−n) for θ ≥ m.

    MLE, MAP   m, on the edge. The mean of m is θ·n/(n + 1), its variance θ²·n/((n + 1)²(n + 2))
    posterior  Pareto, index n and scale m
    """
    values = magnitudes("x", x)
    n, largest = len(values), float(values.max())
    return UniformMax(
        mle=_optimum("mle", n, largest),
        map=_optimum("map", n + 1, largest),
        posterior=single_posterior(
            "theta", stats.pareto(n, scale=largest), _log_kernel(n + 1, largest)
        ),
        n=n,
        prior="1/theta",
        log_likelihood=_log_kernel(n, largest),
        largest=largest,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UniformMax(Solution):
    largest: float

    @property
    def unbiased(self) -> float:
        """m·(n + 1)/n, the unbiased estimate of least variance."""
        return self.largest * (self.n + 1) / self.n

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
        return np.array([self.largest, self.largest * (2 * tail(level)) ** (-1 / self.n)])

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        """Its `bound` is the Cramér–Rao formula's θ²/n, which these estimates break."""
        n = self.n
        if truth == "prior" or (estimator == "posterior" and n == 1):
            return None
        theta = truth_vector(truth, ["theta"]).item()
        gain = n / (n + 1) * (n / (n - 1) if estimator == "posterior" else 1)
        return affine_theory("theta", 0, gain, theta, 0, theta**2 / (n * (n + 2)), theta**2 / n)

    def extras(self) -> list[Block]:
        return [
            *interval_table("Confidence interval for theta", {"exact": self.exact_interval}),
            f"The MLE is low by the factor n/(n + 1) on average. Corrected, it is "
            f"{with_error(self.unbiased, self.unbiased_sd)}. That error is below the "
            f"{self.cramer_rao_sd:.3g} of the Cramér–Rao formula, which assumes that the range of "
            "the data does not depend on the parameter. Curvature and the large-sample profile "
            "interval assume the same: use the exact interval.",
        ]


def _optimum(kind: Kind, power: int, largest: float) -> Estimate:
    def deviance(theta: float) -> float:
        return 2 * power * math.log(theta / largest)

    support = (largest, math.inf)
    return single_optimum(kind, "theta", largest, largest / power, deviance, support, (NO_PEAK,))


def _log_kernel(power: int, largest: float) -> Callable[[Array], Array]:
    return on_support(lambda theta: -power * np.log(theta / largest), (largest, math.inf))
