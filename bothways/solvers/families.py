"""The shapes that the likelihood or posterior of one parameter takes, right at any count.

A likelihood is given as the member of a family to which it is proportional, proper or not.
The moments, pdf, cdf and ppf also take arrays of members, which is how `laws` uses them.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Posterior
from bothways.results.truth import NOT_NEGATIVE, POSITIVE, Bounds
from bothways.solvers.distributions import tail
from bothways.solvers.profiles import profile_interval

# Past this count, SciPy's Gamma loses its density and lower tail, and its Beta some quantiles.
LARGE = 1e5
# Past this, SciPy's Beta is slow, and a Gaussian with its skew is good to 1e-8 sd.
HUGE = 1e9
SERIES_FAILS = 4  # sd below the mean of a large Gamma
WRONG_QUANTILE = 1e-6  # as a share of the probability in its tail
FURTHEST = 1e3  # sd from the mean: no tail that a float can hold reaches so far
NEWTON_STEPS = 6  # from a start that is good to 20%
FAR = 1e280  # stands for infinity in a density, where that would give ∞ − ∞


def count_deviance(count: Any, mean: Any) -> Any:
    """2[m − n + n·ln(n/m)] for a count n of Poisson mean m, without cancellation at large n."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        excess = np.divide(mean - count, count)
        log_ratio = np.where(excess > -0.5, np.log1p(excess), np.log(np.divide(mean, count)))
        return np.where(np.isfinite(excess), 2 * count * (excess - log_ratio), 2 * mean)


