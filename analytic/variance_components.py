"""Repeated readings of groups that are drawn from one population."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.results import (
    Array,
    Block,
    Fact,
    PointEstimate,
    Posterior,
    Solution,
    Theory,
    flat_names,
)
from bothways.results.levels import normal_quantile
from bothways.results.names import labels_of
from bothways.results.truth import EVERYWHERE, NOT_NEGATIVE, POSITIVE
from bothways.solvers.distributions import Student, log_normal
from bothways.solvers.long import LongOptimum, LongPosterior
from bothways.solvers.mixture import proper
from bothways.solvers.predictions import NO_MAP, Shrunk, with_predictions
from bothways.solvers.profiles import curvature_cov, each_interval, profiled_optimum
from bothways.solvers.scalar import Indices, in_chunks, local_maxima, minima
from bothways.solvers.theory import theory_from
from bothways.validate.groups import variance_components_input

SUPPORT = {"mu": EVERYWHERE, "tau": NOT_NEGATIVE, "sigma": POSITIVE}
ALIKE = "The readings of each group are all equal, so a smaller sigma always fits better."
TWO = "With two groups the density falls only as 1/tau: the flat prior on tau needs three."
NEGATIVE = "which no variance can be"
# Factors by which a profile's search goes beyond the best fit.
FURTHER = np.exp(np.sinh(np.linspace(0, 4, 17)))
SHARES = (np.arange(20_000) + 0.5) / 20_000  # of experiments, over which theory averages


def variance_components(y: ArrayLike, group: ArrayLike) -> "VarianceComponents":
    """yᵢ ~ N(μ + effect[groupᵢ], σ²), effect ~ N(0, τ²), with flat priors on μ and τ, and 1/σ.

    `group` has a label for each reading. The effects follow the sorted labels. With them
    integrated out, the mean of a group of nⱼ readings is N(μ, 1/wⱼ), where 1/wⱼ = τ² + σ²/nⱼ.

    MLE          a search along τ/σ; each effect is then predicted as τ²wⱼ·(ȳⱼ − μ)
    REML         the same, with μ integrated out too
    posterior    quadrature over τ and σ. It is proper with three groups, has means with four, and
                 variances with five

    Returns a Solution for `mu`, `tau`, `sigma` and `effect`. It also has `anova` and `reml`.

    >>> print(bw.analytic.variance_components([5.1, 5.5, 6.9, 6.4, 4.2, 4.9], list("AABBCC")).anova)
    """
    y, index, labels = variance_components_input(y, group)
    names, shown = [*SUPPORT, *flat_names("effect", (len(labels),))], labels_of("effect", [labels])
    # Measured from a reading of its own, a group of equal readings has no scatter at all.
    sizes, first = np.bincount(index), y[np.unique(index, return_index=True)[1]]
    offsets = np.bincount(index, y - first[index]) / sizes
    within = float(np.sum((y - first[index] - offsets[index]) ** 2))
    groups = Groups(names, shown, sizes, y[0], first - y[0] + offsets, within)
    return VarianceComponents(
        mle=groups.mle(),
        map=LongOptimum.missing("map", names, "not_converged", NO_MAP),
        posterior=replace(groups.posterior(), log_density=groups.log_density, labels=shown),
        n=len(y),
        prior="flat on mu and tau, 1/sigma",
        method="quadrature over tau and sigma",
        log_likelihood=groups.log_likelihood,
        support=SUPPORT,
        groups=groups,
    )


class Anova(NamedTuple):
    """The unbiased estimates of τ², which may be negative, and σ²; and the F test of τ = 0."""

    tau_squared: float
    sigma_squared: float
    f: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Groups:
    """`means` are measured from `origin`, and `within` is the sum of squares about them.

    If `restricted`, μ is integrated out of the likelihood.
    """

    names: list[str]
    labels: Mapping[str, str]
    sizes: Indices
    origin: float
    means: Array
    within: float
    restricted: bool = False

    def log_likelihood(self, points: Array) -> Array:
        sigma = np.where(points[:, 2] > 0, points[:, 2], np.inf)
        misses = self.means - (points[:, :1] - self.origin) - points[:, 3:]
        squares = self.within + misses**2 @ self.sizes
        return np.asarray(-self.sizes.sum() * np.log(sigma) - squares / sigma**2 / 2)

    def log_density(self, points: Array) -> Array:
        tau, sigma = np.where(points[:, 1:3] > 0, points[:, 1:3], np.inf).T
        effects = log_normal(points[:, 3:], 0, tau[:, None]).sum(axis=1)
        return np.asarray(self.log_likelihood(points) + effects - np.log(sigma))

    def pooled(self, ratio: Any) -> tuple[Array, ...]:
        """At τ/σ = `ratio`, with σ = 1: the best μ, Σw, the weighted squares, and −Σ ln w.

        Last is the slope of ln L in ratio², with μ and σ at their best.
        """
        size, count, mean, between = self._by_size
        w = 1 / (ratio[..., None] ** 2 + 1 / size)
        total = w @ count
        mu = w @ (count * mean) / total
        own = w * (between + count * (mean - mu[..., None]) ** 2)
        squares = self.within + own.sum(axis=-1)
        slope = self._dof * np.vecdot(w, own) / squares + self.restricted * w**2 @ count / total
        return mu, total, squares, -np.log(w / size) @ count, (slope - total) / 2

    def deviance(self, ratio: Any, sigma: Any = None, mu: Any = None) -> Array:
        """−2 ln L with the effects integrated out. What is None is at its best."""
        best, total, squares, spread, _ = self.pooled(ratio)
        squares = squares if mu is None else squares + total * (mu - self.origin - best) ** 2
        sigma = np.sqrt(squares / self._dof) if sigma is None else sigma
        scale = self._dof * (2 * np.log(sigma) + math.log(2 * math.pi))
        return np.asarray(scale + spread + self.restricted * np.log(total) + squares / sigma**2)

    def mle(self) -> PointEstimate:
        if not self.within:
            return LongOptimum.missing("mle", self.names, "not_converged", ALIKE)
        ratio, mu, tau, sigma = self._best
        outer = list(SUPPORT)[self.restricted :]
        value = np.array([self.origin + mu, tau, sigma])[self.restricted :]
        least = float(self.deviance(ratio))

        def held(elements: list[int], values: Array) -> Array:
            return (
                self._refitted(**dict(zip(np.take(outer, elements), values.T, strict=True))) - least
            )

        # From here on the unit is σ. Columns are for τ and σ, and v is each mean's variance.
        n, r = self.sizes, (self.means - mu) / sigma
        w, bend = 1 / (ratio**2 + 1 / n), np.column_stack([2 + 0 * n, 2 / n])
        dv, total = bend * [ratio, 1], w.sum()
        first, second, cross = (w - (w * r) ** 2) / 2, w**3 * r**2 - w**2 / 2, w**2 * r @ dv
        if self.restricted:
            first, second = first - w**2 / total / 2, second + w**3 / total
        of_noise = 3 * self.within / sigma**2 - (n.sum() - len(n))
        curvature = dv.T * second @ dv + np.diag(first @ bend + [0, of_noise])
        kept = ratio**2 * w
        slopes = 2 * (w**2 * r / n)[:, None] * [ratio, -(ratio**2)]
        effects, own, shared = sigma * kept * r, sigma**2 * kept / n, np.zeros(len(n))
        if self.restricted:
            curvature -= np.outer(cross, cross) / total + np.outer(*[w**2 @ dv / total] * 2) / 2
            follows = np.append(1, -kept)
            slopes = np.vstack([[0, 0], slopes]) - np.outer(follows, cross / total)
            effects, own = np.append(self.origin + mu, effects), np.append(0, own)
            shared = follows * sigma / math.sqrt(total)
        else:
            curvature = np.block([[total, cross], [cross[:, None], curvature]])
            slopes = np.column_stack([-kept, slopes])
        cov = sigma**2 * curvature_cov(curvature, [name != "tau" or tau > 0 for name in outer])
        steps = np.nan_to_num(np.sqrt(np.diag(cov)), nan=sigma / math.sqrt(n.sum()))
        ends = partial(each_interval, held, value, steps, [SUPPORT[name] for name in outer])
        best = profiled_optimum("mle", outer, value, -least / 2, held, ends, cov=cov)
        more: dict[str, Any] = {"labels": self.labels, "reml": self.restricted}
        integrated = "mu and " * self.restricted + "effect"
        return with_predictions(
            best, self.names, effects, slopes, own, shared=shared, integrated=integrated, **more
        )

    def posterior(self) -> Posterior:
        if not self.within or len(self.sizes) < 3:
            why = TWO if self.within else ALIKE
            return LongPosterior.missing("posterior", self.names, "improper", why)
        restricted, (*_, tau, sigma) = replace(self, restricted=True), self._best

        def log_weight(points: Array) -> Array:
            tau, sigma = points.T
            return np.asarray(-restricted.deviance(tau / sigma, sigma) / 2 - np.log(sigma))

        return proper(
            partial(in_chunks, log_weight, width=len(self._by_size[0])),
            lambda points: [self._given(*points.T)],
            outer=["tau", "sigma"],
            bounds=[NOT_NEGATIVE] * 2,
            inner=["mu", *self.names[3:]],
            starts=[tau + sigma / math.sqrt(self.sizes.sum()), sigma],
            names=self.names,
        )

    def _given(self, tau: Array, sigma: Array) -> Shrunk:
        mu, total, *_ = self.pooled(tau / sigma)
        means, errors = self.origin + self.means, 1 / np.sqrt(self.sizes, dtype=np.float64)
        return Shrunk(means, errors, tau, sigma, self.origin + mu, sigma / np.sqrt(total), True)

    def _refitted(self, mu: Any = None, tau: Any = None, sigma: Any = None) -> Array:
        """The least deviance with those held that are not None."""
        allowed = np.greater_equal(0 if tau is None else tau, 0)
        if sigma is not None:
            allowed, sigma = allowed & (sigma > 0), np.where(sigma > 0, sigma, 1)
        if tau is None:
            ratios = np.append(self._ladder(2), self._ladder(2)[-1] * FURTHER[1:])
            found = minima(lambda ratio: self.deviance(ratio, sigma, mu), ratios)
        elif sigma is None:
            sigmas = self._best[3] * np.append(1 / FURTHER[:0:-1], FURTHER)
            found = minima(lambda noise: self.deviance(tau / noise, noise, mu), sigmas)
        else:
            found = self.deviance(tau / sigma, sigma, mu)
        return np.where(allowed, found, np.inf)

    def _ladder(self, step: float) -> Array:
        """Values of τ/σ, from zero to where τ exceeds every residual and ln L only falls."""
        count = self.sizes.sum()
        low, high = (
            0.1 / math.sqrt(count),
            2 * np.ptp(self.means) * math.sqrt(count / self.within) + 1,
        )
        return np.append(0, np.geomspace(low, high, math.ceil(math.log(high / low, step)) + 1))

    @cached_property
    def _best(self) -> tuple[Any, ...]:
        """τ/σ, μ from the origin, τ and σ."""
        optima = local_maxima(lambda ratio: self.pooled(ratio)[4], self._ladder(1.1))
        ratio = optima[self.deviance(optima).argmin()]
        mu, _, squares, *_ = self.pooled(ratio)
        sigma = math.sqrt(squares / self._dof)
        return ratio, mu, ratio * sigma, sigma

    @cached_property
    def _dof(self) -> int:
        return int(self.sizes.sum()) - self.restricted

    @cached_property
    def _by_size(self) -> tuple[Any, ...]:
        """Groups of one size have one weight: their count, mean, and sum of squares about that."""
        size, which, count = np.unique(self.sizes, return_inverse=True, return_counts=True)
        mean = np.bincount(which, self.means) / count
        return size, count, mean, np.bincount(which, (self.means - mean[which]) ** 2)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VarianceComponents(Solution):
    groups: Groups

    @cached_property
    def reml(self) -> PointEstimate:
        """Restricted maximum likelihood, as `bw.mle(model, reml=True)` and lme4 give it."""
        return replace(self.groups, restricted=True).mle()

    @property
    def anova(self) -> Anova:
        """From the mean squares between and within the groups."""
        n, means, count = self.groups.sizes, self.groups.means, len(self.groups.sizes)
        between = n @ (means - n @ means / self.n) ** 2 / (count - 1)
        within, size = (
            self.groups.within / (self.n - count),
            (self.n - n @ n / self.n) / (count - 1),
        )
        f = between / within if within else math.inf if between else math.nan
        p_value = special.fdtrc(count - 1, self.n - count, f)
        return Anova(float((between - within) / size), within, float(f), float(p_value))

    def own_facts(self, level: float) -> list[Fact]:
        if not self.groups.within:
            return []
        anova, (mu, tau, sigma), count = self.anova, self.reml.value[:3], len(self.groups.sizes)
        root = f"tau {anova.tau_squared**0.5:.7g}" if anova.tau_squared >= 0 else NEGATIVE
        test = f"F({count - 1}, {self.n - count}) = {anova.f:.3g}, p = {anova.p_value:.3g}"
        return [
            Fact("REML", f"mu {mu:.7g}, tau {tau:.7g}, sigma {sigma:.7g}."),
            Fact("ANOVA", f"tau² {anova.tau_squared:.6g}, {root}; {test}."),
        ]

    def extras(self) -> list[Block]:
        return self.reml.blocks()

    @property
    def _stated(self) -> list[str]:
        """A study draws the effects anew."""
        return list(SUPPORT)

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """For groups of one size, whose two sums of squares are shares of one χ²."""
        (_, tau, sigma), count, size = values, len(self.groups.sizes), self.groups.sizes[0]
        if estimator != "mle" or np.ptp(self.groups.sizes):
            return None
        n, dof, v = self.n, self.n - count, sigma**2 + size * tau**2
        share = special.betaincinv((count - 1) / 2, dof / 2, SHARES)
        between, within = v * share / count, sigma**2 * (1 - share) / dof
        noise = np.minimum(within, (count * between + dof * within) / n)
        squares = np.array([np.maximum(between - within, 0) / size, noise])
        mean = np.sqrt(2 * squares).mean(axis=1) * special.poch((n - 1) / 2, 0.5)

        def coverage(method: str, level: float) -> Array:
            """Of μ alone. Moving it adds to the squares between groups, until ln L has fallen."""
            x, rise = between / within, normal_quantile(level) ** 2
            rise += np.where(x > 1, count * np.log(x), n * np.log1p(count * (x - 1) / n))
            far = np.where(rise > 0, np.exp(rise / count), 1 + n / count * np.expm1(rise / n))
            reach = np.sqrt((far - x) * within * count * (n - 1) / v)
            covers = 2 * Student(0, 1, n - 1).cdf(reach).mean() - 1
            return np.array([covers if method == "profile" else np.nan, np.nan, np.nan])

        of_tau = (v**2 / count + sigma**4 / dof) / (2 * (size * tau) ** 2) if tau else math.nan
        return theory_from(
            self._stated,
            values,
            bias=[0, *(mean - values[1:])],
            variance=[v / n, *(squares.mean(axis=1) * (n - 1) - mean**2)],
            bound=[v / n, of_tau, sigma**2 / (2 * dof)],
            coverage=coverage,
        )
