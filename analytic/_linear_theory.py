"""What repeating a linear experiment gives, exactly, for combinations of the coefficients."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bothways.analytic._closed_forms import mean_inverse_chi
from bothways.analytic._least_squares import Noise, Solved
from bothways.analytic._likelihood import Likelihood
from bothways.analytic._twofold import Twofold
from bothways.results import Array, Theory


@dataclass(frozen=True, eq=False)
class Moments:
    """Of an estimate: `scatter` is the variance of estimate − truth."""

    mean: Array
    bias: Array
    variance: Array
    scatter: Array
    bound: Array

    def followed_by(self, other: "Moments") -> "Moments":
        return Moments(*map(np.append, vars(self).values(), vars(other).values()))

    def named(self, names: list[str], order: list[int]) -> Theory:
        return Theory(
            names=[names[i] for i in order],
            mean=self.mean[order],
            bias=self.bias[order],
            spread=np.sqrt(self.variance[order]),
            mse=(self.scatter + self.bias**2)[order],
            bound=self.bound[order],
        )


def unbiased(fit: Likelihood, rows: Array, truth: Array, sigma: float = 1.0) -> Moments:
    """Least squares attains the Cramér–Rao bound, (HᵀR⁻¹H)⁻¹."""
    known = np.where(fit.fixes(rows), 1.0, np.nan)
    variance = known * sigma**2 * _variance(rows, fit.solved.factor)
    return Moments(known * (rows @ truth), known * 0, variance, variance, variance)


def shrunk(
    fit: Likelihood, both: Solved, rows: Array, truth: Array, mean: Array, cov: Array
) -> Moments:
    """The MAP at a fixed truth: bias (KH − I)(α − μ) = −PA⁻¹(α − μ), and covariance KRKᵀ."""
    n = len(fit.y)
    response = (Twofold.of(rows) @ both.factor).hi
    pull = both.orthonormal[n:].T @ Noise.of(cov).whiten((mean - truth)[:, None])
    bias = response @ pull[:, 0]
    variance = np.sum((np.linalg.qr(both.orthonormal[:n], mode="r") @ response.T) ** 2, axis=0)
    return Moments(rows @ truth + bias, bias, variance, variance, unbiased(fit, rows, truth).bound)


def over_prior(
    fit: Likelihood, both: Solved, rows: Array, mean: Array, cov: Array, estimator: str
) -> Moments:
    """The MAP has covariance A − P and attains the Bayesian bound P; the MLE has A + C and C."""
    prior, bound = np.sum(rows @ cov * rows, axis=1), _variance(rows, both.factor)
    if estimator == "mle":
        fixed = unbiased(fit, rows, mean)
        return Moments(fixed.mean, fixed.bias, prior + fixed.variance, fixed.variance, bound)
    return Moments(rows @ mean, 0 * bound, np.maximum(prior - bound, 0), bound, bound)


def noise_scale(fit: Likelihood, sigma: float, estimator: str) -> Moments:
    """Of the estimates of σ and of their squares. Each is a multiple of σ·χ."""
    n, dof = len(fit.y), fit.dof
    multiples = {"mle": n**-0.5, "map": (n + 1) ** -0.5, "posterior": mean_inverse_chi(dof)}
    unit = (sigma * multiples[estimator]) ** np.array([1, 2])
    mean_chi = math.sqrt(2) * special.poch(dof / 2, 0.5)
    mean, variance = unit * [mean_chi, dof], unit**2 * [dof - mean_chi**2, 2 * dof]
    bound = np.array([sigma**2 / (2 * n), 2 * sigma**4 / n])
    return Moments(mean, mean - [sigma, sigma**2], variance, variance, bound)


def _variance(rows: Array, factor: Twofold) -> Array:
    return np.asarray(np.sum((Twofold.of(rows) @ factor).hi ** 2, axis=1))
