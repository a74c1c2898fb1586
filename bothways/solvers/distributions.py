"""Gaussians and their relatives, without the second that scipy.stats takes to load."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array
from bothways.results.levels import normal_quantile


def tail(level: float) -> float:
    """What a central interval at `level` leaves out on each side."""
    normal_quantile(level)
    return (1 - level) / 2


def log_normal(x: Any, mean: Any, sd: Any) -> Any:
    """The logarithm of a Gaussian density, with its constant."""
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))


@dataclass(frozen=True)
class Normal:
    mean: Any
    sd: Any

    def pdf(self, x: Any) -> Any:
        z = (np.asarray(x) - self.mean) / self.sd
        return np.exp(-0.5 * z * z) / (self.sd * np.sqrt(2 * np.pi))

    def cdf(self, x: Any) -> Any:
        return special.ndtr((np.asarray(x) - self.mean) / self.sd)

    def ppf(self, q: Any) -> Any:
        return self.mean + self.sd * special.ndtri(q)

    def sf(self, x: Any) -> Any:
        return special.ndtr((self.mean - np.asarray(x)) / self.sd)

    def isf(self, q: Any) -> Any:
        return self.mean - self.sd * special.ndtri(q)

    def central(self, level: float) -> Array:
        """(low, high), on a last axis."""
        return np.stack([self.ppf(tail(level)), self.isf(tail(level))], axis=-1)


@dataclass(frozen=True)
class Student:
    centre: Any
    scale: Any
    dof: float

    def pdf(self, x: Any) -> Any:
        t = (np.asarray(x) - self.centre) / self.scale
        peak = special.poch(self.dof / 2, 0.5) / (self.scale * np.sqrt(np.pi * self.dof))
        return peak * np.exp(-(self.dof + 1) / 2 * np.log1p(t * t / self.dof))

    def cdf(self, x: Any) -> Any:
        return special.stdtr(self.dof, (np.asarray(x) - self.centre) / self.scale)

    def ppf(self, q: Any) -> Any:
        t = np.where(np.equal(q, 0), -np.inf, special.stdtrit(self.dof, q))
        return self.centre + self.scale * t

    def central(self, level: float) -> Array:
        """(low, high), on a last axis."""
        reach = -self.scale * special.stdtrit(self.dof, tail(level))
        return np.stack([self.centre - reach, self.centre + reach], axis=-1)


@dataclass(frozen=True)
class NoiseScale:
    """σ, where rss / σ² is χ² on `dof` degrees of freedom."""

    rss: float
    dof: int

    def pdf(self, x: Any) -> Any:
        half, shape = self._half_chi2(x), self.dof / 2
        with np.errstate(invalid="ignore", divide="ignore"):
            density = (
                2 / np.asarray(x) * np.exp(shape * np.log(half) - half - special.gammaln(shape))
            )
        return np.where(np.isinf(half), 0.0, density)

    def cdf(self, x: Any) -> Any:
        return special.gammaincc(self.dof / 2, self._half_chi2(x))

    def ppf(self, q: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.sqrt(self.rss / 2 / special.gammainccinv(self.dof / 2, q))

    def _half_chi2(self, x: Any) -> Any:
        with np.errstate(divide="ignore", over="ignore"):
            return self.rss / 2 / np.maximum(x, 0.0) ** 2
