"""How many things there are, from the serial numbers of a few."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bothways.results import DEFAULT_LEVEL, Array, Classical, Fact, Posterior, Theory
from bothways.results.levels import checked_level, normal_quantile
from bothways.solvers.discrete import discrete_optimum, summing_rule
from bothways.solvers.laws import STIRLING, log_rising
from bothways.solvers.named import Named
from bothways.solvers.scalar import first_whole
from bothways.solvers.theory import theory_from
from bothways.validate.irregular import tank_input

FARTHEST = 2**62  # no search for a size goes beyond this


def tank(serials: ArrayLike, most: int) -> "Tank":
    """k serials are drawn from 1 to `size` without replacement, with a uniform prior up to `most`.

    The likelihood is (size − k)!/size! from the largest serial m upwards, so the MLE is m.

    Returns a Solution for the whole number `size`. It also has the `unbiased` estimate
    m + m/k − 1, and the intervals `exact_interval` and `shortest_credible`.

    >>> print(bw.analytic.tank([19, 40, 42, 60], most=1000).unbiased)
    """
    serials, most = tank_input(serials, most)
    k, m = len(serials), int(serials.max())
    sizes, height = _Sizes(k, m, most), -float(np.log(m - np.arange(k)).sum())
    offsets, weights = summing_rule(most - m + 1)
    weights = weights * np.exp(-_fall(k, m, offsets))
    above = np.average(offsets, weights=weights)
    mle, mode = (
        discrete_optimum(
            kind,
            ["size"],
            [[m]],
            height - (kind == "map") * math.log(most - k + 1),
            allowed=range(k, most + 1),
            possible=range(m, most + 1),
            deviance=lambda _, size: 2 * _fall(k, m, size - m),
            ends=lambda rise: [[m, min(_last_within(k, m, rise / 2), most)]],
            one_peak=True,
        )
        for kind in ("mle", "map")
    )
    unbiased = m + m / k - 1
    return Tank(
        mle=mle,
        map=mode,
        posterior=Posterior(
            names=["size"],
            value=np.array([m + above]),
            cov=np.array([[np.average((offsets - above) ** 2, weights=weights)]]),
            marginal=lambda _: sizes,
            generate=lambda n, rng: sizes.ppf(rng.random((n, 1))),
            log_density=sizes.log_density,
            discrete=frozenset({"size"}),
        ),
        classical=Classical(
            names=["size"],
            value=np.array([unbiased]),
            cov=np.array([[(unbiased - k) * (unbiased + 1) / (k * (k + 2))]]),
            ends=partial(_central, k, m),
            label="unbiased",
            method="the largest serial plus the mean gap, with exact central intervals",
        ),
        log_likelihood=sizes.log_density,
        log_evidence=height + math.log(weights.sum() / (most - k + 1)),
        support={"size": (k, most)},
        prior=f"uniform on the whole numbers from {k:,} to {most:,}",
        n=k,
        serials=serials,
        most=most,
    )


def _fall(k: int, m: Any, more: Any) -> Any:
    """ln C(m + more, k) − ln C(m, k): how far ln L has fallen at a size of m + more.

    It is also −ln of the chance, at that size, that no serial is above m.
    """
    # Where k is small beside m, a difference of factorials would lose its digits.
    even = k * np.log1p(more / (m - (k - 1) / 2))
    exact = log_rising(m + more - k + 1.0, k) - log_rising(m - k + 1.0, k)
    return np.where(m > STIRLING * k, even, exact)


def _last_within(k: int, m: int, fall: float) -> float:
    return float(m - 1 + first_whole(lambda more: _fall(k, m, 1.0 * more) >= fall, 1, FARTHEST))


def _central(k: int, m: int, level: float) -> Array:
    """Every size at which a largest serial of m is in neither tail."""
    rest = (1 - level) / 2
    low = 1 + _last_within(k, m - 1, -math.log1p(-rest)) if m > k else m
    return np.array([[low, _last_within(k, m, -math.log(rest))]])


@dataclass(frozen=True)
class _Sizes:
    """The posterior. Each of its terms is a difference of two, so their sum has a closed form."""

    k: int
    m: int
    most: int

    def log_density(self, points: Array) -> Array:
        size = points[:, 0]
        own = np.clip(np.rint(size), self.m, self.most)
        return np.where(own == size, -_fall(self.k, self.m, own - self.m), -np.inf)

    def pdf(self, x: Any) -> Any:
        heights = np.exp(self.log_density(np.reshape(x, (-1, 1)))).reshape(np.shape(x))
        return heights / self._sum(self.most)

    def cdf(self, x: Any) -> Any:
        return self._sum(np.clip(np.floor(x), self.m - 1, self.most)) / self._sum(self.most)

    def ppf(self, q: Any) -> Any:
        q, total = np.asarray(q, dtype=float), self._sum(self.most)
        ends = np.full(q.shape, self.m), np.full(q.shape, self.most)
        found = first_whole(lambda size: self._sum(size) >= q * total, *ends)
        return np.select([(q >= 0) & (q < 1), q == 1], [found, self.most], np.nan)

    def _sum(self, size: Any) -> Any:
        """Of the likelihoods from m up to `size`, in units of the first."""
        k, m, count = self.k, self.m, size - self.m + 1.0
        if k > 1:
            return -np.expm1(-_fall(k - 1, m - 1, count)) * m / (k - 1)
        if m > STIRLING:
            return m * np.log1p(count / (m - 0.5))
        return m * (special.digamma(m + count) - special.digamma(m))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tank(Named):
    title = "Shortest intervals for size"
    named = ("exact confidence", "exact_interval"), ("shortest credible", "shortest_credible")

    serials: Array
    most: int

    @property
    def unbiased(self) -> float:
        """m + m/k − 1, the unbiased estimate of least variance. It takes no notice of `most`."""
        return float(self.frequentist.value[0])

    def exact_interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high): from m up to the last size at which so low an m has a chance over 1 − level.

        It never covers less than `level`, and takes no notice of `most`.
        """
        m = int(self.serials.max())
        return np.array([m, _last_within(self.n, m, -math.log1p(-checked_level(level)))])

    def shortest_credible(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high). The posterior falls all the way from m."""
        return self.posterior.quantile(0, [0, checked_level(level)])

    def own_facts(self, level: float) -> list[Fact]:
        mle = f"{self.serials.max():.0f}, the largest serial, which is never too high."
        leans = "With so few serials the posterior's {} is set by `most`, however large that is."
        moment = {1: "interval", 2: "mean", 3: "sd"}.get(self.n)
        notes = [Fact("Note", leans.format(moment))] if moment else []
        return [Fact("MLE", mle), *super().own_facts(level), *notes]

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        if estimator == "posterior":
            return None
        k, size = self.n, int(values[0])

        def coverage(method: str, level: float) -> Array:
            """The interval misses if m is too low, and the chance of that is L at the truth."""
            rise = normal_quantile(level) ** 2 / 2
            least = first_whole(lambda m: _fall(k, m, size - m) < rise, k, size)
            missed = np.exp(-_fall(k, least - 1, size - least + 1)) if least > k else 0
            return np.array([1 - missed if method == "profile" else np.nan])

        bias = -(size - k) / (k + 1)
        variance = -bias * k * (size + 1) / ((k + 1) * (k + 2))
        return theory_from(
            ["size"], size, bias=bias, variance=variance, bound=np.nan, coverage=coverage
        )
