"""A signal on top of a background that a second count measures."""

import math
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy import special

from bothways.results import DEFAULT_LEVEL, Array, Fact, PointEstimate, Posterior, Theory
from bothways.results.levels import checked_level, normal_quantile
from bothways.results.truth import NOT_NEGATIVE
from bothways.solvers.counts import likely_counts
from bothways.solvers.families import count_deviance, log_poisson
from bothways.solvers.laws import Gammas
from bothways.solvers.mixture import integrate, solve
from bothways.solvers.named import Named
from bothways.solvers.pair import Surface
from bothways.solvers.theory import theory_from
from bothways.solvers.truncated import TruncatedGamma
from bothways.validate.arrays import EPSILON
from bothways.validate.counting import on_off_input

NAMES = ["signal", "background"]
MOST_SUMMED = 1e5  # counts: past this, quadrature is quicker than the sum, and keeps more digits
MOST_OUTCOMES = 1_000_000  # pairs of counts that theory sums over


def on_off(on: float, off: float, ratio: float) -> "OnOff":
    """on ~ Poisson(signal + ratio·background), off ~ Poisson(background), with flat priors.

    `ratio` is the exposure on the source over that off it. So `background` is the expected count
    off the source, and ratio·background of the `on` counts are expected to be background.

    MLE, MAP     signal = on − ratio·off and background = off, unless that signal is negative
    posterior    if m of the `on` counts were background, signal ~ Gamma(on − m + 1) and
                 background ~ Gamma(off + m + 1, rate 1 + ratio). This is summed over m, with the
                 weights (off + m)!/m! · (ratio/(1 + ratio))ᵐ

    Returns a Solution for `signal` and `background`. It also has Li and Ma's `significance`, the
    exact `p_value`, `upper_limit`, and `known_background`, the interval that ignores the nuisance.

    >>> print(bw.analytic.on_off(15, 40, ratio=0.2).significance)
    """
    counts = Counts(*on_off_input(on, off, ratio))
    mle, is_summed = counts.mle(), max(counts.on, counts.off) <= MOST_SUMMED
    density = counts.log_likelihood
    found = (
        counts.summed() if is_summed else integrate(density, NAMES, counts.box, starts=mle.value)
    )
    return OnOff(
        mle=mle,
        map=replace(mle, kind="map"),
        posterior=replace(found, log_density=density),
        n=2,
        prior="flat on signal ≥ 0 and background ≥ 0",
        method="a sum of Gamma distributions" if is_summed else "quadrature",
        log_likelihood=density,
        support=dict.fromkeys(NAMES, NOT_NEGATIVE),
        counts=counts,
    )


