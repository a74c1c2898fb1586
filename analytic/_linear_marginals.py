"""Marginal posteriors of the linear problems, without the second that scipy.stats takes to load."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array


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


@dataclass(frozen=True)
class Student:
    centre: float
    scale: float
    dof: int

    def pdf(self, x: Any) -> Any:
        t = (np.asarray(x) - self.centre) / self.scale
        peak = special.poch(self.dof / 2, 0.5) / (self.scale * np.sqrt(np.pi * self.dof))
        return peak * np.exp(-(self.dof + 1) / 2 * np.log1p(t * t / self.dof))

    def cdf(self, x: Any) -> Any:
        return special.stdtr(self.dof, (np.asarray(x) - self.centre) / self.scale)

    def ppf(self, q: Any) -> Any:
        t = np.where(np.equal(q, 0), -np.inf, special.stdtrit(self.dof, q))
        return self.centre + self.scale * t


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


@dataclass(frozen=True, eq=False)
class NormalMixture:
    weights: Array
    parts: Normal

    def pdf(self, x: Any) -> Any:
        return self._average(self.parts.pdf, x)

    def cdf(self, x: Any) -> Any:
        return np.minimum(self._average(self.parts.cdf, x), 1.0)

    def ppf(self, q: Any) -> Any:
        from scipy.optimize.elementwise import find_root

        q = np.asarray(q, dtype=float)
        inside = np.where((q > 0) & (q < 1), q, 0.5)
        reach, (mean, sd) = np.abs(special.ndtri(inside)) + 1, (self.parts.mean, self.parts.sd)
        bracket = np.min(mean) - reach * np.max(sd), np.max(mean) + reach * np.max(sd)
        root = find_root(lambda x, p: self.cdf(x) - p, bracket, args=(inside,)).x
        return np.where(inside == q, root, special.ndtri(q))

    def _average(self, function: Any, x: Any) -> Any:
        from bothways.analytic._profiles import in_chunks

        points = np.ravel(x)[:, None]
        averages = in_chunks(lambda some: function(some) @ self.weights, points, len(self.weights))
        return averages.reshape(np.shape(x))
