"""A chance of success that rises or falls with x."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.analytic._moments import theory_from
from bothways.analytic._profiles import EVERYWHERE, crossing, in_chunks, profile_interval
from bothways.analytic._truth import truth_vector
from bothways.quadrature import integrate
from bothways.results import Array, Block, Estimate, Heading, Posterior, Solution, Table, Theory
from bothways.results.rounding import plain, to_error
from bothways.validate.counting import logistic_input

NAMES = ["intercept", "slope"]


def logistic(x: ArrayLike, k: ArrayLike, n: ArrayLike) -> "Logistic":
    """kᵢ ~ Binomial(nᵢ, pᵢ), where logit pᵢ = intercept + slope·xᵢ, with a flat prior.

    MLE, MAP   solve Σ(k − np) = 0 and Σ(k − np)x = 0; the information is Σ np(1 − p)·(1, x)ᵀ(1, x)
    posterior  by quadrature

    Neither exists if some value of x separates the successes from the failures.
    """
    doses, successes, tries = logistic_input(x, k, n)
    data = _Trials(doses, successes, tries - successes)
    if separation := data.separation():
        why = (
            f"The data show {separation} separation: some x has all the successes on one side "
            "and all the failures on the other, so a steeper curve always fits better."
        )
        if not (data.hits.any() and data.misses.any()):
            why = "Every trial had the same outcome, so a more extreme curve always fits better."
        mle = Estimate.missing("mle", NAMES, "not_converged", why)
        posterior = Posterior.missing("posterior", NAMES, "improper", why)
    else:
        mle = data.optimum()
        posterior = integrate(
            data.log_likelihood, NAMES, np.array([EVERYWHERE] * 2), starts=mle.value[None]
        )
    return Logistic(
        mle=mle,
        map=replace(mle, kind="map"),
        posterior=posterior,
        n=int(tries.sum()),
        prior="flat on intercept and slope",
        method="quadrature",
        log_likelihood=data.log_likelihood,
        x=doses,
        successes=successes,
        trials=tries,
        separation=separation,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Logistic(Solution):
    x: Array
    successes: Array
    trials: Array
    separation: Literal["complete", "quasi-complete"] | None

    @property
    def skewness(self) -> Array:
        """Of each parameter's posterior; NaN if it is improper."""
        if not self.posterior.proper:
            return np.full(2, np.nan)
        scores = np.arange(-6, 6.01, 0.25)
        quantiles = np.array([self.posterior.quantile(i, special.ndtr(scores)) for i in range(2)])
        standard = (quantiles - self.posterior.value[:, None]) / self.posterior.sd[:, None]
        return np.average(standard**3, axis=1, weights=np.exp(-(scores**2) / 2))

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        """Only the Cramér–Rao bound: any experiment may be separated, so the MLE has no mean."""
        if truth == "prior":
            return None
        values = truth_vector(truth, NAMES)
        factor = _factor(self.x, self.trials, values[0] + values[1] * self.x)
        bound = np.sum(factor**2, axis=1)
        return theory_from(NAMES, values, bias=math.nan, variance=math.nan, bound=bound)

    def extras(self) -> list[Block]:
        if self.separation:
            return [f"Separation: {self.separation}. Only a proper prior would give an answer."]
        rows = []
        for i, skewness in enumerate(self.skewness):
            centres = self.map.value[i], self.posterior.quantile(i, 0.5), self.posterior.value[i]
            shown = (to_error(float(centre), self.posterior.sd[i]) for centre in centres)
            rows.append((NAMES[i], *shown, plain(round(skewness, 3), 3)))
        return [
            Heading("The posterior's shape"),
            Table(("parameter", "joint mode", "median", "mean", "skewness"), rows),
            "The data are not separated.",
        ]


@dataclass(frozen=True)
class _Trials:
    x: Array
    hits: Array
    misses: Array

    def separation(self) -> Literal["complete", "quasi-complete"] | None:
        good, bad = self.x[self.hits > 0], self.x[self.misses > 0]
        if not (good.size and bad.size):
            return "complete"
        overlap = min(good.max() - bad.min(), bad.max() - good.min())
        return None if overlap > 0 else "quasi-complete" if overlap == 0 else "complete"

    @property
    def centre(self) -> float:
        """An x where successes and failures mix. Logits are measured from here."""
        good, bad = self.x[self.hits > 0], self.x[self.misses > 0]
        if not (good.size and bad.size):
            return 0.0
        return float(max(good.min(), bad.min()) + min(good.max(), bad.max())) / 2

    def log_likelihood(self, points: Array) -> Array:
        centre = self.centre

        def of(part: Array) -> Array:
            intercept, slope = part[:, :1], part[:, 1:]
            return self._fit((intercept + slope * centre) + slope * (self.x - centre))

        return in_chunks(of, np.asarray(points, dtype=float), len(self.x))

    def optimum(self) -> Estimate:
        """The log-likelihood is concave, so each score equation has one root: nest the two."""
        centre = self.centre
        u = self.x - centre

        def logits(slope: float) -> tuple[float, Array]:
            height = _falls_to_zero(lambda a: self._residuals(a + slope * u).sum(), 0, 1)
            return height, height + slope * u

        slope = _falls_to_zero(lambda b: self._residuals(logits(b)[1]) @ u, 0, 1 / np.ptp(u))
        height, best = logits(slope)
        value = np.array([height - slope * centre, slope])
        factor = np.array([[1, -centre], [0, 1]]) @ _factor(u, self.hits + self.misses, best)
        cov, top = factor @ factor.T, self._fit(best)
        sd = np.sqrt(np.diag(cov))

        def with_intercept(intercept: float) -> Array:
            shift = intercept - value[0]
            near = best + shift * ((1 + cov[0, 1] / cov[0, 0] * centre) + cov[0, 1] / cov[0, 0] * u)
            tilt = _falls_to_zero(
                lambda b: self._residuals(near + b * self.x) @ self.x, 0, 1 / np.abs(self.x).max()
            )
            return np.asarray(near + tilt * self.x)

        deviances = (
            lambda intercept: 2 * (top - self._fit(with_intercept(intercept))),
            lambda slope: 2 * (top - self._fit(logits(slope)[1])),
        )

        def ends(level: float) -> Array:
            return np.array(
                [profile_interval(deviances[i], level, [value[i]], sd[i]) for i in range(2)]
            )

        return Estimate(kind="mle", names=NAMES, value=value, cov=cov, factor=factor, ends=ends)

    def _fit(self, logits: Array) -> Array:
        shared = np.log1p(np.exp(-np.abs(logits))) @ (self.hits + self.misses)
        return np.asarray(
            np.minimum(logits, 0) @ self.hits - np.maximum(logits, 0) @ self.misses - shared
        )

    def _residuals(self, logits: Array) -> Array:
        return np.asarray(self.hits * special.expit(-logits) - self.misses * special.expit(logits))


def _factor(x: Array, trials: Array, logits: Array) -> Array:
    """F with F·Fᵀ the inverse information: height and slope are independent at the weighted x."""
    weights = trials * special.expit(logits) * special.expit(-logits)
    middle = np.average(x, weights=weights)
    slope_sd = 1 / np.sqrt(weights @ (x - middle) ** 2)
    return np.array([[1 / np.sqrt(weights.sum()), -middle * slope_sd], [0, slope_sd]])


def _falls_to_zero(score: Callable[[float], Any], start: float, step: float) -> float:
    """The root of a falling function."""
    side = float(np.sign(score(start)))
    return crossing(lambda x: -side * score(x), 0, start, step, side * math.inf) if side else start