@dataclass(frozen=True, eq=False)
class Counts(Surface):
    """For theory, `on` and `off` are arrays of outcomes."""

    on: Any
    off: Any
    ratio: float
    box = np.array([NOT_NEGATIVE, NOT_NEGATIVE])

    @property
    def best(self) -> Array:
        """An excess that is only the rounding of `ratio` is none."""
        excess = self.on - self.ratio * self.off
        signal = np.where(excess > 4 * EPSILON * self.on, excess, 0)
        return np.array([signal, np.where(signal > 0, self.off, self.pooled)])

    @property
    def pooled(self) -> Any:
        """The best background if there is no signal."""
        return (self.on + self.off) / (1 + self.ratio)

    @property
    def constant(self) -> float:
        signal, b = self.best
        return float(log_poisson(self.on, signal + self.ratio * b) + log_poisson(self.off, b))

    def deviance(self, signal: Any, background: Any) -> Any:
        """Counted from the MLE. In a deficit it is so arranged that no large terms cancel."""
        on, off, mean = self.on, self.off, signal + self.ratio * background
        is_short = on < self.ratio * off
        pooled = np.where(is_short, self.pooled, 1)
        of_on = np.where(is_short, on / (self.ratio * pooled), 1)
        of_off = np.where(is_short, off / pooled, 1)
        both = count_deviance(on, of_on * mean) + count_deviance(off, of_off * background)
        return both + 2 * (1 - of_on) * signal

    def log_likelihood(self, points: Array) -> Array:
        return np.where((points >= 0).all(axis=1), -self.deviance(*points.T) / 2, -np.inf)

    def best_first(self, second: float) -> Any:
        return np.maximum(self.on - self.ratio * second, 0)

    def best_second(self, first: float) -> Any:
        """The positive root of ratio·b² + (signal − ratio·pooled)·b = off·signal/(1 + ratio)."""
        half, product = (self.pooled - first / self.ratio) / 2, self.off * first / self.ratio
        larger = np.abs(half) + np.sqrt(half**2 + product / (1 + self.ratio))
        return np.where(half >= 0, larger, product / (1 + self.ratio) / (larger + (half >= 0)))

    def mle(self) -> PointEstimate:
        (signal, b), on, off, ratio = self.best, self.on, self.off, self.ratio
        factor = np.array([[on**0.5, -ratio * off**0.5], [0, off**0.5]])
        if not signal:
            factor[1, 1] = math.sqrt(b / (1 + ratio))
        factor[self.best == 0] = np.nan
        steps = np.sqrt([on + ratio**2 * off + 1, off + 1])
        return self.optimum(NAMES, self.best[None], steps, factor=factor)

    def summed(self) -> Posterior:
        def log_weight(m: Array) -> Array:
            ways = special.gammaln(self.off + m + 1) - special.gammaln(m + 1)
            return np.asarray(ways - m * math.log1p(1 / self.ratio))[:, 0]

        def given(m: Array) -> list[Gammas]:
            shapes = np.hstack([self.on - m, self.off + m]) + 1
            return [Gammas(shapes, np.array([[1, 1 + self.ratio]]))]

        every = np.arange(self.on + 1)
        whole = solve(log_weight, given, outer=["m"], values=every, inner=NAMES)
        return cast(Posterior, whole.subset(NAMES))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OnOff(Named):
    title = "Three ways to treat the background: intervals for the signal"
    subject = "signal"
    named = (
        ("profiled", "_profiled"),
        ("integrated out", "_integrated"),
        ("taken as known", "known_background"),
    )

    counts: Counts

    @property
    def significance(self) -> float:
        """Li and Ma's, in σ: the root of the deviance of no signal. It is negative in a deficit."""
        on, off, ratio, b = self.counts.on, self.counts.off, self.counts.ratio, self.counts.pooled
        deviance = count_deviance(on, ratio * b) + count_deviance(off, b)
        return float(np.sign(on - ratio * off) * np.sqrt(max(deviance, 0)))

    @property
    def p_value(self) -> float:
        """With no signal, the chance of at least `on` counts, given the total: a binomial tail."""
        on, off, ratio = self.counts.on, self.counts.off, self.counts.ratio
        return float(special.betainc(on, off + 1, ratio / (1 + ratio))) if on else 1.0

    def upper_limit(self, level: float = DEFAULT_LEVEL) -> float:
        """The Bayesian limit: the signal's posterior has `level` of its mass below it."""
        return float(self.posterior.quantile(0, checked_level(level)))

    def known_background(self, level: float = DEFAULT_LEVEL) -> Array:
        """The signal's likelihood interval if the background were exactly `off`."""
        expected = self.counts.ratio * self.counts.off
        return TruncatedGamma(self.counts.on, expected).profile_interval(level)

    def own_facts(self, level: float) -> list[Fact]:
        test = f"{self.significance:.5f} σ by Li and Ma's formula; exact p = {self.p_value:.3g}."
        return [Fact("Significance", test), *super().own_facts(level)]

    def _profiled(self, level: float) -> Array:
        return self.mle["signal"].interval(level)

    def _integrated(self, level: float) -> Array:
        return self.posterior["signal"].interval(level)

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """A sum over every likely pair of counts."""
        (signal, b), ratio = values, self.counts.ratio
        ons, offs = likely_counts(signal + ratio * b), likely_counts(b)
        if estimator == "posterior" or len(ons) * len(offs) > MOST_OUTCOMES:
            return None
        on, off = np.array(np.meshgrid(ons, offs), dtype=float).reshape(2, -1)
        seen = Counts(on, off, ratio)
        chances = np.exp(log_poisson(on, signal + ratio * b) + log_poisson(off, b))
        misses = seen.best - values[:, None]
        bias = misses @ chances

        def coverage(method: str, level: float) -> Array:
            if method != "profile":
                return np.full(2, np.nan)
            held = (signal, seen.best_second(signal)), (seen.best_first(b), b)
            deviances = np.array([seen.deviance(*point) for point in held])
            return np.asarray((deviances <= normal_quantile(level) ** 2) @ chances)

        variance, bound = misses**2 @ chances - bias**2, [signal + ratio * (1 + ratio) * b, b]
        return theory_from(
            NAMES, values, bias=bias, variance=variance, bound=bound, coverage=coverage
        )