def means_within(count: Array, deviance: Array) -> Array:
    """The least and greatest Poisson mean at which `count_deviance` is at most `deviance`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        # In s = ln(mean/count) it is 2·count·(eˢ − 1 − s), which is convex: so start outside.
        target = deviance / (2 * count)
        reach = np.sqrt(2 * target) + target
        s = np.array([-reach, np.log1p(reach)])
        for _ in range(NEWTON_STEPS):
            s -= np.nan_to_num(1 - (s + target) / np.expm1(s))
        return np.where(count > 0, count * np.exp(s), [0 * deviance, deviance / 2])


def log_poisson(count: Any, mean: Any) -> Any:
    """The logarithm of the chance of `count`. A large one's factorial is Stirling's."""
    direct = special.xlogy(count, mean) - mean - special.gammaln(count + 1)
    if not np.any(count > LARGE):
        return direct
    large = np.maximum(count, LARGE)
    at_peak = -np.log(2 * np.pi * large) / 2 - 1 / (12 * large)
    return np.where(count > LARGE, at_peak - count_deviance(large, mean) / 2, direct)


def log_binomial(k: Any, n: Any, p: Any) -> Any:
    """The logarithm of the chance of k in n: that of two Poisson counts, given their sum."""
    return log_poisson(k, n * p) + log_poisson(n - k, n * (1 - p)) - log_poisson(n, n)


class Family(ABC):
    """A density of one parameter. Only a proper one has moments, a cdf and draws."""

    @property
    def support(self) -> Bounds:
        return NOT_NEGATIVE

    @property
    def proper(self) -> bool:
        return True

    @property
    def peaked(self) -> bool:
        """Whether the density has a maximum. If not, it rises all the way to `mode`."""
        return True

    @property
    def method(self) -> str:
        return "closed form"

    @property
    @abstractmethod
    def mode(self) -> float: ...

    @property
    @abstractmethod
    def error(self) -> float:
        """From the curvature at the mode; on a bound, just a scale."""

    @abstractmethod
    def deviance(self, x: Any) -> Any:
        """−2 ln(density), counted from the mode if it is `peaked`."""

    @abstractmethod
    def moments(self) -> tuple[float, float]:
        """The mean and variance."""

    @abstractmethod
    def pdf(self, x: Any) -> Any: ...

    @abstractmethod
    def cdf(self, x: Any) -> Any: ...

    @abstractmethod
    def ppf(self, q: Any) -> Any: ...

    def draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.ppf(rng.random(n))

    def plus(self, counts: int) -> "Family":
        """The shape after that many more counts, if it comes from counting."""
        raise NotImplementedError

    def log_density(self, points: Array) -> Array:
        """At points (m, 1), up to a constant."""
        x, (low, high) = np.asarray(points, dtype=float)[:, 0], self.support
        inside = (low <= x) & (x <= high)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.where(inside, -self.deviance(x) / 2, -np.inf)

    def profile_interval(self, level: float) -> Array:
        return profile_interval(self.deviance, level, [self.mode], self.error, self.support)

    def central(self, level: float) -> Array:
        return np.asarray(self.ppf(np.array([tail(level), 1 - tail(level)])))

    def posterior(self, name: str) -> Posterior:
        mean, variance = self.moments()
        lacking = "mean or sd" if math.isinf(mean) else "sd"
        heavy = f"With so few data the posterior's tail is too heavy for a finite {lacking}."
        return Posterior(
            names=[name],
            value=np.array([mean]),
            cov=np.array([[variance]]),
            marginal=lambda _: self,
            generate=self._generate,
            log_density=self.log_density,
            notes=() if math.isfinite(variance) else (heavy,),
        )

    def _generate(self, n: int, rng: np.random.Generator) -> Array:
        """A draw that rounds to a bound is kept just inside, where the density is finite."""
        low, high = self.support
        inside = low or POSITIVE[0], math.nextafter(high, low)
        return np.asarray(np.clip(self.draw(n, rng), *inside)[:, None])

    def _corrected(self, x: Any, q: Any, doubted: Any) -> Any:
        """SciPy's quantiles `x`, solved for again where `doubted` if the cdf shows them wrong."""
        if not np.any(doubted):
            return x
        from scipy.optimize.elementwise import find_root

        x, q = np.array(x), np.asarray(q)
        wrong = ~(
            np.abs(self.cdf(x) - q) <= WRONG_QUANTILE * np.minimum(q, 1 - q) + 4 * np.spacing(q)
        )
        if (wrong := wrong & doubted & (q > 0) & (q < 1)).any():
            q, *numbers = (own[wrong] for own in np.broadcast_arrays(q, *vars(self).values()))
            mean, variance = type(self)(*numbers).moments()
            ends = np.clip(mean + np.outer([-FURTHEST, FURTHEST], np.sqrt(variance)), *self.support)
            x[wrong] = find_root(
                lambda x, q, *own: type(self)(*own).cdf(x) - q, tuple(ends), args=(q, *numbers)
            ).x
        return x[()]


