"""A level that wanders at random, read with noise."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, stats

from bothways.analytic._linear_marginals import Normal
from bothways.analytic._long import Indices, Long, LongPosterior, independent
from bothways.analytic._moments import theory_from
from bothways.results import Array, Block, Heading, Solution, Table, Theory, flat_names
from bothways.results.rounding import plain, with_error
from bothways.validate.readings import local_level_input

ROWS_SHOWN = 10


def local_level(
    y: ArrayLike, sigma: ArrayLike, drift: float, prior_mean: float, prior_sd: float
) -> "LocalLevel":
    """yᵢ ~ N(levelᵢ, σᵢ²), levelᵢ₊₁ ~ N(levelᵢ, drift²), level₀ ~ N(prior_mean, prior_sd²).

    filter    predict (m, P) ← (m, P + drift²); gain K = P/(P + σ²); update m += K(y − m), P = Kσ²
    smoother  levelᵢ given levelᵢ₊₁ is N(mᵢ + Jᵢ(levelᵢ₊₁ − mᵢ), Jᵢ·drift²), Jᵢ = Pᵢ/(Pᵢ + drift²)

    The random walk is the prior, so the MLE is just y ± σ. Time and memory are linear in n.
    """
    values, errors, drift, prior_mean, prior_sd = local_level_input(
        y, sigma, drift, prior_mean, prior_sd
    )
    names, noise = flat_names("level", values.shape), errors**2
    filtered, spread = _filter(values, noise, drift**2, prior_mean, prior_sd**2)
    carry = spread[:-1] / (spread[:-1] + drift**2)
    fresh = np.append(carry * drift**2, spread[-1])
    mean = filtered + _backwards(carry, np.append(carry * np.diff(filtered), 0))
    variance = _backwards(carry**2, fresh)
    reach = np.append(0, np.log(carry).cumsum())

    def linked(these: Indices, those: Indices) -> Array:
        """The product of the J's between each pair of times."""
        return np.asarray(np.exp(-np.abs(reach[those] - reach[these, None])))

    def block(keep: Indices) -> Array:
        return np.asarray(linked(keep, keep) * variance[np.maximum(keep, keep[:, None])])

    def rows(keep: Indices) -> Array:
        every = np.arange(len(values))
        return np.asarray(linked(keep, every) * np.sqrt(fresh) * (every >= keep[:, None]))

    def generate(n: int, rng: np.random.Generator) -> Array:
        return mean + _backwards(carry, (np.sqrt(fresh) * rng.normal(size=(n, len(mean)))).T).T

    def log_likelihood(levels: Array) -> Array:
        return np.asarray(-np.sum(((values - levels) / errors) ** 2, axis=1) / 2)

    def log_density(levels: Array) -> Array:
        steps = np.sum((np.diff(levels) / drift) ** 2, axis=1)
        first = ((levels[:, 0] - prior_mean) / prior_sd) ** 2
        return np.asarray(log_likelihood(levels) - (steps + first) / 2)

    surprise = values - np.append(prior_mean, filtered[:-1])
    expected = np.append(prior_sd**2, spread[:-1] + drift**2) + noise
    shared: dict[str, Any] = {"value": mean, "variance": variance, "block": block, "rows": rows}
    return LocalLevel(
        mle=Long(kind="mle", names=names, value=values, variance=noise, block=independent(noise)),
        map=Long(kind="map", names=names, **shared),
        posterior=_GaussianSeries(
            names=names,
            marginal=lambda i: Normal(mean[i], math.sqrt(variance[i])),
            generate=generate,
            log_density=log_density,
            **shared,
        ),
        n=len(values),
        prior=f"a random walk with steps of sd {drift:g} from N({prior_mean:g}, sd {prior_sd:g})",
        method="Kalman filter and smoother",
        log_likelihood=log_likelihood,
        filtered=filtered,
        filtered_sd=np.sqrt(spread),
        gain=spread / noise,
        log_evidence=float(stats.norm.logpdf(surprise, scale=np.sqrt(expected)).sum()),
        prior_mean=prior_mean,
        prior_variance=prior_sd**2 + drift**2 * np.arange(len(values)),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LocalLevel(Solution):
    """`filtered` uses the readings up to each time, and `smoothed`, the posterior, all of them.

    `log_evidence` is ln p(y), by which values of `drift` can be compared.
    """

    filtered: Array
    filtered_sd: Array
    gain: Array
    log_evidence: float
    prior_mean: float
    prior_variance: Array

    @property
    def smoothed(self) -> Array:
        return self.posterior.value

    @property
    def smoothed_sd(self) -> Array:
        return self.posterior.sd

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        """With truths drawn from the prior, where the smoother attains the Bayesian bound."""
        if truth != "prior":
            return None
        best = self.smoothed_sd**2
        if estimator == "mle":
            error, added = self.mle.sd**2, self.prior_variance
        else:
            error, added = best, self.prior_variance - 2 * best
        names, mean = self.mle.names, self.prior_mean
        return theory_from(names, mean, bias=0, variance=error, bound=best, truth_variance=added)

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
            f"ln p(y) = {self.log_evidence:.3f}.",
        ]


class _GaussianSeries(LongPosterior):
    def _central(self, level: float) -> Array:
        return self.wald_interval(level)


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
