"""What a block of inner parameters follows at each of m values of the outer ones.

Every array has a row for each of the m points, and then a column for each element.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from scipy import special

from bothways.results import Array
from bothways.results.truth import EVERYWHERE, NOT_NEGATIVE, Bounds
from bothways.solvers.distributions import Normal
from bothways.solvers.families import Beta, Gamma
from bothways.solvers.scalar import Indices

STIRLING = 1e4  # from here on, one term of Stirling's series is good to rounding
TINY = np.finfo(float).tiny


def log_rising(a: Any, k: Any) -> Any:
    """ln Γ(a + k) − ln Γ(a), which keeps its digits however large a is."""
    large = np.maximum(a, STIRLING)
    series = (large - 0.5) * np.log1p(k / large) + k * (np.log(large + k) - 1)
    series -= k / (12 * large * (large + k))
    return np.where(a < STIRLING, special.gammaln(a + k) - special.gammaln(a), series)


def log_ways(a: Any, k: Any) -> Any:
    """ln C(a + k − 1, k). It is symmetric in a and k + 1, and the larger is made to cancel."""
    small = np.minimum(a, k + 1)
    return np.where(k > 0, log_rising(np.maximum(a, k + 1), small - 1) - special.gammaln(small), 0)


def log_ways_slope(a: Any, k: Any) -> Any:
    """That of `log_ways` in ln a."""
    large = np.maximum(a, STIRLING)
    share = k / (large + k)
    series = large * np.log1p(k / large) + share / 2 + share * (2 - share) / (12 * large)
    return np.where(a < STIRLING, a * (special.digamma(a + k) - special.digamma(a)), series)


class Block(Protocol):
    """A `Law`, or a long block that makes one only for the elements that are asked for."""

    @property
    def size(self) -> int: ...

    @property
    def width(self) -> int:
        """How many numbers it holds for each point."""

    def __getitem__(self, keep: Indices) -> "Law": ...


class Law(ABC):
    @property
    def size(self) -> int:
        return int(next(iter(vars(self).values())).shape[1])

    @property
    def width(self) -> int:
        return 2 * self.size

    @abstractmethod
    def __getitem__(self, keep: Indices) -> Self: ...

    @abstractmethod
    def margins(self) -> "Independent":
        """Each element alone."""

    @abstractmethod
    def gaussians(self) -> "Gaussians":
        """Those with the same means and covariances."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, n: int) -> Array:
        """One draw at each of n points, or n draws at the one point."""

    @abstractmethod
    def at(self, scores: Array, points: Indices) -> Array:
        """The elements that independent normal `scores` (n, k) map to, at those `points`."""


class Independent(Law):
    """Elements that are independent at each point, with two numbers each for a `family`."""

    family: ClassVar[type]
    support: ClassVar[Bounds] = NOT_NEGATIVE

    def __init__(self, first: Array, second: Array, /) -> None: ...

    @property
    def numbers(self) -> list[Array]:
        return list(np.broadcast_arrays(*vars(self).values()))

    @property
    def size(self) -> int:
        return int(self.numbers[0].shape[1])

    def __getitem__(self, keep: Indices) -> Self:
        return type(self)(*(own[:, keep] for own in self.numbers))

    def margins(self) -> Self:
        return self

    def gaussians(self) -> "Gaussians":
        mean, variance = self.moments()
        return Gaussians(mean, np.zeros((1, self.size, 1)), own=np.sqrt(variance))

    def at(self, scores: Array, points: Indices) -> Array:
        there = type(self)(*(_rows(own, points) for own in self.numbers))
        return np.asarray(there.ppf(special.ndtr(scores)))

    def extent(self) -> tuple[Array, Array]:
        """A centre and a spread, which are finite even if the moments are not."""
        mean, variance = self.moments()
        return mean, np.sqrt(variance)

    def widened(self, factor: Array) -> Self:
        """About `factor` times as wide, round the same centre."""
        return type(self)(*(own / factor**2 for own in self.numbers))

    def moments(self) -> tuple[Array, Array]:
        """The mean and variance."""
        mean, variance = self.family(*self.numbers).moments()
        return mean, variance

    def pdf(self, x: Any) -> Any:
        return self.family(*vars(self).values()).pdf(x)

    def cdf(self, x: Any) -> Any:
        return self.family(*vars(self).values()).cdf(x)

    def ppf(self, q: Any) -> Any:
        return self.family(*vars(self).values()).ppf(q)


@dataclass(frozen=True, eq=False)
class Normals(Independent):
    mean: Array
    sd: Array

    family = Normal
    support = EVERYWHERE

    def moments(self) -> tuple[Array, Array]:
        mean, sd = self.numbers
        return mean, sd**2

    def widened(self, factor: Array) -> Self:
        return replace(self, sd=self.sd * factor)

    def draw(self, rng: np.random.Generator, n: int) -> Array:
        return rng.normal(self.mean, self.sd, (n, self.size))


@dataclass(frozen=True, eq=False)
class Betas(Independent):
    a: Array
    b: Array

    family = Beta
    support = 0.0, 1.0

    def draw(self, rng: np.random.Generator, n: int) -> Array:
        """One that rounds to a bound is kept just inside, where the density is finite."""
        return np.clip(rng.beta(self.a, self.b, (n, self.size)), TINY, np.nextafter(1, 0))