@dataclass(frozen=True)
class Gamma(Family):
    """x^(shape − 1)·exp(−rate·x)"""

    shape: Any
    rate: Any

    @property
    def proper(self) -> bool:
        return bool(self.shape > 0 and self.rate > 0)

    @property
    def peaked(self) -> bool:
        return bool(self.shape >= 1)

    @property
    def mode(self) -> float:
        return float(max(self.shape - 1, 0) / self.rate)

    @property
    def error(self) -> float:
        return float(math.sqrt(self.shape - 1 or 1) / self.rate)

    def deviance(self, x: Any) -> Any:
        if self.shape > 1:
            return count_deviance(self.shape - 1, self.rate * x)
        return 2 * (self.rate * x - special.xlogy(self.shape - 1, x))

    def moments(self) -> tuple[float, float]:
        return self.shape / self.rate, self.shape / self.rate / self.rate

    def log_pdf(self, x: Any) -> Any:
        """An improper one has no constant."""
        if not self.proper:
            return special.xlogy(self.shape - 1, x) - self.rate * x
        return math.log(self.rate) + log_poisson(self.shape - 1, self.rate * x)

    def pdf(self, x: Any) -> Any:
        z = self.rate * np.clip(x, 0, FAR / np.maximum(self.rate, 1))
        return np.where(
            np.less(x, 0), 0, np.exp(np.log(self.rate) + log_poisson(self.shape - 1, z))
        )

    def cdf(self, x: Any) -> Any:
        """Far below a large shape's mean, by the saddlepoint, which is good to shape^(−3/2)."""
        z = np.asarray(self.rate * np.maximum(x, 0))
        below = np.array(special.gammainc(self.shape, z))
        if np.any(self.shape > LARGE):
            shape, z = np.broadcast_arrays(self.shape, z)
            pull = (z - shape) / np.sqrt(shape)
            far = (shape > LARGE) & (pull < -SERIES_FAILS) & (z > 0)
            score = -np.sqrt(count_deviance(shape[far], z[far]))
            below[far] = special.ndtr(score + np.log(pull[far] / score) / score)
        return below

    def ppf(self, q: Any) -> Any:
        x = special.gammaincinv(self.shape, q) / self.rate
        return self._corrected(x, q, self.shape > LARGE)

    def sf(self, x: Any) -> Any:
        return special.gammaincc(self.shape, self.rate * np.maximum(x, 0))

    def isf(self, q: Any) -> Any:
        return special.gammainccinv(self.shape, q) / self.rate

    def draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.standard_gamma(self.shape, n) / self.rate

    def plus(self, counts: int) -> "Gamma":
        return Gamma(self.shape + counts, self.rate)

    def worth(self, estimator: str) -> tuple[float, float] | None:
        """As a prior: the counts and the exposure that it adds to the MAP or the mean."""
        if estimator == "map":
            return (self.shape - 1, self.rate) if self.peaked else None
        return (self.shape, self.rate) if self.shape else None


@dataclass(frozen=True)
class Beta(Family):
    """x^(a − 1)·(1 − x)^(b − 1)"""

    a: Any
    b: Any

    @property
    def support(self) -> Bounds:
        return 0.0, 1.0

    @property
    def peaked(self) -> bool:
        return bool(min(self.a, self.b) >= 1 and max(self.a, self.b) > 1)

    @property
    def mode(self) -> float:
        return float((self.a - 1) / self._total if self.peaked else self.a >= 1)

    @property
    def error(self) -> float:
        return math.sqrt((self.a - 1) * (self.b - 1) / self._total**3) or 1 / float(self._total)

    def deviance(self, x: Any) -> Any:
        hits, misses = self.a - 1, self.b - 1
        if min(hits, misses) <= 0:
            return -2 * (special.xlogy(hits, x) + special.xlog1py(misses, -x))
        return count_deviance(hits, self._total * x) + count_deviance(misses, self._total * (1 - x))

    def moments(self) -> tuple[float, float]:
        total = self.a + self.b
        return self.a / total, self.a / total * (self.b / total) / (total + 1)

    def log_pdf(self, x: Any) -> Any:
        a, b, large = self.a, self.b, self._is_large
        direct = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b)
        if not np.any(large):
            return direct
        hits, total = np.where(large, a - 1, 0), np.where(large, self._total, 0)
        return np.where(large, np.log1p(total) + log_binomial(hits, total, x), direct)

    def pdf(self, x: Any) -> Any:
        return np.where(np.less(x, 0) | np.greater(x, 1), 0, np.exp(self.log_pdf(np.clip(x, 0, 1))))

    def cdf(self, x: Any) -> Any:
        if self._is_huge:
            mean, sd, bend = self._cornish_fisher
            t = np.clip((x - mean) / sd, -FURTHEST, FURTHEST)
            return special.ndtr(t - bend * (t * t - 1))
        return special.betainc(self.a, self.b, np.clip(x, 0, 1))

    def ppf(self, q: Any) -> Any:
        if self._is_huge:
            (mean, sd, bend), z = self._cornish_fisher, special.ndtri(q)
            return np.clip(mean + sd * (z + bend * (np.minimum(z * z, FURTHEST**2) - 1)), 0, 1)
        return self._corrected(special.betaincinv(self.a, self.b, q), q, self._is_large)

    def draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.beta(self.a, self.b, n)

    def plus(self, counts: int) -> "Beta":
        return Beta(self.a + counts, self.b - counts)

    def worth(self, estimator: str) -> tuple[float, float] | None:
        """As a prior: the successes and the trials that it adds to the MAP or the mean."""
        if estimator == "map":
            return (self.a - 1, self._total) if min(self.a, self.b) >= 1 else None
        return self.a, self.a + self.b

    @property
    def _total(self) -> Any:
        return (self.a - 1) + (self.b - 1)

    @property
    def _is_large(self) -> Any:
        return (self._total > LARGE) & (np.minimum(self.a, self.b) >= 1)

    @property
    def _is_huge(self) -> bool:
        return bool(np.all(np.minimum(self.a, self.b) > HUGE))

    @property
    def _cornish_fisher(self) -> tuple[Any, Any, Any]:
        """The mean, the sd, and a sixth of the skewness."""
        mean, variance = self.moments()
        return mean, np.sqrt(variance), (1 - 2 * mean) / (3 * (self.a + self.b) * np.sqrt(variance))


