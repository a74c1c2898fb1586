"""What repeating a linear experiment gives, exactly. Each of `rows` weights the coefficients."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bothways.results import Array, Theory
from bothways.results.levels import normal_quantile
from bothways.solvers.distributions import NoiseScale, Student
from bothways.solvers.linear.closed_forms import mean_inverse_chi, profile_reach
from bothways.solvers.linear.least_squares import Noise, Projection
from bothways.solvers.linear.likelihood import Likelihood
from bothways.solvers.linear.twofold import Twofold
from bothways.solvers.theory import GaussianCoverage, theory_from


@dataclass(frozen=True, eq=False)
class Repeated:
    """`fit` is the data's least squares, and `both` the same with any prior's rows added."""

    names: list[str]
    rows: Array
    fit: Likelihood
    both: Projection

    def unbiased(self, truth: Array) -> Theory:
        """Least squares attains the Cramér–Rao bound, (HᵀR⁻¹H)⁻¹."""
        bound = self._bound
        return self._gaussian(truth, bias=0 * bound, variance=bound, quoted=bound, bound=bound)

    def shrunk(self, truth: Array, mean: Array, cov: Array) -> Theory:
        """The MAP at a fixed truth: bias (KH − I)(α − μ) = −PA⁻¹(α − μ), and covariance KRKᵀ."""
        n, orthonormal = len(self.fit.y), self.both.orthonormal
        response = (Twofold.of(self.rows) @ self.both.factor).hi
        pull = orthonormal[n:].T @ Noise.of(cov).whiten((mean - truth)[:, None])
        variance = np.sum((np.linalg.qr(orthonormal[:n], mode="r") @ response.T) ** 2, axis=0)
        quoted = self._variance(self.both)
        return self._gaussian(truth, response @ pull[:, 0], variance, quoted, self._bound)

    def over_prior(self, mean: Array, cov: Array, estimator: str) -> Theory:
        """The MAP has covariance A − P and attains the Bayesian bound P; the MLE has A + C."""
        prior, bound = np.sum(self.rows @ cov * self.rows, axis=1), self._variance(self.both)
        error, added = (self._bound, prior) if estimator == "mle" else (bound, prior - 2 * bound)
        return self._gaussian(mean, 0 * error, error, error, bound, added)

    def with_noise(self, truth: Array, estimator: str, noise: list[str]) -> Theory:
        """With σ unknown. `noise` names σ, and perhaps σ², whose estimates are powers of σ·χ."""
        (*coefficients, sigma), n, dof = truth, len(self.fit.y), self.fit.dof
        k, m, powers = len(coefficients), n + (estimator == "map"), np.array([1, 2])
        unit = (sigma * (mean_inverse_chi(dof) if estimator == "posterior" else m**-0.5)) ** powers
        mean_chi = math.sqrt(2) * special.poch(dof / 2, 0.5)
        bound = sigma**2 * self._bound

        def joined(of_rows: Array, of_noise: Array) -> Array:
            """σ follows the coefficients, and σ² comes last."""
            return np.append(np.insert(of_rows, k, of_noise[0]), of_noise[1 : len(noise)])

        def coverage(method: str, level: float) -> Array:
            of_row, of_sigma = studentised(estimator, method, level, m, dof)
            return joined(0 * bound + of_row, np.array([of_sigma, np.nan]))

        return theory_from(
            [*self.names[:k], noise[0], *self.names[k:], *noise[1:]],
            joined(self.rows @ coefficients, sigma**powers),
            bias=joined(0 * bound, unit * [mean_chi, dof] - sigma**powers),
            variance=joined(bound, unit**2 * [dof - mean_chi**2, 2 * dof]),
            bound=joined(bound, np.array([sigma**2 / (2 * n), 2 * sigma**4 / n])),
            coverage=coverage,
        )

    @property
    def _bound(self) -> Array:
        """NaN for what the data do not fix."""
        return np.where(self.fit.fixes(self.rows), self._variance(self.fit.solved), np.nan)

    def _variance(self, solved: Projection) -> Array:
        return np.asarray(np.sum((Twofold.of(self.rows) @ solved.factor).hi ** 2, axis=1))

    def _gaussian(
        self,
        truth: Array,
        bias: Array,
        variance: Array,
        quoted: Array,
        bound: Array,
        added: Array | float = 0.0,
    ) -> Theory:
        return theory_from(
            self.names,
            self.rows @ truth,
            bias=bias,
            variance=variance,
            bound=bound,
            truth_variance=added,
            coverage=GaussianCoverage(np.sqrt(quoted), bias, np.sqrt(variance)),
        )


def studentised(estimator: str, method: str, level: float, m: int, dof: int) -> tuple[float, float]:
    """The coverage of a coefficient and of σ, when σ̂² = RSS / m and RSS / σ² is χ² on `dof`."""
    if estimator == "posterior" and method == "credible":
        return level, level
    if estimator == "posterior" or method not in ("wald", "profile"):
        return math.nan, math.nan
    z = normal_quantile(level)
    wald = z, 1 + np.array([-z, z]) / math.sqrt(2 * m)
    reach, ratios = wald if method == "wald" else profile_reach(m, level)
    of_row = 2 * Student(0, 1, dof).cdf(reach * math.sqrt(dof / m)) - 1
    return float(of_row), float(np.diff(NoiseScale(m, dof).cdf(ratios))[0])
