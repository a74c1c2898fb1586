"""Pairs from a Gaussian of two variables, and their correlation."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic.gaussian import SampleSolution, gaussian
from bothways.results import DEFAULT_LEVEL, Array, Classical, Fact, Theory
from bothways.results.levels import normal_quantile
from bothways.solvers.bivariate import BOX, NAMES, Scatter
from bothways.solvers.correlations import Correlations
from bothways.solvers.distributions import Normal, Student, tail
from bothways.solvers.named import Named
from bothways.solvers.product import numbered, product_theory
from bothways.solvers.theory import theory_from
from bothways.solvers.two_samples import textbook
from bothways.validate.samples import correlation_input


def correlation(x: ArrayLike, y: ArrayLike) -> "Correlation":
    """Gaussian pairs, with flat priors on the means and Jeffreys's 1/(σ₀σ₁(1 − ρ²)^(3/2)).

    MLE        each column's mean and √(S/n), with S its sum of squares, and Pearson's r
    Fisher     artanh r is nearly Gaussian about artanh ρ, with variance 1/(n − 3)
    posterior  μ is Student's t and S/σ² is χ², on n − 2 degrees of freedom; ρ has the
               distribution that r would have, were the true correlation the r that was seen

    Returns a Solution for `mu[i]`, `sigma[i]` and `rho`. It also has `r`, the two-sided `p_value`
    for ρ = 0, and the intervals `fisher_z`, `exact_interval` and `wald` for ρ.

    >>> exact = bw.analytic.correlation([1.2, 2.3, 2.9, 4.1, 5.2], [2.0, 1.7, 3.9, 3.1, 4.8])
    >>> print(exact.r, exact.fisher_z(0.95), exact.posterior["rho"].interval(0.95))
    """
    x, y = correlation_input(x, y)
    scatter, columns = Scatter.of(x, y), (gaussian(x), gaussian(y))
    mle, each, z = (
        scatter.optimum("mle"),
        textbook(columns),
        Normal(scatter.z, (len(x) - 3) ** -0.5),
    )
    sd = np.append(each.sd, z.sd / math.cosh(z.mean) ** 2)
    return Correlation(
        mle=mle,
        map=scatter.optimum("map"),
        posterior=scatter.posterior(),
        classical=Classical(
            names=NAMES,
            value=np.append(each.value, mle.value[-1]),
            cov=mle.correlation * np.outer(sd, sd),
            ends=lambda level: np.vstack([each.interval(level), np.tanh(z.central(level))]),
            label="textbook",
            method="Student's, χ² and Fisher's z intervals",
        ),
        n=len(x),
        prior="flat on each mu, and Jeffreys's 1/(σ₀σ₁(1 − ρ²)^(3/2)) on sigma and rho",
        method="closed form, and quadrature for rho",
        log_likelihood=partial(scatter.log_density, "mle"),
        support=dict(zip(NAMES, BOX, strict=True)),
        z=scatter.z,
        columns=columns,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Correlation(Named):
    """`z` is artanh r, and `columns` has the solution of x alone and of y alone."""

    title = "Confidence intervals for rho"
    subject = "rho"
    named = (("Wald", "wald"), ("Fisher's z", "fisher_z"), ("exact", "exact_interval"))

    z: float
    columns: tuple[SampleSolution, SampleSolution]

    @property
    def r(self) -> float:
        return math.tanh(self.z)

    @property
    def p_value(self) -> float:
        """Two-sided. If ρ = 0, then r·√((n − 2)/(1 − r²)) is Student's t."""
        return float(2 * Student(0, (self.n - 2) ** -0.5, self.n - 2).cdf(-abs(math.sinh(self.z))))

    def wald(self, level: float = DEFAULT_LEVEL) -> Array:
        """r ± z·(1 − r²)/√n, clipped to [−1, 1]."""
        return np.asarray(np.clip(self.mle.wald_interval(level)[-1], -1, 1))

    def fisher_z(self, level: float = DEFAULT_LEVEL) -> Array:
        """tanh(artanh r ± z/√(n − 3))."""
        return self.frequentist["rho"].interval(level)

    def exact_interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """Every ρ for which the r that was seen lies in neither tail."""
        return np.asarray(self._confidence.ppf([tail(level), 1 - tail(level)]))

    @cached_property
    def _confidence(self) -> Correlations:
        return Correlations(self.z, self.n, inverted=True)

    def own_facts(self, level: float) -> list[Fact]:
        test = Fact("Student's test", f"two-sided p = {self.p_value:.5g}, for rho = 0.")
        return [test, *super().own_facts(level)]

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """The MLE of each column's mean and σ is that from the column alone."""
        if estimator != "mle" or abs(rho := values[-1]) == 1:
            return None
        law, each = Correlations(math.atanh(rho), self.n), []
        for i, column in enumerate(self.columns):
            if own := column.theory({"mu": values[i], "sigma": values[2 + i]}):
                each.append(replace(own, names=numbered(own.names, i)))

        def coverage(method: str, level: float) -> Array:
            """The deviance of ρ is 2n·ln cosh(artanh r − artanh ρ)."""
            reach = math.acosh(math.exp(normal_quantile(level) ** 2 / (2 * self.n)))
            return np.where(method == "profile", np.diff(law.offsets.cdf([-reach, reach])), np.nan)

        z, weights = law.rule()
        bias, bound = weights @ (np.tanh(z) - rho), (1 - rho**2) ** 2 / self.n
        variance = weights @ (np.tanh(z) - rho - bias) ** 2
        of_r = theory_from(
            ["rho"], rho, bias=bias, variance=variance, bound=bound, coverage=coverage
        )
        return product_theory([*each, of_r], NAMES)