@dataclass(frozen=True)
class InverseGamma(Family):
    """x^(−shape − 1)·exp(−scale/x)"""

    shape: Any
    scale: Any

    @property
    def support(self) -> Bounds:
        return POSITIVE

    @property
    def proper(self) -> bool:
        return bool(self.shape > 0)

    @property
    def peaked(self) -> bool:
        return bool(self.shape > -1)

    @property
    def mode(self) -> float:
        return float(self.scale / (self.shape + 1)) if self.peaked else math.inf

    @property
    def error(self) -> float:
        return self.mode / math.sqrt(self.shape + 1)

    def deviance(self, x: Any) -> Any:
        with np.errstate(over="ignore"):  # a search tries the least positive float
            rate = self.scale / x
        return count_deviance(self.shape + 1, rate)

    def moments(self) -> tuple[float, float]:
        with np.errstate(divide="ignore"):
            mean = self.scale / np.maximum(self.shape - 1, 0)
            return mean, mean * mean / np.maximum(self.shape - 2, 0)

    def pdf(self, x: Any) -> Any:
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):  # at x = 0
            density = Gamma(self.shape, self.scale).pdf(np.divide(1, x)) / x / x
        return np.where(np.less_equal(x, 0), 0, density)

    def cdf(self, x: Any) -> Any:
        with np.errstate(divide="ignore", over="ignore"):
            return special.gammaincc(self.shape, self.scale / np.maximum(x, 0.0))

    def ppf(self, q: Any) -> Any:
        with np.errstate(divide="ignore"):
            return 1 / Gamma(self.shape, self.scale).isf(q)


@dataclass(frozen=True)
class Pareto(Family):
    """x^(−index − 1), from x = `scale` upwards"""

    index: float
    scale: float

    @property
    def support(self) -> Bounds:
        return self.scale, math.inf

    @property
    def mode(self) -> float:
        return self.scale

    @property
    def error(self) -> float:
        return self.scale / (self.index + 1)

    def deviance(self, x: Any) -> Any:
        return 2 * (self.index + 1) * np.log(x / self.scale)

    def moments(self) -> tuple[float, float]:
        n = self.index
        mean = self.scale * n / (n - 1) if n > 1 else math.inf
        return mean, mean * mean / (n * (n - 2)) if n > 2 else math.inf

    def pdf(self, x: Any) -> Any:
        above = np.maximum(x, self.scale)
        return np.where(x < above, 0, self.index / above * (self.scale / above) ** self.index)

    def cdf(self, x: Any) -> Any:
        return -np.expm1(-self.index * np.log(np.maximum(x, self.scale) / self.scale))

    def ppf(self, q: Any) -> Any:
        with np.errstate(divide="ignore"):
            return self.scale * np.power(np.subtract(1.0, q), -1 / self.index)
