"""A level that wanders at random, read with noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from bothways.results import Array, Block, Heading, Solution, Table, Theory, flat_names
from bothways.results.rounding import plain, with_error
from bothways.solvers.distributions import Normal, log_normal
from bothways.solvers.long import LongOptimum, LongPosterior
from bothways.solvers.scalar import Indices
from bothways.solvers.theory import GaussianCoverage, theory_from
from bothways.validate.readings import local_level_input

ROWS_SHOWN = 10


def local_level(
    y: ArrayLike, sigma: ArrayLike, drift: float, prior_mean: float, prior_sd: float
) -> "LocalLevel":
    """yᵢ ~ N(levelᵢ, σᵢ²), levelᵢ₊₁ ~ N(levelᵢ, drift²), level₀ ~ N(prior_mean, prior_sd²).

    filter    predict (m, P) ← (m, P + drift²); gain K = P/(P + σ²); update m += K(y − m), P = Kσ²
    smoother  levelᵢ given levelᵢ₊₁ is N(mᵢ + Jᵢ(levelᵢ₊₁ − mᵢ), Jᵢ·drift²), Jᵢ = Pᵢ/(Pᵢ + drift²)

    The random walk is the prior, so the MLE is just y ± σ. Time and memory are linear in n.

    Returns a Solution for `level`. It also has the `filtered` and `smoothed` levels, and
    `log_evidence`.

    >>> print(bw.analytic.local_level(y, 0.3, drift=0.2, prior_mean=3, prior_sd=1).smoothed)
    """
    y, sigma, drift, prior_mean, prior_sd = local_level_input(y, sigma, drift, prior_mean, prior_sd)
    names, noise = flat_names("level", y.shape), sigma**2
    filtered, spread = _filter(y, noise, drift**2, prior_mean, prior_sd**2)
    carry = spread[:-1] / (spread[:-1] + drift**2)
    mean = filtered + _backwards(carry, np.append(carry * np.diff(filtered), 0))
    chain = _Chain(mean, carry, fresh=np.append(carry * drift**2, spread[-1]))

    def log_likelihood(levels: Array) -> Array:
        return np.asarray(log_normal(y, levels, sigma).sum(axis=1))

    def log_density(levels: Array) -> Array:
        steps = log_normal(np.diff(levels), 0, drift).sum(axis=1)
        first = log_normal(levels[:, 0], prior_mean, prior_sd)
        return np.asarray(log_likelihood(levels) + steps + first)

    forecast = np.append(prior_mean, filtered[:-1])
    forecast_sd = np.sqrt(np.append(prior_sd**2, spread[:-1] + drift**2) + noise)
    smoothed: dict[str, Any] = {
        "value": mean,
        "variance": chain.variance,
        "block": chain.cov,
        "rows": chain.rows,
    }
    return LocalLevel(
        mle=LongOptimum.of_readings(names, y, sigma),
        map=LongOptimum(
            kind="map", names=names, log_density=log_density(mean[None])[0], **smoothed
        ),
        posterior=LongPosterior(
            names=names,
            marginal=chain.marginal,
            quantiles=lambda keep, q: chain.marginal(keep[:, None]).ppf(q),
            generate=chain.generate,
            log_density=log_density,
            **smoothed,
        ),
        n=len(y),
        prior=f"a random walk with steps of sd {drift:g} from N({prior_mean:g}, sd {prior_sd:g})",
        method="Kalman filter and smoother",
        log_likelihood=log_likelihood,
        filtered=filtered,
        filtered_sd=np.sqrt(spread),
        gain=spread / noise,
        log_evidence=float(log_normal(y, forecast, forecast_sd).sum()),
        prior_mean=prior_mean,
        prior_variance=prior_sd**2 + drift**2 * np.arange(len(y)),
    )


@dataclass(frozen=True, eq=False)
class _Chain:
    """Each level's error is `carry` times the next one's, plus a `fresh` variance of its own."""

    mean: Array
    carry: Array
    fresh: Array

    @cached_property
    def variance(self) -> Array:
        return _backwards(self.carry**2, self.fresh)

    def cov(self, keep: Indices) -> Array:
        return np.asarray(self._linked(keep, keep) * self.variance[np.maximum(keep, keep[:, None])])

    def rows(self, keep: Indices) -> Array:
        """Of the covariance's factor."""
        every = np.arange(len(self.mean))
        return np.asarray(
            self._linked(keep, every) * np.sqrt(self.fresh) * (every >= keep[:, None])
        )

    def marginal(self, i: int | Indices) -> Normal:
        return Normal(self.mean[i], np.sqrt(self.variance[i]))

    def generate(self, n: int, rng: np.random.Generator) -> Array:
        fresh = np.sqrt(self.fresh) * rng.normal(size=(n, len(self.mean)))
        return self.mean + _backwards(self.carry, fresh.T).T

    def _linked(self, these: Indices, those: Indices) -> Array:
        """The product of the carries between each pair of times."""
        reach = np.append(0, np.log(self.carry).cumsum())
        return np.asarray(np.exp(-np.abs(reach[those] - reach[these, None])))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LocalLevel(Solution):
    """`filtered` uses the readings up to each time, and `smoothed`, the posterior, all of them.

    `log_evidence` is ln p(y), by which values of `drift` can be compared.
    """

    filtered: Array
    filtered_sd: Array
    gain: Array
    prior_mean: float
    prior_variance: Array

    @property
    def smoothed(self) -> Array:
        return self.posterior.value

    @property
    def smoothed_sd(self) -> Array:
        return self.posterior.sd

    def extras(self) -> list[Block]:
        sd = self.smoothed_sd
        rows = [
            (
                self.mle.names[i],
                plain(self.gain[i], 3),
                with_error(self.filtered[i], self.filtered_sd[i]),
                with_error(self.smoothed[i], sd[i]),
            )
            for i in sorted({round(place) for place in np.linspace(0, self.n - 1, ROWS_SHOWN)})
        ]
        return [
            Heading(f"Kalman filter and smoother, at {len(rows)} of the {self.n:,} times"),
            Table(("parameter", "gain", "filtered (past only)", "smoothed (all data)"), rows),
        ]

    def _over_prior(self, estimator: str) -> Theory:
        """The smoother attains the Bayesian bound."""
        best, sd = self.smoothed_sd**2, self.mle.sd if estimator == "mle" else self.smoothed_sd
        return theory_from(
            self.mle.names,
            self.prior_mean,
            bias=0,
            variance=sd**2,
            bound=best,
            truth_variance=self.prior_variance - (0 if estimator == "mle" else 2 * best),
            coverage=GaussianCoverage(sd, 0, sd),
        )


def _filter(y: Array, noise: Array, step: float, mean: float, spread: float) -> tuple[Array, Array]:
    """The mean and variance of each level, given the readings so far."""
    means, spreads = [], []
    for reading, error in zip(y.tolist(), noise.tolist(), strict=True):
        gain, keep = spread / (spread + error), error / (spread + error)
        # Moving from the nearer end keeps a vague prior's mean from rounding the reading away.
        mean = mean + gain * (reading - mean) if gain < 0.5 else reading + keep * (mean - reading)
        means.append(mean)
        spreads.append(gain * error)
        spread = gain * error + step
    return np.array(means), np.array(spreads)


def _backwards(carry: Array, own: Array) -> Array:
    """Solve xᵢ = ownᵢ + carryᵢ·xᵢ₊₁, from the last to the first."""
    bands = np.array([np.append(0, -carry), np.ones(len(own))])
    return np.asarray(linalg.solve_banded((0, 1), bands, own))
