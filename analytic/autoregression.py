"""A series in which each value is a share of the last, plus noise."""

import math
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Fact, Solution, Theory
from bothways.results.rounding import to_error
from bothways.solvers.linear.solution import LinearSolution
from bothways.solvers.theory import theory_from
from bothways.validate.linear import Regression
from bothways.validate.signals import series

# The n(1 − ρ²), about twice the independent values in a series, from which the large-sample bias
# is within a quarter of the true one, and the large-sample spread within 2%.
ENOUGH_FOR_BIAS, ENOUGH_FOR_SPREAD = 8, 25
# A first value that gives more than this share of the information is too far out for either.
FAR_START = 0.2
LIKELIHOOD = (
    "conditional on the first value, so n counts the steps. The series is taken to wander about "
    "zero: subtract any other level first."
)


def autoregression(y: ArrayLike) -> "Autoregression":
    """yₜ ~ N(ρ·yₜ₋₁, σ²) for t = 1, …, n, with a flat prior on ρ and 1/σ on σ.

    The likelihood is conditional on y₀, so the series need not be stationary. It is that of a
    line through the origin, of each value against the last. Write S = Σyₜ₋₁².

    MLE        ρ = Σyₜyₜ₋₁ / S, which is biased by about −2ρ/n; σ² = RSS/n
    posterior  ρ: Student's t on n − 1 degrees of freedom, with scale √(RSS / (n − 1)S)

    Returns a Solution for `rho` and `sigma`, whose `n` counts the steps. It also has `corrected`.

    >>> print(bw.analytic.autoregression([0.4, 1.1, 0.9, -0.2, -0.8, -0.3, 0.6]).corrected)
    """
    y = series(y)
    line = LinearSolution.solve(Regression(y[:-1, None], y[1:], k=1), ["rho"])
    shared = {field.name: getattr(line, field.name) for field in fields(Solution)}
    # Student's confidence interval needs predictors that the noise has not touched.
    del shared["least_squares"]
    return Autoregression(**shared, line=line)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Autoregression(Solution):
    """`line` is the regression with the same likelihood, whose estimator is unbiased."""

    line: LinearSolution

    @property
    def corrected(self) -> float:
        """The MLE of ρ less its large-sample bias; NaN where that is not known."""
        rho, sigma = self.mle.value
        return float(rho - self._moments(rho, sigma)[0])

    def own_facts(self, level: float) -> list[Fact]:
        (rho, _), (sd, _) = self.mle.value, self.mle.sd
        text = "the MLE of rho tends to be too near zero, by an amount not known for such a series."
        if not math.isnan(self.corrected):
            text = f"about -2·rho/n in the MLE; without it rho = {to_error(self.corrected, sd)}."
        given = Fact("Likelihood", LIKELIHOOD)
        return [given, *[Fact("Bias", text)] * (not math.isnan(rho))]

    def _moments(self, rho: float, sigma: float) -> tuple[float, float, float]:
        """The bias and variance of ρ's estimate, after White (1961), and its Fisher information."""
        n, start = self.n, self.line.x[0, 0] / sigma
        # E[yₜ²]/σ² = ρ²ᵗ·start² + 1 + ρ² + … + ρ²ᵗ⁻²
        with np.errstate(over="ignore", invalid="ignore"):
            powers = (rho * rho) ** np.arange(n)
            from_start = start**2 * powers.sum() if start else 0.0
            information = from_start + np.cumsum(powers[:-1]).sum()
            # What the first value gives is fixed, as in a regression, and brings no bias.
            fixed = from_start / information
        length = n * (1 - rho * rho) * (fixed <= FAR_START)
        bias = -2 * rho / n * (1 - fixed) if length >= ENOUGH_FOR_BIAS else math.nan
        excess = (10 * rho * rho - 2) / n**2 if length >= ENOUGH_FOR_SPREAD else math.nan
        return bias, 1 / information + excess, information

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """To the order that is kept, σ's estimate and the coverages are the regression's."""
        fixed = self.line.theory(dict(zip(self.mle.names, values, strict=True)), estimator)
        if fixed is None or (covers := fixed.coverage) is None:
            return None
        bias, variance, information = self._moments(*values)
        known = 1 + 0 * variance
        theory = theory_from(
            self.mle.names,
            values,
            bias=[bias, known * fixed.bias[1]],
            variance=[variance, known * fixed.spread[1] ** 2],
            bound=[1 / information, fixed.bound[1]],
            exact=False,
        )
        return replace(theory, coverage=lambda method, level: known * covers(method, level))
