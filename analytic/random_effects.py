"""Groups whose true effects are drawn from one population."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import (
    Array,
    Block,
    Estimate,
    Heading,
    MarginalEstimate,
    PointEstimate,
    Solution,
    Table,
    flat_names,
)
from bothways.results.long import ROWS_SHOWN, Long
from bothways.results.rounding import with_error
from bothways.results.truth import NOT_NEGATIVE
from bothways.solvers.distributions import log_normal
from bothways.solvers.long import LongOptimum
from bothways.solvers.mixture import Mixture, along
from bothways.solvers.predictions import NO_MAP, Shrunk, with_predictions
from bothways.solvers.profiles import curvature_cov
from bothways.solvers.quadrature.nodes import Held, Nodes
from bothways.solvers.scalar import in_chunks, local_maxima
from bothways.solvers.separable import FewPeaks, Fits
from bothways.validate.arrays import number, require
from bothways.validate.readings import random_effects_input


def random_effects(
    y: ArrayLike, sigma: ArrayLike, mu_sd: float = 5, tau_scale: float = 5
) -> "RandomEffects":
    """yᵢ ~ N(θᵢ, σᵢ²), θᵢ ~ N(μ, τ²), μ ~ N(0, mu_sd²), τ ~ HalfCauchy(tau_scale).

    With wᵢ = 1/(σᵢ² + τ²) and the shrinkage Bᵢ = σᵢ²·wᵢ:

    θᵢ given μ, τ   N(Bᵢ·μ + (1 − Bᵢ)·yᵢ, (1 − Bᵢ)·σᵢ²)
    μ given τ       N(V·Σwy, V), where 1/V = Σw + 1/mu_sd²
    τ               by quadrature, with μ and θ integrated out exactly

    The MLE of μ and τ is that of yᵢ ~ N(μ, σᵢ² + τ²), and predicts each θᵢ by its mean given them.

    Returns a Solution for `mu`, `tau` and `theta`. It also has `shrinkage`, `given_tau`, and
    `marginal_mle`, which is the MLE of `mu` and `tau` alone.

    >>> print(bw.analytic.random_effects([28, 8, -3, 7], sigma=[15, 10, 16, 11]).shrinkage())
    """
    y, sigma, mu_sd, tau_scale = random_effects_input(y, sigma, mu_sd, tau_scale)
    groups, names = Groups(y, sigma, mu_sd, tau_scale), ["mu", "tau", *flat_names("theta", y.shape)]

    def log_likelihood(points: Array) -> Array:
        return np.asarray(log_normal(y, points[:, 2:], sigma).sum(axis=1))

    def log_density(points: Array) -> Array:
        mu, tau, theta = points[:, :1], points[:, 1:2], points[:, 2:]
        with np.errstate(divide="ignore", invalid="ignore"):
            prior = log_normal(theta, mu, tau).sum(axis=1, keepdims=True)
        prior += log_normal(mu, 0, mu_sd) - np.log1p((tau / tau_scale) ** 2)
        return np.where(tau[:, 0] > 0, log_likelihood(points) + prior[:, 0], -np.inf)

    starts = groups.ladder(np.abs(y).max() + sigma.max(), 10)[1:]
    posterior = along(
        "tau", NOT_NEGATIVE, starts, groups.log_marginal, groups.given, names, log_density
    )
    return RandomEffects(
        mle=groups.predicted(names),
        map=LongOptimum.missing("map", names, "not_converged", NO_MAP),
        posterior=posterior,
        n=len(y),
        prior=f"N(0, sd {mu_sd:g}) on mu, half-Cauchy of scale {tau_scale:g} on tau",
        method="quadrature over tau",
        log_likelihood=log_likelihood,
        support={"tau": NOT_NEGATIVE},
        log_evidence=posterior.mixture.outer.log_evidence + groups.constant,
        groups=groups,
        mixture=posterior.mixture,
    )


@dataclass(frozen=True, eq=False)
class Groups:
    """With θ integrated out, yᵢ ~ N(μ, σᵢ² + τ²)."""

    y: Array
    sigma: Array
    mu_sd: float
    tau_scale: float

    def pooled(self, tau: Array) -> Fits:
        """The likelihood at each τ: μ is the weighted mean of y, with variance 1/Σw."""
        mean, precision, deviance, _ = in_chunks(self._pool, tau, len(self.y)).T
        return Fits.of_one(deviance, mean, precision**-0.5)

    def given(self, tau: Array) -> Shrunk:
        """The posterior at each τ."""
        data = self.pooled(tau)
        mean, variance = data.mean[:, 0], data.variance[:, 0]
        total = variance + self.mu_sd**2
        trust, unit = self.mu_sd**2 / total, np.ones(len(tau))
        return Shrunk(self.y, self.sigma, tau, unit, trust * mean, np.sqrt(trust * variance))

    @property
    def constant(self) -> float:
        """What `log_marginal` leaves out: the normalisations of the data and of both priors."""
        priors = math.log(2 / math.pi) - math.log(self.tau_scale) - math.log(self.mu_sd)
        return float(log_normal(0, 0, self.sigma).sum()) + priors

    def log_marginal(self, tau: Array) -> Array:
        """ln p(τ, y), less `constant`."""
        data = self.pooled(tau)
        mean, variance = data.mean[:, 0], data.variance[:, 0]
        total = variance + self.mu_sd**2
        deviance = data.deviance + mean**2 / total - np.log(self.mu_sd**2 / total * variance)
        return np.asarray(-deviance / 2 - np.log1p((tau / self.tau_scale) ** 2))

    def ladder(self, top: float, ratio: float) -> Array:
        """Values of τ from zero to `top`, in steps of `ratio` wherever τ can matter."""
        bottom = min(self.sigma.min() / math.sqrt(len(self.y)), self.tau_scale, top) / 4
        return np.append(0, np.geomspace(bottom, top, math.ceil(math.log(top / bottom, ratio)) + 1))

    def marginal_mle(self) -> PointEstimate:
        # Once τ exceeds every residual, the likelihood only falls.
        ladder = self.ladder(np.ptp(self.y) + self.sigma.min(), 1.1)
        optima = local_maxima(lambda tau: in_chunks(self._pool, tau, len(self.y))[:, 3], ladder)
        there = self.pooled(optima)
        tau, mu = optima[there.deviance.argmin()], there.mean[there.deviance.argmin(), 0]
        w, r = 1 / (self.sigma**2 + tau**2), self.y - mu
        twist = 2 * tau * np.sum(w * w * r)
        bend = np.sum(w * (1 - w * r**2 + 2 * tau**2 * w * (2 * w * r**2 - 1)))
        cov = curvature_cov(np.array([[w.sum(), twist], [twist, bend]]), [True, tau > 0])
        along_tau = FewPeaks(self.pooled, NOT_NEGATIVE, 1, optima, np.sqrt(there.variance[:, 0]))
        height = log_normal(self.y, mu, w**-0.5).sum()
        return along_tau.optimum("mle", ["mu", "tau"], np.array([mu, tau]), height, cov=cov)

    def predicted(self, names: list[str]) -> MarginalEstimate:
        """The marginal MLE, and each θ's mean there, with the errors that μ and τ pass on to it."""
        best = self.marginal_mle()
        mu, tau = best.value
        weight = 1 / (self.sigma**2 + tau**2)
        shrunk, kept, away = self.sigma**2 * weight, tau**2 * weight, self.y - mu
        slopes = np.column_stack([shrunk, 2 * tau * shrunk * weight * away])
        theta, own = shrunk * mu + kept * self.y, kept * self.sigma**2
        return with_predictions(best, names, theta, slopes, own, integrated="theta")

    def _pool(self, tau: Array) -> Array:
        """Columns: the weighted mean, Σw, −2 ln L there, and the sign of ln L's slope in τ."""
        ratio = 1 + (tau[:, None] / self.sigma) ** 2
        weights, origin = 1 / (ratio * self.sigma**2), self.y[self.sigma.argmin()]
        precision = weights.sum(axis=1)
        mean = origin + weights @ (self.y - origin) / precision
        squares = weights * (self.y - mean[:, None]) ** 2
        deviance = np.sum(np.log(ratio) + squares, axis=1)
        return np.column_stack(
            [mean, precision, deviance, np.vecdot(weights, squares) / precision - 1]
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RandomEffects(Solution):
    groups: Groups
    mixture: Mixture

    @property
    def marginal_mle(self) -> Estimate:
        """The MLE of `mu` and `tau` alone."""
        return self.mle.subset(["mu", "tau"])

    @property
    def _stated(self) -> list[str]:
        """A study draws θ anew."""
        return ["mu", "tau"]

    def shrinkage(self, tau: float | None = None) -> Array:
        """The share of the way that each yᵢ is pulled to μ, at `tau` or on posterior average."""
        nodes = self.mixture.outer.nodes if tau is None else self._known(tau)

        def shrunk(sigma: Array) -> Array:
            return np.asarray(nodes.weights @ (sigma**2 / (sigma**2 + nodes.points**2)))

        return in_chunks(shrunk, self.groups.sigma, len(nodes.weights))

    def given_tau(self, tau: float) -> Estimate:
        """The Gaussian posterior if τ were known. It has the same names, with an sd of 0 on τ."""
        known = replace(self.mixture, outer=Held(self._known(tau)))
        return Long(
            kind="posterior",
            interval_kind="credible",
            names=self.posterior.names,
            value=known.moments[0],
            variance=known.moments[1],
            block=known.cov,
        )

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
            Heading("Shrinkage" if self.n <= ROWS_SHOWN else "Shrinkage of the first groups"),
            Table(("parameter", "alone", "pulled towards mu by", "pooled"), rows),
        ]

    def _known(self, tau: float) -> Nodes:
        value = np.array(number("tau", tau))
        require("tau", value, value >= 0, "must not be negative")
        return Nodes(value.reshape(1, 1), np.ones(1))
