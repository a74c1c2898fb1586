"""Groups whose true effects are drawn from one population."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic._groups import Groups
from bothways.analytic._linear_marginals import Normal, NormalMixture
from bothways.analytic._long import ROWS_SHOWN, Indices, Long, LongPosterior, independent
from bothways.analytic._moments import theory_from
from bothways.analytic._profiles import POSITIVE
from bothways.analytic._truth import truth_vector
from bothways.quadrature import Integrated, integrate
from bothways.results import (
    Array,
    Block,
    Estimate,
    Heading,
    Kind,
    Marginal,
    Solution,
    Table,
    Theory,
    flat_names,
)
from bothways.results.rounding import with_error
from bothways.validate.arrays import number, require
from bothways.validate.readings import random_effects_input

NO_MLE = (
    "mu and tau appear only in the prior of theta, so the likelihood alone says nothing of them. "
    "The frequentist estimate of them is the marginal MLE."
)
NO_MAP = "The joint density grows without limit as tau → 0 with every theta at mu: it has no mode."


def random_effects(
    y: ArrayLike, sigma: ArrayLike, mu_sd: float = 5, tau_scale: float = 5
) -> "RandomEffects":
    """yᵢ ~ N(θᵢ, σᵢ²), θᵢ ~ N(μ, τ²), μ ~ N(0, mu_sd²), τ ~ HalfCauchy(tau_scale).

    With wᵢ = 1/(σᵢ² + τ²) and the shrinkage Bᵢ = σᵢ²·wᵢ:

    θᵢ given μ, τ   N(Bᵢ·μ + (1 − Bᵢ)·yᵢ, (1 − Bᵢ)·σᵢ²)
    μ given τ       N(V·Σwy, V), where 1/V = Σw + 1/mu_sd²
    τ               by quadrature, with μ and θ integrated out exactly
    """
    groups = Groups(*random_effects_input(y, sigma, mu_sd, tau_scale))
    values, errors = groups.y, groups.sigma
    names = ["mu", "tau", *flat_names("theta", values.shape)]
    starts = groups.ladder(np.abs(values).max() + errors.max(), 10)[1:, None]
    table = integrate(
        lambda at: groups.mu_given(at[:, 0])[:, 2], ["tau"], [POSITIVE], starts=starts
    )
    unknown, noise = np.full(len(names), np.nan), np.append([np.nan, np.nan], errors**2)

    def log_likelihood(points: Array) -> Array:
        return np.asarray(-np.sum(((values - points[:, 2:]) / errors) ** 2, axis=1) / 2)

    def log_density(points: Array) -> Array:
        mu, tau, theta = points[:, 0], points[:, 1], points[:, 2:]
        with np.errstate(divide="ignore", invalid="ignore"):
            scatter = np.sum((theta - mu[:, None]) ** 2, axis=1) / tau**2
            prior = -(scatter + (mu / groups.mu_sd) ** 2) / 2 - len(values) * np.log(tau)
        prior -= np.log1p((tau / groups.tau_scale) ** 2)
        return np.where(tau > 0, log_likelihood(points) + prior, -np.inf)

    def generate(n: int, rng: np.random.Generator) -> Array:
        tau = table.draw(n, rng)[:, 0]
        mean, variance, _ = groups.mu_given(tau).T
        mu, (shrunk, kept) = rng.normal(mean, np.sqrt(variance)), groups.pull(tau)
        theta = rng.normal(shrunk * mu[:, None] + kept * values, np.sqrt(kept) * errors)
        return np.column_stack([mu, tau, theta])

    def estimate(kind: Kind, value: Array, variance: Array, flag: str, why: str) -> Long:
        return Long(
            kind=kind,
            names=names,
            value=value,
            variance=variance,
            block=independent(variance),
            raised=frozenset({flag}),
            notes=(why,),
        )

    mixed = _Mixed.of(groups, table.nodes[:, 0], table.weights)
    return RandomEffects(
        mle=estimate("mle", np.append(unknown[:2], values), noise, "not_identifiable", NO_MLE),
        map=estimate("map", unknown, unknown, "not_converged", NO_MAP),
        posterior=LongPosterior(
            names=names,
            value=mixed.mean,
            variance=mixed.variance,
            block=mixed.block,
            marginal=lambda i: table.tables[0] if i == 1 else mixed.marginal(i),
            generate=generate,
            log_density=log_density,
        ),
        n=len(values),
        prior=f"N(0, sd {groups.mu_sd:g}) on mu, half-Cauchy of scale {groups.tau_scale:g} on tau",
        method="quadrature over tau",
        log_likelihood=log_likelihood,
        groups=groups,
        table=table,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RandomEffects(Solution):
    groups: Groups
    table: Integrated

    @cached_property
    def marginal_mle(self) -> Estimate:
        """Of `mu` and `tau`, with θ integrated out and no prior on them."""
        return self.groups.marginal_mle()

    def shrinkage(self, tau: float | None = None) -> Array:
        """The share of the way that each yᵢ is pulled to μ, at `tau` or on posterior average."""
        if tau is None:
            return np.asarray(self.table.weights @ self.groups.pull(self.table.nodes[:, 0])[0])
        return np.asarray(self.groups.pull(_given(tau))[0][0])

    def given_tau(self, tau: float) -> Estimate:
        """The Gaussian posterior if τ were known. It has the same names, with an sd of 0 on τ."""
        mixed = _Mixed.of(self.groups, _given(tau), np.ones(1))
        return Long(
            kind="posterior",
            interval_kind="credible",
            names=self.posterior.names,
            value=mixed.mean,
            variance=mixed.variance,
            block=mixed.block,
        )

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        """Only the unshrunk estimates, y itself, have moments in closed form."""
        if truth == "prior" or estimator != "mle":
            return None
        noise, theta = self.groups.sigma**2, truth_vector(truth, self.mle.names[2:])
        return theory_from(self.mle.names[2:], theta, bias=0, variance=noise, bound=noise)

    def extras(self) -> list[Block]:
        shrinkage, sd = self.shrinkage(), self.posterior.sd
        rows = [
            (
                self.mle.names[i + 2],
                with_error(self.groups.y[i], self.groups.sigma[i]),
                f"{shrinkage[i]:.0%}",
                with_error(self.posterior.value[i + 2], sd[i + 2]),
            )
            for i in range(min(self.n, ROWS_SHOWN))
        ]
        return [
            Heading("Marginal maximum likelihood, with theta integrated out (frequentist)"),
            *self.marginal_mle.blocks()[1:],
            Heading("Shrinkage" if self.n <= ROWS_SHOWN else "Shrinkage of the first groups"),
            Table(("parameter", "alone", "pulled towards mu by", "pooled"), rows),
        ]


@dataclass(frozen=True)
class _Mixed:
    """At each τ (rows), each parameter is mean + shared·z + own·zᵢ, with every z ~ N(0, 1)."""

    weights: Array
    means: Array
    shared: Array
    own: Array

    @classmethod
    def of(cls, groups: Groups, tau: Array, weights: Array) -> "_Mixed":
        zero = np.zeros((len(tau), 1))
        mean, variance = groups.mu_given(tau).T[:2, :, None]
        shrunk, kept = groups.pull(tau)
        return cls(
            weights,
            np.hstack([mean, tau[:, None], shrunk * mean + kept * groups.y]),
            np.hstack([zero + 1, zero, shrunk]) * np.sqrt(variance),
            np.hstack([zero, zero, np.sqrt(kept) * groups.sigma]),
        )

    @cached_property
    def mean(self) -> Array:
        typical = self.means[self.weights.argmax()]
        return np.asarray(typical + self.weights @ (self.means - typical))

    @property
    def variance(self) -> Array:
        return self.weights @ ((self.means - self.mean) ** 2 + self.shared**2 + self.own**2)

    def block(self, keep: Indices) -> Array:
        parts = (self.means[:, keep] - self.mean[keep], self.shared[:, keep])
        own = (keep == keep[:, None]) * (self.weights @ self.own[:, keep] ** 2)
        return np.asarray(own + sum((part.T * self.weights) @ part for part in parts))

    def marginal(self, i: int) -> Marginal:
        sd = np.hypot(self.shared[:, i], self.own[:, i])
        return NormalMixture(self.weights, Normal(self.means[:, i], sd))


def _given(tau: float) -> Array:
    value = np.array(number("tau", tau))
    require("tau", value, value >= 0, "must not be negative")
    return value[None]
