"""Groups whose chances of success are drawn from one Beta distribution."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.results import (
    Array,
    Block,
    Estimate,
    Fact,
    Heading,
    PointEstimate,
    Posterior,
    Solution,
    Table,
    Theory,
    flat_names,
)
from bothways.results.long import ROWS_SHOWN
from bothways.results.marginal import NO_SPREAD
from bothways.results.rounding import with_error
from bothways.results.truth import EVERYWHERE, POSITIVE
from bothways.solvers.derived import derive
from bothways.solvers.families import Beta
from bothways.solvers.laws import Betas, log_ways, log_ways_slope
from bothways.solvers.long import LongOptimum, LongPosterior, independent
from bothways.solvers.mixture import proper
from bothways.solvers.predictions import NO_MAP, with_predictions
from bothways.solvers.profiles import curvature_cov, each_interval, profiled_optimum
from bothways.solvers.scalar import in_chunks, local_maxima, minima, peak
from bothways.solvers.stated import optimum_with
from bothways.solvers.theory import theory_from
from bothways.validate.groups import pooled_proportions_input

SUPPORT = {"mu": (POSITIVE[0], math.nextafter(1, 0)), "log_size": EVERYWHERE}
SHAPES = ["a", "b"]
EXTREME = "No group has both a success and a failure, so a smaller a + b always fits as well."
NO_MEANS = "The means of a and b are infinite: read their intervals, or mu and log_size."
LIMIT = 200.0  # of the logarithm of a shape: far beyond where the likelihood still changes
BEYOND = 12.0  # in ln(a + b), either side of the sizes that the data could resolve
OUTWEIGHS = 10  # times all the trials: an a + b that adds under a tenth to the variance of a p
OFFSETS = np.sinh(np.linspace(-5, 5, 21))  # in a logarithm, of a profile's search
STEP = 1e-4  # in a logarithm, of the differences of slopes that give the curvature
MOST_OUTCOMES = 1_000_000  # that theory sums over


def pooled_proportions(k: ArrayLike, n: ArrayLike) -> "PooledProportions":
    """kᵢ ~ Binomial(nᵢ, pᵢ), pᵢ ~ Beta(a, b), with the prior (a + b)^(−5/2).

    The parameters are mu = a/(a + b) and log_size = ln(a + b), in which that prior is
    exp(−log_size/2). Given them, pᵢ ~ Beta(a + kᵢ, b + nᵢ − kᵢ).

    MLE          that of the beta-binomial, with the pᵢ integrated out and then predicted
    posterior    quadrature over mu and log_size. It is proper if some group has both a success
                 and a failure. The means of a and b are always infinite

    Returns a Solution for `mu`, `log_size` and `p`, which also gives `a` and `b` by name. It also
    has `empirical_bayes`.

    >>> print(bw.analytic.pooled_proportions([1, 9, 4, 0, 12], n=20).empirical_bayes)
    """
    k, n = pooled_proportions_input(k, n)
    trials = Trials([*SUPPORT, *flat_names("p", k.shape)], k, n)
    return PooledProportions(
        mle=trials.mle(),
        map=LongOptimum.missing("map", trials.names, "not_converged", NO_MAP),
        posterior=replace(trials.posterior(), log_density=trials.log_density),
        n=int(n.sum()),
        prior="(a + b)^(−5/2)",
        method="quadrature over mu and log_size",
        log_likelihood=trials.log_likelihood,
        support=SUPPORT,
        trials=trials,
    )


def shapes(points: Array) -> Array:
    """a and b, from points that start with mu and log_size."""
    with np.errstate(over="ignore"):
        return np.asarray(
            np.exp(points[:, 1:2]) * np.column_stack([points[:, 0], 1 - points[:, 0]])
        )


@dataclass(frozen=True, eq=False)
class Trials:
    names: list[str]
    k: Array
    n: Array

    def log_likelihood(self, points: Array) -> Array:
        p = points[:, 2:]
        own = special.xlogy(self.k, p) + special.xlog1py(self.n - self.k, -p)
        return np.where(((p >= 0) & (p <= 1)).all(axis=1), own.sum(axis=1), -np.inf)

    def log_density(self, points: Array) -> Array:
        (a, b), p = shapes(points).T[..., None], points[:, 2:]
        rates = special.xlogy(a - 1, p) + special.xlog1py(b - 1, -p) - special.betaln(a, b)
        found = self.log_likelihood(points) + rates.sum(axis=1) - points[:, 1] / 2
        return np.where((np.minimum(a, b)[:, 0] > 0) & ~np.isnan(found), found, -np.inf)

    def log_marginal(self, log_a: Any, log_b: Any) -> Array:
        """Each group gives C(a + k − 1, k)·C(b + n − k − 1, n − k)/C(a + b + n − 1, n)."""
        of_a, of_b, of_both = self._sums(log_ways, log_a, log_b)
        return np.asarray(of_a + of_b - of_both)

    def slopes(self, logit: Any, log_size: Any) -> Array:
        """Those of `log_marginal`, in the logit of mu and in log_size."""
        of_a, of_b, of_both = self._sums(log_ways_slope, *_log_shapes(logit, log_size))
        by_mu = special.expit(-logit) * of_a - special.expit(logit) * of_b
        return np.array([by_mu, of_a + of_b - of_both])

    def given(self, points: Array) -> Betas:
        a, b = shapes(np.clip(points, -LIMIT, LIMIT)).T[..., None]
        return Betas(a + self.k, b + (self.n - self.k))

    def mle(self) -> PointEstimate:
        method: dict[str, Any] = {
            "integrated": "p",
            "method": "exactly, by conjugacy",
            "ceilings": 1.0,
        }
        if self._best is None:
            why, unknown = NO_SPREAD if self._is_mixed else EXTREME, np.full(len(self.k), np.nan)
            none = PointEstimate.missing("mle", list(SUPPORT), "not_converged", why)
            none = replace(none, derive=lambda: Estimate.missing("mle", SHAPES, "not_converged"))
            p = self.k.sum() / self.n.sum() + 0 * self.k if self._is_mixed else unknown
            return with_predictions(none, self.names, p, np.zeros((len(p), 2)), unknown, **method)
        best = self._marginal_mle(*self._best)
        mu, size = best.value[0], math.exp(best.value[1])
        p, pull = (mu * size + self.k) / (size + self.n), size / (size + self.n)
        slopes, own = np.column_stack([pull, pull * (mu - p)]), p * (1 - p) / (size + self.n)
        return with_predictions(best, self.names, p, slopes, own, **method)

    def posterior(self) -> Posterior:
        if not self._is_mixed:
            return LongPosterior.missing("posterior", self.names, "improper", EXTREME)

        def log_weight(points: Array) -> Array:
            logit, log_size = special.logit(points[:, 0]), points[:, 1]
            own = self.log_marginal(*_log_shapes(logit, np.minimum(log_size, LIMIT)))
            return np.where(log_size > -LIMIT, own - log_size / 2, -np.inf)

        logit, log_size = self._best or (self._pooled, math.log(self.n.sum()))
        found = proper(
            partial(in_chunks, log_weight, width=sum(len(own) for own, _ in self._tallies)),
            lambda points: [self.given(points)],
            outer=list(SUPPORT),
            bounds=[(0, 1), EVERYWHERE],
            inner=self.names[2:],
            logarithms=["log_size"],
            starts=[special.expit(logit), log_size],
        )
        # Where a + b far outweighs the data every p is mu, which is then a Beta itself.
        edge = math.log(OUTWEIGHS * self.n.sum())
        mixture = replace(found.mixture, lumped=lambda at: special.ndtr(2 * (at[:, 1] - edge)))
        found = mixture.posterior(self.names)

        def of_shapes() -> Estimate:
            """The tail that makes their means infinite may be too faint for quadrature to see."""
            own = derive(found, shapes, SHAPES, needs=[[0, 1]] * 2)
            lacking = np.full((2, len(own.points)), np.nan)
            return replace(own, value=np.full(2, np.inf), factor=lacking, notes=(NO_MEANS,))

        return replace(found, derive=of_shapes)

    def _marginal_mle(self, logit: float, log_size: float) -> PointEstimate:
        mu, centre = special.expit(logit), _log_shapes(logit, log_size)
        value, (a, b), top = np.array([mu, log_size]), np.exp(centre), self.log_marginal(*centre)

        def fall(log_a: Any, log_b: Any) -> Array:
            return np.asarray(2 * (top - self.log_marginal(log_a, log_b)))

        def held(elements: list[int], values: Array) -> Array:
            x = (
                special.logit(np.clip(values[:, elements.index(0)], 0, 1))
                if 0 in elements
                else None
            )
            t = np.minimum(values[:, elements.index(1)], LIMIT) if 1 in elements else None
            return _least(lambda *own: fall(*_log_shapes(*own)), (x, t), (logit, log_size))

        def logs_held(elements: list[int], values: Array) -> Array:
            """The other shape is sought about where it would keep mu as it is."""
            logs = dict(zip(elements, values.T, strict=True))
            near = logs.get(1, centre[1]) + logit, logs.get(0, centre[0]) - logit
            return _least(fall, (logs.get(0), logs.get(1)), near)

        nudged = np.array([[logit], [log_size]]) + STEP * np.hstack([-np.eye(2), np.eye(2)])
        behind, ahead = np.hsplit(self.slopes(*nudged), 2)
        unit = np.array([mu * (1 - mu), 1])
        cov = curvature_cov((behind - ahead + (behind - ahead).T) / (4 * STEP), [True, True])
        cov *= np.outer(unit, unit)
        steps, limits = np.sqrt(np.diag(cov)), (-LIMIT, LIMIT)
        ends = partial(_ends, held, value, steps, [SUPPORT["mu"], limits])
        return optimum_with(
            profiled_optimum("mle", list(SUPPORT), value, float(top), held, ends, cov=cov),
            {"a": a, "b": b},
            slopes=[[a + b, a], [-a - b, b]],
            held=lambda which, values: logs_held(which, np.log(np.maximum(values, POSITIVE[0]))),
            ends=lambda level: np.exp(_ends(logs_held, centre, steps[[1, 1]], [limits] * 2, level)),
        )

    @cached_property
    def _best(self) -> tuple[float, float] | None:
        """The logit of mu, and log_size; None if no finite size is best."""
        if not self._is_mixed:
            return None

        def best_logit(log_size: float) -> float:
            return peak(lambda logit: self.slopes(logit, log_size)[0], self._pooled, 0.25)

        def slope(log_sizes: Array) -> Array:
            return np.array([self.slopes(best_logit(own), own)[1] for own in log_sizes])

        ladder = np.arange(-math.log(len(self.n)) - BEYOND / 2, math.log(self.n.sum()) + BEYOND)
        optima = [(best_logit(own), own) for own in local_maxima(slope, ladder)]
        best = max(optima, key=lambda own: float(self.log_marginal(*_log_shapes(*own))))
        return best if best[1] < ladder[-1] else None

    @property
    def _is_mixed(self) -> bool:
        return bool(np.any((self.k > 0) & (self.k < self.n)))

    @cached_property
    def _pooled(self) -> float:
        return math.log(self.k.sum() / np.sum(self.n - self.k))

    @cached_property
    def _tallies(self) -> list[tuple[Array, Any]]:
        """The different numbers of successes, failures and trials, and how often each occurs."""
        counts = self.k, self.n - self.k, self.n
        return [np.unique(own[own > 0], return_counts=True) for own in counts]

    def _sums(self, term: Any, log_a: Any, log_b: Any) -> list[Array]:
        a, b = (np.exp(np.maximum(own, -2 * LIMIT))[..., None] for own in (log_a, log_b))
        each = zip((a, b, a + b), self._tallies, strict=True)
        return [term(shape, counts) @ times for shape, (counts, times) in each]


def _log_shapes(logit: Any, log_size: Any) -> tuple[Any, Any]:
    return log_size + special.log_expit(logit), log_size + special.log_expit(-logit)


def _least(function: Any, held: tuple[Any, Any], near: tuple[Any, Any]) -> Array:
    """Of a function of two logarithms, over whichever of them is not `held`."""
    first, second = held
    if first is None:
        return minima(lambda own: function(near[0] + own, second), OFFSETS)
    if second is None:
        return minima(lambda own: function(first, near[1] + own), OFFSETS)
    return np.asarray(function(first, second))


def _ends(*arguments: Any) -> Array:
    """`each_interval`, with no end where it reaches LIMIT."""
    found = each_interval(*arguments)
    return np.where(found < LIMIT, found, np.inf)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PooledProportions(Solution):
    trials: Trials

    @cached_property
    def empirical_bayes(self) -> Estimate:
        """The posterior of each `p` if a and b were known to be their MLE."""
        names, best = self.trials.names[2:], self.mle.value
        if np.isnan(best[1]):
            return LongPosterior.missing("posterior", names, "not_converged", *self.mle.notes[:1])
        a, b = (own[0] for own in self.trials.given(best[None, :2]).numbers)
        mean, variance = np.array(Beta(a, b).moments())
        return LongPosterior(
            names=names,
            value=mean,
            variance=variance,
            block=independent(variance),
            marginal=lambda i: Beta(a[i], b[i]),
            quantiles=lambda keep, q: Beta(a[keep, None], b[keep, None]).ppf(q),
            generate=lambda count, rng: rng.beta(a, b, (count, len(a))),
        )

    def own_facts(self, level: float) -> list[Fact]:
        if np.isnan(self.mle.value[1]):
            return []
        a, b = shapes(self.mle.value[None])[0]
        wider = self.posterior.sd[2:] / self.empirical_bayes.sd
        text = (
            f"takes a = {a:.6g} and b = {b:.6g} as known. The full posterior's sds of p are "
            f"{wider.min():.2f} to {wider.max():.2f} times its own."
        )
        return [Fact("Empirical Bayes", text)]

    def extras(self) -> list[Block]:
        k, n, both = self.trials.k, self.trials.n, (self.empirical_bayes, self.posterior)
        rows = [
            (
                name,
                f"{k[i]:,.0f} of {n[i]:,.0f}",
                *(with_error(e[name].value, e[name].sd) for e in both),
            )
            for i, name in enumerate(self.trials.names[2 : 2 + ROWS_SHOWN])
        ]
        title = "The rates" if len(k) <= ROWS_SHOWN else "The first groups' rates"
        return [
            Heading(title),
            Table(("parameter", "alone", "empirical Bayes", "full Bayes"), rows),
        ]

    @property
    def _stated(self) -> list[str]:
        """A study draws p anew."""
        return list(SUPPORT)

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """Only the Cramér–Rao bound: any experiment may put a + b at infinity."""
        ((a, b),), information = shapes(values[None]), np.zeros((2, 2))
        sizes, counts = np.unique(self.trials.n, return_counts=True)
        if sizes.sum() > MOST_OUTCOMES:
            return None
        for n, count in zip(sizes, counts, strict=True):
            k = np.arange(n + 1)
            chances = np.exp(log_ways(a, k) + log_ways(b, n - k) - log_ways(a + b, n))
            of_a, of_b = log_ways_slope(a, k), log_ways_slope(b, n - k)
            by_mu = (a + b) * (of_a / a - of_b / b)
            scores = np.array([by_mu, of_a + of_b - log_ways_slope(a + b, n)])
            information += count * scores * chances @ scores.T
        bound = np.diag(curvature_cov(information, [True, True]))
        return theory_from(self._stated, values, bias=math.nan, variance=math.nan, bound=bound)
