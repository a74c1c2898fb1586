"""Unknown σ under a Gaussian prior: Gaussian at each σ, and so a mixture of Gaussians."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bothways.analytic._least_squares import Solved
from bothways.analytic._linear_marginals import Normal, NormalMixture
from bothways.analytic._profiles import profile_interval, summits
from bothways.analytic._ridge import ridge_interval
from bothways.analytic._twofold import Twofold
from bothways.quadrature import Integrated, integrate
from bothways.results import Array, Estimate, Marginal, Posterior
from bothways.results.levels import normal_quantile


@dataclass(frozen=True, eq=False)
class Family:
    """The coefficients are origin + axes·w, where data and prior are both diagonal in w:

        RSS / unit² = misfit + 2·s·f·w + c²·w²        −2 ln prior = |f − s·w|²

    with c² + s² = 1. Methods take t = ln(σ / unit), as a vector.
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
    def around(cls, solved: Solved, n: int, rss: float, unit: float) -> "Family":
        """`solved` has the n data rows, at σ = `unit`, and then the prior's rows."""
        left, s, right = np.linalg.svd(solved.orthonormal[n:])
        c2 = np.sum((solved.orthonormal[:n] @ right.T) ** 2, axis=0)
        misfit = float(np.sum(solved.residuals[:n] ** 2))
        axes = solved.factor @ Twofold.of(right.T)
        f = left.T @ solved.residuals[n:]
        return cls(n, unit, rss / unit**2, misfit, solved.value, axes, c2, s, f)

    def given(self, t: Array) -> tuple[Array, Array]:
        """The mean and variance of w at each σ."""
        weight = np.exp(-2 * t)[:, None]
        variance = 1 / (weight * self.c2 + self.s**2)
        return (1 - weight) * self.s * self.f * variance, variance

    def coefficient(self, i: int, t: Array) -> Normal:
        w, variance = self.given(t)
        row = self.axes.hi[i]
        return Normal(self.origin.hi[i] + w @ row, np.sqrt(variance @ row**2))

    def rss(self, w: Array) -> Array:
        return np.maximum(self.misfit + w @ (2 * self.s * self.f) + w**2 @ self.c2, self.least)

    def deviance(self, t: Array) -> Array:
        """−2 ln posterior at the best coefficients for each σ."""
        w = self.given(t)[0]
        prior = np.sum((self.f - self.s * w) ** 2, axis=1)
        return np.asarray(2 * (self.n + 1) * t + np.exp(-2 * t) * self.rss(w) + prior)

    @cached_property
    def modes(self) -> Array:
        """Every t where σ² = RSS / (n + 1), best first. A prior at odds with the data makes two."""

        def gap(t: Array) -> Array:
            return np.asarray(2 * t - np.log(self.rss(self.given(t)[0]) / (self.n + 1)))

        at_prior_mean = self.rss((self.f / self.s)[None])[0]
        low, high = 0.5 * np.log(np.array([self.least, at_prior_mean]) / (self.n + 1))
        grid = np.arange(low - 0.02, high + 0.04, 0.02)
        roots = summits(lambda t: -gap(t), grid)
        return roots[np.argsort(self.deviance(roots))]


def mode(family: Family, names: list[str]) -> Estimate:
    t = family.modes[:1]
    (w,), (variance,) = family.given(t)
    sigma = family.unit * math.exp(t[0])
    # The Hessian in (w, σ) is diagonal but for its last row, which a Schur complement removes.
    cross = -2 * (family.s * family.f + family.c2 * w) * math.exp(-2 * t[0])
    sd_t = 1 / math.sqrt(2 * (family.n + 1) - cross**2 @ variance)
    axes = family.axes.hi
    factor = np.pad(axes * np.sqrt(variance), (0, 1))
    factor[:, -1] = np.append(-axes @ (variance * cross), sigma) * sd_t
    return Estimate(
        kind="map",
        names=names,
        value=np.append((family.origin + family.axes @ Twofold.of(w[:, None])).hi, sigma),
        cov=factor @ factor.T,
        factor=factor,
        ends=partial(_profile_intervals, family),
    )


def _profile_intervals(family: Family, level: float) -> Array:
    least = family.deviance(family.modes[:1])[0]

    def room(t: Array) -> Array:
        return np.asarray(least + normal_quantile(level) ** 2 - family.deviance(t))

    low, high = profile_interval(
        lambda t: family.deviance(np.array([t]))[0] - least, level, family.modes, family.n**-0.5
    )
    grid = np.linspace(low, high, 201)
    ends = [
        ridge_interval(partial(family.coefficient, i), room, grid) for i in range(len(family.s))
    ]
    return np.vstack([*ends, family.unit * np.exp([low, high])])


def posterior(family: Family, names: list[str]) -> tuple[Posterior, Twofold, Twofold]:
    """The posterior, and the coefficients' mean and factor in twofold precision."""
    noise, k = _noise_posterior(family), len(family.s)
    # Finer than the integral needs, so that neighbouring parts of the mixture overlap.
    sigma, weights = noise.tables[0].rule(fineness=8)
    sigma, weights = sigma[weights > 1e-25], weights[weights > 1e-25]
    t = np.log(sigma / family.unit)
    w, variance = family.given(t)
    mean_w = weights @ w
    scatter = np.sqrt(weights)[:, None] * np.column_stack([w - mean_w, sigma - weights @ sigma])
    within = np.diag(np.append(np.sqrt(weights @ variance), 0))
    root = np.linalg.qr(np.vstack([within, scatter]), mode="r").T
    centre = family.origin + family.axes @ Twofold.of(mean_w[:, None])
    spread = family.axes @ Twofold.of(root[:k])
    factor = np.vstack([spread.hi, root[k]])
    cov = factor @ factor.T
    if not (finite := np.isfinite(noise.cov[0, 0])):
        cov[k] = cov[:, k] = np.nan
    cov[k, k] = noise.cov[0, 0]

    def marginal(i: int) -> Marginal:
        return NormalMixture(weights, family.coefficient(i, t)) if i < k else noise.tables[0]

    def generate(n: int, rng: np.random.Generator) -> Array:
        drawn = noise.draw(n, rng)
        mean, variance = family.given(np.log(drawn[:, 0] / family.unit))
        w = rng.normal(mean, np.sqrt(variance))
        return np.hstack([family.origin.hi.T + w @ family.axes.hi.T, drawn])

    result = Posterior(
        names=names,
        value=np.append(centre.hi, noise.value),
        cov=cov,
        factor=factor if finite else None,
        marginal=marginal,
        generate=generate,
        notes=noise.notes,
    )
    return result, centre, spread


def _noise_posterior(family: Family) -> Integrated:
    def log_density(points: Array) -> Array:
        t = np.log(points[:, 0] / family.unit)
        return np.asarray(0.5 * (np.log(family.given(t)[1]).sum(axis=1) - family.deviance(t)))

    starts = family.unit * np.exp(np.append(family.modes, 0.0))[:, None]
    return integrate(log_density, ["sigma"], [(0, np.inf)], starts=starts)