@dataclass(frozen=True, eq=False)
class Gammas(Independent):
    shape: Array
    rate: Array

    family = Gamma

    def draw(self, rng: np.random.Generator, n: int) -> Array:
        return np.maximum(rng.standard_gamma(self.shape, (n, self.size)) / self.rate, TINY)


@dataclass(frozen=True, eq=False)
class Dirichlets(Law):
    """Shares of one whole. `rest` (m, 1) is the concentration of any that are left out."""

    alpha: Array
    rest: Array | float = 0.0

    def __getitem__(self, keep: Indices) -> Self:
        others = np.delete(self.alpha, keep, axis=1).sum(axis=1, keepdims=True)
        return replace(self, alpha=self.alpha[:, keep], rest=self.rest + others)

    def margins(self) -> Betas:
        # Not the total less each, which would lose a small remainder beside a large share.
        before = np.cumsum(np.pad(self.alpha[:, :-1], ((0, 0), (1, 0))), axis=1)
        return Betas(self.alpha, before + self._after)

    def gaussians(self) -> "Gaussians":
        every = self._with_rest
        total = every.sum(axis=1, keepdims=True)
        shared = np.eye(self.size, self.size + 1) - (self.alpha / total)[..., None]
        return Gaussians(self.alpha / total, shared, np.sqrt(every / total / (total + 1)))

    def draw(self, rng: np.random.Generator, n: int) -> Array:
        """A Gamma of small shape underflows, so it is drawn as a logarithm."""
        every = np.broadcast_to(self._with_rest, (n, self.size + 1))
        with np.errstate(divide="ignore"):
            logs = np.log(rng.standard_gamma(every + 1)) - rng.exponential(size=every.shape) / every
        return np.asarray(np.maximum(special.softmax(logs, axis=1)[:, :-1], TINY))

    def at(self, scores: Array, points: Indices) -> Array:
        """By breaking a stick."""
        shares = Betas(self.alpha, self._after).at(scores, points)
        taken = np.where(_rows(self._after, points) > 0, shares, 1)
        left = np.cumprod(np.pad(1 - taken[:, :-1], ((0, 0), (1, 0)), constant_values=1), axis=1)
        return np.asarray(taken * left)

    @property
    def _with_rest(self) -> Array:
        return np.hstack([self.alpha, np.broadcast_to(self.rest, (len(self.alpha), 1))])

    @property
    def _after(self) -> Array:
        return np.cumsum(self._with_rest[:, :0:-1], axis=1)[:, ::-1]


@dataclass(frozen=True, eq=False)
class Gaussians(Law):
    """mean + shared·(scale·z) + own·z′, for independent N(0, 1) z and z′.

    `mean` and `own` are (m, k), `shared` is (m, k, r) and `scale` is (m, r). In all but `mean`, an
    axis along which nothing changes may have length 1.
    """

    mean: Array
    shared: Array
    scale: Array = field(default_factory=lambda: np.ones((1, 1)))
    own: Array | None = None

    @property
    def width(self) -> int:
        return self.size * (2 + int(self.shared.shape[2]))

    def __getitem__(self, keep: Indices) -> Self:
        def some(array: Array) -> Array:
            return np.broadcast_to(array, (len(array), self.size, *array.shape[2:]))[:, keep]

        own = None if self.own is None else some(self.own)
        return replace(self, mean=self.mean[:, keep], shared=some(self.shared), own=own)

    @property
    def variance(self) -> Array:
        common = np.einsum("...kr,...r->...k", self.shared**2, self.scale**2)
        return np.broadcast_to(
            common if self.own is None else common + self.own**2, self.mean.shape
        )

    @property
    def factor(self) -> Array:
        """A matrix F at each point, with covariance F·Fᵀ."""
        shape = self.mean.shape
        common = np.broadcast_to(self.shared * self.scale[:, None], (*shape, self.shared.shape[2]))
        if self.own is None:
            return common
        own = np.broadcast_to(self.own, shape)[..., None] * np.eye(self.size)
        return np.concatenate([common, own], axis=2)

    def margins(self) -> Normals:
        return Normals(self.mean, np.sqrt(self.variance))

    def gaussians(self) -> Self:
        return self

    def draw(self, rng: np.random.Generator, n: int) -> Array:
        z = self.scale * rng.standard_normal((n, self.shared.shape[2]))
        own = 0 if self.own is None else self.own * rng.standard_normal((n, self.size))
        if len(self.shared) == 1:
            return np.asarray(self.mean + z @ self.shared[0].T + own)
        return np.asarray(self.mean + np.einsum("mkr,mr->mk", self.shared, z) + own)

    def at(self, scores: Array, points: Indices) -> Array:
        upper = np.linalg.qr(self.factor.mT, mode="r")
        upper *= np.where(np.diagonal(upper, axis1=1, axis2=2) < 0, -1, 1)[..., None]
        moves = np.einsum("nr,nrk->nk", scores[:, : upper.shape[1]], _rows(upper, points))
        return np.asarray(_rows(self.mean, points) + moves)


def _rows(array: Array, points: Indices) -> Array:
    """One row serves every point."""
    return array if len(array) == 1 else array[points]
