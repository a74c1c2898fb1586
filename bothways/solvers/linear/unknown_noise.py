"""Unknown σ under a Gaussian prior: Gaussian at each σ, and so a mixture of Gaussians."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bothways.results import Array, PointEstimate, Posterior
from bothways.results.truth import NOT_NEGATIVE
from bothways.solvers.conditional import Inner
from bothways.solvers.laws import Gaussians
from bothways.solvers.linear.closed_forms import LEAST_NOISE
from bothways.solvers.linear.least_squares import Projection
from bothways.solvers.linear.twofold import Twofold
from bothways.solvers.mixture import along
from bothways.solvers.scalar import local_maxima
from bothways.solvers.separable import FewPeaks, Fits

MODE_SPACING = 0.02  # in ln σ, of the search for modes


@dataclass(frozen=True, eq=False)
class UnknownNoise:
    """The coefficients are origin + axes·w, where data and prior are both diagonal in w:

        RSS / unit² = misfit + 2·s·f·w + c²·w²        −2 ln prior = |f − s·w|²

    with c² + s² = 1. `least` is the least RSS / unit².
    """

    n: int
    unit: float
    least: float
    misfit: float
    origin: Twofold
    axes: Twofold
    c2: Array
    s: Array
    f: Array

    @classmethod
    def around(cls, solved: Projection, n: int, rss: float, unit: float) -> "UnknownNoise":
        """`solved` has the n data rows, at σ = `unit`, and then the prior's rows."""
        left, s, right = np.linalg.svd(solved.orthonormal[n:])
        c2 = np.sum((solved.orthonormal[:n] @ right.T) ** 2, axis=0)
        misfit = float(np.sum(solved.residuals[:n] ** 2))
        axes = solved.factor @ Twofold.of(right.T)
        f = left.T @ solved.residuals[n:]
        return cls(n, unit, rss / unit**2, misfit, solved.value, axes, c2, s, f)

    def given(self, sigma: Array) -> Fits:
        w, variance = self._along_axes(sigma)
        ratio, prior = sigma / self.unit, np.sum((self.f - self.s * w) ** 2, axis=1)
        deviance = 2 * (self.n + 1) * np.log(ratio) + self._rss(w) / ratio**2 + prior
        mean = self.origin.hi.T + w @ self.axes.hi.T
        return Fits(mean, self.axes.hi[None], np.sqrt(variance), deviance=deviance)

    def mode(self, names: list[str], constant: float) -> PointEstimate:
        """`constant` is what the Gaussian densities of the data and the prior leave out."""
        sigma = self._modes[:1]
        (w,), (variance,) = self._along_axes(sigma)
        # The Hessian in (w, ln σ) is diagonal but for its last row: take the Schur complement.
        cross = -2 * (self.s * self.f + self.c2 * w) * (self.unit / sigma) ** 2
        relative_sd = 1 / math.sqrt(2 * (self.n + 1) - cross**2 @ variance)
        factor = np.pad(self.axes.hi * np.sqrt(variance), (0, 1))
        factor[:, -1] = np.append(-self.axes.hi @ (variance * cross), sigma) * relative_sd
        bounds = LEAST_NOISE * self._modes.min(), math.inf
        steps = self._modes / math.sqrt(2 * self.n)
        along_sigma = FewPeaks(self.given, bounds, len(w), self._modes, steps)
        value = np.append(self._coefficients(w).hi, sigma)
        height = constant - (self.n + 1) * math.log(self.unit) - self.given(sigma).deviance[0] / 2
        return along_sigma.optimum("map", names, value, height, factor=factor)

    def posterior(
        self, names: list[str], log_density: Callable[[Array], Array]
    ) -> tuple[Posterior, Twofold, Twofold]:
        """The posterior, and the coefficients' mean and factor in twofold precision."""

        def log_marginal(sigma: Array) -> Array:
            at = self.given(sigma)
            return np.asarray(np.log(at.scale).sum(axis=1) - at.deviance / 2)

        starts = np.append(self._modes, self.unit)
        found = along(names[-1], NOT_NEGATIVE, starts, log_marginal, self.given, names, log_density)
        on_axes = Inner(self._on_axes).at(found.mixture.outer.nodes)
        centre = self._coefficients(on_axes.moments[0, 1:])
        return found, centre, self.axes @ Twofold.of(on_axes.factor(np.arange(len(self.s)))[1:])

    def _on_axes(self, points: Array) -> list[Gaussians]:
        w, variance = self._along_axes(points[:, 0])
        return [Gaussians(w, np.eye(len(self.s))[None], np.sqrt(variance))]

    def _along_axes(self, sigma: Array) -> tuple[Array, Array]:
        """The mean and variance of w at each σ."""
        weight = (self.unit / sigma[:, None]) ** 2
        variance = 1 / (weight * self.c2 + self.s**2)
        return (1 - weight) * self.s * self.f * variance, variance

    def _coefficients(self, w: Array) -> Twofold:
        return self.origin + self.axes @ Twofold.of(w[:, None])

    def _rss(self, w: Array) -> Array:
        return np.maximum(self.misfit + w @ (2 * self.s * self.f) + w**2 @ self.c2, self.least)

    @cached_property
    def _modes(self) -> Array:
        """Every σ with σ² = RSS / (n + 1), best first. A prior at odds with the data makes two."""

        def slope(sigma: Array) -> Array:
            rss = self._rss(self._along_axes(sigma)[0])
            return np.asarray(rss / (self.n + 1) - (sigma / self.unit) ** 2)

        at_prior_mean = self._rss((self.f / self.s)[None])[0]
        low, high = 0.5 * np.log(np.array([self.least, at_prior_mean]) / (self.n + 1))
        logs = np.arange(low - MODE_SPACING, high + 2 * MODE_SPACING, MODE_SPACING)
        modes = local_maxima(slope, self.unit * np.exp(logs))
        return modes[np.argsort(self.given(modes).deviance)]
