"""A chance of success that rises or falls with x."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.results import Array, Block, Heading, PointEstimate, Table, Theory
from bothways.results.rounding import plain, to_error
from bothways.results.truth import EVERYWHERE
from bothways.solvers.pair import Pair, Surface
from bothways.solvers.scalar import peak
from bothways.solvers.sums import Sum
from bothways.solvers.theory import theory_from
from bothways.validate.counting import logistic_input

type Separation = Literal["complete", "quasi-complete"] | None

NAMES = ["intercept", "slope"]
NEGLIGIBLE = 100  # this far below its peak, ln L adds nothing to an integral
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
        quick=partial(trials.log_likelihood, least=mle.log_density - trials.constant - NEGLIGIBLE),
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

    @cached_property
    def constant(self) -> float:
        """The binomial coefficients."""
        tries = self.hits + self.misses
        return -float(np.sum(np.log1p(tries) + special.betaln(self.hits + 1, self.misses + 1)))

    def log_likelihood(self, points: Array, least: float = -math.inf) -> Array:
        """Far below `least` it is only rough."""
        intercept, slope = np.asarray(points, dtype=float).T
        height = intercept + slope * self.centre + slope * self._sum.origin
        return self._sum.at(_logs, height, slope, exact=(least, math.inf))

    def best_first(self, second: float) -> float:
        return self._height(second) - second * self.centre

    def best_second(self, first: float) -> float:
        start = -first * self.x.mean() / np.mean(self.x**2)
        step = 1 / np.abs(self.x).max()
        return peak(lambda b: self._score(first + b * self.centre, b, -self.centre), start, step)

    def mle(self) -> PointEstimate:
        u, tries = self.x - self.centre, self.hits + self.misses
        slope = peak(lambda b: self._score(self._height(b), b, 0), 0, 1 / np.ptp(u))
        shear = np.array([[1, -self.centre], [0, 1]])
        factor = shear @ _factor(u, tries, self._height(slope) + slope * u)
        optima, steps = np.array([[self.best_first(slope), slope]]), np.linalg.norm(factor, axis=1)
        return self.optimum(NAMES, optima, steps, factor=factor)

    @cached_property
    def _sum(self) -> Sum:
        """The curve bends where neighbours' outcomes differ."""
        order = np.argsort(self.x)
        u, hit, miss = self.x[order] - self.centre, self.hits[order] > 0, self.misses[order] > 0
        mixed = hit[1:] & miss[:-1] | miss[1:] & hit[:-1]
        places = np.append(u[1:][mixed], u[:-1][mixed]) if mixed.any() else u
        low, middle, high = np.quantile(places, [0.25, 0.5, 0.75])
        counts = np.array([self.hits[order], self.misses[order]])
        return Sum.of(u, counts, middle, high - low or np.ptp(places))

    def _height(self, slope: float) -> float:
        """The best logit at the centre."""
        return peak(lambda height: self._score(height, slope), 0, 1)

    def _score(self, height: float, slope: float, pivot: float | None = None) -> float:
        """Σ(k − np), or its moment about a `pivot` that is measured from the centre."""
        origin, reach = self._sum.origin, self._sum.scale + abs(pivot or 0)

        def terms(height: Array, slope: Array, u: Array, hits: Array, misses: Array) -> Array:
            logits, lever = height + slope * u, 1 if pivot is None else (u + origin - pivot) / reach
            p, q = special.expit(logits), special.expit(-logits)
            return np.asarray((lever * q) @ hits - (lever * p) @ misses)

        return float(self._sum.at(terms, height + slope * origin, slope, exact=(0, 0))[0])


def _logs(height: Array, slope: Array, u: Array, hits: Array, misses: Array) -> Array:
    logits = height + slope * u
    shared = np.log1p(np.exp(-np.abs(logits))) @ (hits + misses)
    return np.asarray(np.minimum(logits, 0) @ hits - np.maximum(logits, 0) @ misses - shared)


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
