"""Two Gaussian samples of unequal spread, and the difference of their means."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic.gaussian import SampleSolution, gaussian
from bothways.results import DEFAULT_LEVEL, Array, Classical, Fact
from bothways.results.rounding import plain
from bothways.solvers.difference import Difference
from bothways.solvers.distributions import Student
from bothways.solvers.two_samples import TwoSamples, textbook
from bothways.validate.samples import two_means_input

TEXTBOOK: dict[str, Any] = {"label": "textbook", "method": "Student's, χ² and Welch's intervals"}


def two_means(a: ArrayLike, b: ArrayLike) -> "TwoMeans":
    """a ~ N(μ₀, σ₀²) and b ~ N(μ₁, σ₁²), with flat priors on the means and 1/σ on each σ.

    Each sample is a `gaussian`, whose mean has the error e = s/√n on ν = n − 1 degrees of freedom.

    Welch      the difference is about t, with scale √Σe², on (Σe²)²/Σ(e⁴/ν) degrees of freedom
    posterior  Behrens and Fisher's: b̄ − ā + e₁t₁ − e₀t₀, for independent Student's t

    Returns a Solution for `mu[i]` and `sigma[i]`, which gives the `difference`, mu[1] − mu[0], by
    name. It also has that difference's intervals `welch`, `pooled` and `behrens_fisher`, and
    Welch's two-sided `welch_p` and `welch_dof`.

    >>> exact = bw.analytic.two_means([5.1, 4.9, 5.6, 5.8, 6.0, 5.4], [6.9, 4.8, 7.7, 8.1, 6.1])
    >>> print(exact.welch(0.95), exact.posterior["difference"].interval(0.95))
    """
    a, b = two_means_input(a, b)
    parts = gaussian(a), gaussian(b)
    each = textbook(parts)
    errors, dofs = each.sd[:2], np.array([len(a), len(b)]) - 1
    scale, gap = math.hypot(*errors), each.value[1] - each.value[0]
    welch = Student(gap, scale, 1 / np.sum((errors / scale) ** 4 / dofs))
    difference = Classical(
        names=["difference"],
        value=np.array([gap]),
        cov=np.array([[scale**2]]),
        factor=np.array([[-1, 1, 0, 0]]) * each.sd,
        ends=lambda level: welch.central(level)[None],
        **TEXTBOOK,
    )
    classical = Classical(
        names=each.names,
        value=each.value,
        cov=each.cov,
        factor=np.diag(each.sd),
        ends=each.interval,
        derive=lambda: difference,
        **TEXTBOOK,
    )
    return TwoMeans.solve(
        parts,
        Difference(Student(0, errors[0], dofs[0]), Student(0, errors[1], dofs[1]), shift=gap),
        prior="flat on each mu, and 1/σ on each sigma",
        classical=classical,
        student=welch,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TwoMeans(TwoSamples):
    """`student` is Welch's approximation."""

    title = "Intervals for the difference"
    named = (("Welch", "welch"), ("pooled t", "pooled"), ("Behrens–Fisher", "behrens_fisher"))

    parts: tuple[SampleSolution, SampleSolution]
    student: Student

    @property
    def welch_dof(self) -> float:
        return float(self.student.dof)

    @property
    def welch_p(self) -> float:
        """Two-sided, for equal means."""
        t = self.student.centre / self.student.scale
        return float(2 * Student(0, 1, self.student.dof).cdf(-abs(t)))

    def welch(self, level: float = DEFAULT_LEVEL) -> Array:
        """Student's interval, on as many degrees of freedom as the estimated variance is worth."""
        return self.student.central(level)

    def pooled(self, level: float = DEFAULT_LEVEL) -> Array:
        """Student's interval if the two σ are equal, which is wrong if they are not."""
        sizes = np.array([part.n for part in self.parts])
        variance = sizes @ self.mle.value[2:] ** 2 / (self.n - 2) * np.sum(1 / sizes)
        return Student(self.student.centre, math.sqrt(variance), self.n - 2).central(level)

    def behrens_fisher(self, level: float = DEFAULT_LEVEL) -> Array:
        """The central credible interval, which is also Fisher's fiducial one."""
        return self.posterior["difference"].interval(level)

    def own_facts(self, level: float) -> list[Fact]:
        test = f"two-sided p = {self.welch_p:.5g}, on {plain(self.welch_dof, 3)} degrees of freedom"
        return [
            Fact("Welch's test", f"{test}, for mu[0] = mu[1]."),
            self._second_is_larger(),
            *super().own_facts(level),
        ]

    @staticmethod
    def _deviance(part: SampleSolution, kind: str, values: Array) -> Array:
        (mu, sigma), power = part.mle.value, part.n + (kind == "map")
        return np.asarray(power * np.log1p(((values - mu) / sigma) ** 2))
