"""The random-effects model with θ integrated out: yᵢ ~ N(μ, σᵢ² + τ²)."""

import math
from dataclasses import dataclass

import numpy as np

from bothways.analytic._profiles import (
    EVERYWHERE,
    POSITIVE,
    curvature_cov,
    in_chunks,
    profile_interval,
    summits,
)
from bothways.results import Array, Estimate


@dataclass(frozen=True)
class Groups:
    y: Array
    sigma: Array
    mu_sd: float
    tau_scale: float

    def mu_given(self, tau: Array) -> Array:
        """A row for each τ: the mean and variance of μ, and ln p(τ | y) up to a constant."""

        def rows(tau: Array) -> Array:
            weights, pooled = self._pool(tau)
            precision = weights.sum(axis=1)
            variance = 1 / (precision + self.mu_sd**-2)
            tension = pooled**2 / (1 / precision + self.mu_sd**2)
            log_prior = -np.log1p((tau / self.tau_scale) ** 2)
            log_density = self._fit(tau, pooled) + (np.log(variance) - tension) / 2 + log_prior
            return np.column_stack([pooled * (precision * variance), variance, log_density])

        return in_chunks(rows, tau, len(self.y))

    def pull(self, tau: Array) -> tuple[Array, Array]:
        """The shrinkage B = σ²/(σ² + τ²) and 1 − B, with a row for each τ."""
        own, between = self.sigma**2, tau[:, None] ** 2
        return own / (own + between), between / (own + between)

    def ladder(self, top: float, ratio: float) -> Array:
        """Values of τ from zero to `top`, in steps of `ratio` wherever τ can matter."""
        bottom = min(self.sigma.min() / math.sqrt(len(self.y)), self.tau_scale, top) / 4
        return np.append(0, np.geomspace(bottom, top, math.ceil(math.log(top / bottom, ratio)) + 1))

    def marginal_mle(self) -> Estimate:
        taus = self._best_taus(None)
        optima = np.column_stack([self._pool(taus)[1], taus])
        heights = self._fit(taus, optima[:, 0])
        (mu, tau), top = optima[heights.argmax()], heights.max()
        w, r = 1 / (self.sigma**2 + tau**2), self.y - mu
        twist = 2 * tau * np.sum(w * w * r)
        bend = np.sum(w * (1 - w * r**2 + 2 * tau**2 * w * (2 * w * r**2 - 1)))

        def with_mu(mu: float) -> float:
            taus = self._best_taus(mu)
            return float(2 * (top - self._fit(taus, np.full(len(taus), mu)).max()))

        def with_tau(tau: float) -> float:
            taus = np.array([tau])
            return float(2 * (top - self._fit(taus, self._pool(taus)[1])[0]))

        def ends(level: float) -> Array:
            step, curves = w.sum() ** -0.5, ((with_mu, EVERYWHERE), (with_tau, POSITIVE))
            return np.array(
                [
                    profile_interval(curve, level, optima[:, i], step, bounds)
                    for i, (curve, bounds) in enumerate(curves)
                ]
            )

        return Estimate(
            kind="mle",
            names=["mu", "tau"],
            value=np.array([mu, tau]),
            cov=curvature_cov(np.array([[w.sum(), twist], [twist, bend]]), [True, tau > 0]),
            ends=ends,
            raised=frozenset(() if tau > 0 else {"at_bound"}),
        )

    def _pool(self, tau: Array) -> tuple[Array, Array]:
        weights = 1 / (self.sigma**2 + tau[:, None] ** 2)
        origin = self.y[self.sigma.argmin()]
        return weights, origin + weights @ (self.y - origin) / weights.sum(axis=1)

    def _fit(self, tau: Array, mu: Array) -> Array:
        ratio = 1 + (tau[:, None] / self.sigma) ** 2
        pulls = (self.y - mu[:, None]) / self.sigma
        return np.asarray(-np.sum(np.log(ratio) + pulls**2 / ratio, axis=1) / 2)

    def _best_taus(self, mu: float | None) -> Array:
        """The likelihood's local maxima in τ, at a given μ or at the best one."""

        def slope(tau: Array) -> Array:
            weights, pooled = self._pool(tau)
            residuals = self.y - (pooled[:, None] if mu is None else mu)
            return np.asarray(np.average(weights * residuals**2 - 1, axis=1, weights=weights))

        # Once τ exceeds every residual, the likelihood only falls.
        top = np.ptp(self.y if mu is None else np.append(self.y, mu)) + self.sigma.min()
        return summits(lambda tau: in_chunks(slope, tau, len(self.y)), self.ladder(top, 1.1))
