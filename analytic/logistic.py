"""A chance of success that rises or falls with x."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.results import Array, Block, Heading, PointEstimate, Table, Theory
from bothways.results.rounding import plain, to_error
from bothways.results.truth import EVERYWHERE
from bothways.solvers.pair import Pair, Surface
from bothways.solvers.scalar import in_chunks, peak
from bothways.solvers.theory import theory_from
from bothways.validate.counting import logistic_input

type Separation = Literal["complete", "quasi-complete"] | None

NAMES = ["intercept", "slope"]
ALL_ALIKE = "Every trial had the same outcome, so a more extreme curve always fits better."
SEPARATED = (
    "The data show {} separation: some x has all the successes on one side and all the failures "
    "on the other, so a steeper curve always fits better."
)


def logistic(x: ArrayLike, k: ArrayLike, n: ArrayLike) -> "Logistic":
    """kᵢ ~ Binomial(nᵢ, pᵢ), where logit pᵢ = intercept + slope·xᵢ, with a flat prior.

    The MLE and the MAP solve Σ(k − np) = 0 and Σ(k − np)x = 0. Neither they nor the posterior
    exist if some value of x separates the successes from the failures.

    Returns a Solution for `intercept` and `slope`. It also has `separation` and `skewness`.

    >>> print(bw.analytic.logistic([-0.86, -0.3, -0.05, 0.73], [0, 1, 3, 5], n=5).posterior)
    """
    x, k, n = logistic_input(x, k, n)
    good, bad = x[k > 0], x[k < n]
    mixed = good.size and bad.size
    low, high = (max(good.min(), bad.min()), min(good.max(), bad.max())) if mixed else (0, 0)
    overlap = min(good.max() - bad.min(), bad.max() - good.min()) if mixed else -1
    separation: Separation = None
    trials = _Outcomes(x, k, n - k, centre=(low + high) / 2)
    if overlap > 0:
        why, mle = None, trials.mle()
    else:
        separation = "complete" if overlap else "quasi-complete"
        why = SEPARATED.format(separation) if mixed else ALL_ALIKE
        mle = PointEstimate.missing("mle", NAMES, "not_converged", why)
    return Logistic.solve(
        trials,
        mle,
        log_prior=0.0,
        prior="flat on intercept and slope",
        why_improper=why,
        n=int(n.sum()),
        x=x,
        successes=k,
        trials=n,
        separation=separation,
    )


@dataclass(frozen=True)
class _Outcomes(Surface):
    """ln L is concave. Logits are measured from `centre`, an x where successes and failures mix."""

    x: Array
    hits: Array
    misses: Array
    centre: float
    box = np.array([EVERYWHERE, EVERYWHERE])

    @property
    def constant(self) -> float:
        """The binomial coefficients."""
        tries = self.hits + self.misses
        return -float(np.sum(np.log1p(tries) + special.betaln(self.hits + 1, self.misses + 1)))

    def log_likelihood(self, points: Array) -> Array:
        def of(part: Array) -> Array:
            logits = self._logits(part[:, :1], part[:, 1:])
            shared = np.log1p(np.exp(-np.abs(logits))) @ (self.hits + self.misses)
            own = np.minimum(logits, 0) @ self.hits - np.maximum(logits, 0) @ self.misses
            return np.asarray(own - shared)

        return in_chunks(of, np.asarray(points, dtype=float), len(self.x))

    def best_first(self, second: float) -> float:
        return self._height(second) - second * self.centre

    def best_second(self, first: float) -> float:
        start = -first * self.x.mean() / np.mean(self.x**2)
        step = 1 / np.abs(self.x).max()
        return peak(lambda slope: self._residuals(self._logits(first, slope)) @ self.x, start, step)

    def mle(self) -> PointEstimate:
        u, tries = self._offsets, self.hits + self.misses
        slope = peak(lambda b: self._residuals(self._height(b) + b * u) @ u, 0, 1 / np.ptp(u))
        shear = np.array([[1, -self.centre], [0, 1]])
        factor = shear @ _factor(u, tries, self._height(slope) + slope * u)
        optima, steps = np.array([[self.best_first(slope), slope]]), np.linalg.norm(factor, axis=1)
        return self.optimum(NAMES, optima, steps, factor=factor)

    @cached_property
    def _offsets(self) -> Array:
        return self.x - self.centre

    def _logits(self, intercept: Array | float, slope: Array | float) -> Array:
        return (intercept + slope * self.centre) + slope * self._offsets

    def _height(self, slope: float) -> float:
        """The best logit at the centre."""
        return peak(lambda height: self._residuals(height + slope * self._offsets).sum(), 0, 1)

    def _residuals(self, logits: Array) -> Array:
        return np.asarray(self.hits * special.expit(-logits) - self.misses * special.expit(logits))


def _factor(x: Array, trials: Array, logits: Array) -> Array:
    """F with F·Fᵀ the inverse of the information, Σ np(1 − p)·(1, x)ᵀ(1, x).

    The logit at the weighted mean of x is independent of the slope.
    """
    weights = trials * special.expit(logits) * special.expit(-logits)
    middle = np.average(x, weights=weights)
    slope_sd = 1 / np.sqrt(weights @ (x - middle) ** 2)
    return np.array([[1 / np.sqrt(weights.sum()), -middle * slope_sd], [0, slope_sd]])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Logistic(Pair):
    x: Array
    successes: Array
    trials: Array
    separation: Separation

    @property
    def skewness(self) -> Array:
        """Of each parameter's posterior; NaN if it is improper."""
        if not self.posterior.proper:
            return np.full(2, np.nan)
        scores = np.arange(-6, 6.01, 0.25)
        quantiles = np.array([self.posterior.quantile(i, special.ndtr(scores)) for i in range(2)])
        standard = (quantiles - self.posterior.value[:, None]) / self.posterior.sd[:, None]
        return np.average(standard**3, axis=1, weights=np.exp(-(scores**2) / 2))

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

    def _at_truth(self, values: Array, estimator: str) -> Theory:
        """Only the Cramér–Rao bound: any experiment may be separated, so the MLE has no mean."""
        factor = _factor(self.x, self.trials, values[0] + values[1] * self.x)
        bound = np.sum(factor**2, axis=1)
        return theory_from(NAMES, values, bias=math.nan, variance=math.nan, bound=bound)
