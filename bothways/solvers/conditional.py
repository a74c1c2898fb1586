"""The builder for a block of parameters that is Gaussian at each value t of one outer parameter.

A problem writes one function, `given(t)`. Integrating over t then gives the posterior, a mixture
of Gaussians, and `separable` gives the profiles of an optimum.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import Array, Marginal, Posterior
from bothways.results.truth import Bounds
from bothways.solvers.distributions import Normal, NormalMixture, mixture_quantiles
from bothways.solvers.long import LongPosterior
from bothways.solvers.quadrature import Integrated, integrate
from bothways.solvers.scalar import Indices, in_chunks

LEAST_WEIGHT = 1e-20  # of a part of the mixture that is kept
MOST_FINENESS = 2000  # pieces of the range of t, each of 32 parts


@dataclass(frozen=True, eq=False)
class Gaussians:
    """At each of m values of t, the block is mean + shared·(scale·z) + own·z′, for N(0, 1) z, z′.

    `mean` and `own` are (m, k), `shared` is (m, k, r) and `scale` is (m, r). An axis along which
    nothing changes may have length 1. `deviance` is −2 ln of the density at `mean`.
    """

    deviance: Array
    mean: Array
    shared: Array
    scale: Array = field(default_factory=lambda: np.ones((1, 1)))
    own: Array | None = None

    @classmethod
    def of_one(cls, deviance: Array, mean: Array, sd: Array) -> "Gaussians":
        """A block of one parameter."""
        return cls(deviance, mean[:, None], sd[:, None, None])

    def __getitem__(self, keep: Indices) -> "Gaussians":
        own = None if self.own is None else self.own[:, keep]
        return Gaussians(self.deviance, self.mean[:, keep], self.shared[:, keep], self.scale, own)

    @property
    def variance(self) -> Array:
        common = np.einsum("...kr,...r->...k", self.shared**2, self.scale**2)
        return np.asarray(common if self.own is None else common + self.own**2)

    @property
    def factor(self) -> Array:
        """A matrix F at each t, with covariance F·Fᵀ."""
        common = self.shared * self.scale[:, None]
        if self.own is None:
            return common
        return np.concatenate([common, self.own[..., None] * np.eye(self.own.shape[1])], axis=2)

    def draw(self, rng: np.random.Generator) -> Array:
        """One draw at each t."""
        z = self.scale * rng.standard_normal((len(self.mean), self.shared.shape[2]))
        own = 0 if self.own is None else self.own * rng.standard_normal(self.mean.shape)
        return np.asarray(self.mean + np.vecdot(self.shared, z[:, None]) + own)


class Conditional(Protocol):
    """`Gaussians`, or a long block that makes them only for the elements that are asked for."""

    @property
    def deviance(self) -> Array: ...
    def __getitem__(self, keep: Indices) -> Gaussians: ...


type Given = Callable[[Array], Conditional]


@dataclass(frozen=True, eq=False)
class Nodes:
    """Weighted values `t` of the outer parameter, which is at `place` among `size` parameters."""

    t: Array
    weights: Array
    block: Conditional
    place: int
    size: int

    def parts(self, keep: Indices) -> Gaussians:
        """The parameters `keep` at each node. The outer one is a Gaussian of no width."""
        inner = keep != self.place
        part = self.block[np.maximum(keep - (keep >= self.place), 0)]
        return replace(
            part,
            mean=np.where(inner, part.mean, self.t[:, None]),
            shared=part.shared * inner[:, None],
            own=None if part.own is None else part.own * inner,
        )

    def each(self, statistic: Callable[[Gaussians], Array], keep: Indices | None = None) -> Array:
        """A row for each parameter, a few at a time."""
        keep = np.arange(self.size) if keep is None else keep
        return in_chunks(lambda some: statistic(self.parts(some)), keep, len(self.t))

    @cached_property
    def moments(self) -> Array:
        """Two rows: every mean, and every variance."""

        def of(part: Gaussians) -> Array:
            mean, scatter = self._centred(part)
            return np.column_stack([mean, self.weights @ (scatter**2 + part.variance)])

        return self.each(of).T

    def cov(self, keep: Indices) -> Array:
        part = self.parts(keep)
        rows = self._correlated(part)
        own = np.zeros(len(keep)) if part.own is None else self.weights @ part.own**2
        return np.asarray(rows.T @ rows + (keep == keep[:, None]) * own)

    def factor(self) -> Array:
        """Of the whole covariance, for a block with nothing of its `own`."""
        return np.linalg.qr(self._correlated(self.parts(np.arange(self.size))), mode="r").T

    def _centred(self, part: Gaussians) -> tuple[Array, Array]:
        typical = part.mean[self.weights.argmax()]
        shift = self.weights @ (part.mean - typical)
        return typical + shift, part.mean - typical - shift

    def _correlated(self, part: Gaussians) -> Array:
        """Rows whose outer products add up to the covariance, but for the elements' own."""
        root = np.sqrt(self.weights)[:, None]
        scale = root * part.scale
        if len(part.shared) == 1:
            scale = np.linalg.norm(scale, axis=0, keepdims=True)
        within = (part.shared * scale[:, None]).mT.reshape(-1, part.mean.shape[1])
        return np.vstack([within, root * self._centred(part)[1]])


@dataclass(frozen=True, eq=False)
class Mixture:
    """The posterior. `outer` is that of the outer parameter alone."""

    given: Given
    names: list[str]
    place: int
    outer: Integrated

    @classmethod
    def over(
        cls,
        given: Given,
        names: list[str],
        outer: str,
        log_marginal: Callable[[Array], Array],
        bounds: Bounds,
        starts: ArrayLike,
    ) -> "Mixture":
        """`log_marginal` is the log density of t, with the block integrated out."""
        table = integrate(lambda at: log_marginal(at[:, 0]), [outer], [bounds], starts=starts)
        return cls(given, names, names.index(outer), table)

    @cached_property
    def nodes(self) -> Nodes:
        return self._rule(fineness=0)

    def posterior(self, log_density: Callable[[Array], Array]) -> Posterior:
        """For a few parameters."""
        factor, place = self.nodes.factor(), self.place
        cov = factor @ factor.T
        if not (finite := np.isfinite(self.outer.cov[0, 0])):
            cov[place] = cov[:, place] = np.nan
        cov[place, place] = self.outer.cov[0, 0]
        return Posterior(cov=cov, factor=factor if finite else None, **self._fields(log_density))

    def long_posterior(self, log_density: Callable[[Array], Array]) -> LongPosterior:
        """For any number: time and memory are in proportion to it."""
        variance = self.nodes.moments[1].copy()
        variance[self.place] = self.outer.cov[0, 0]

        def block(keep: Indices) -> Array:
            return np.where(keep == keep[:, None], variance[keep], self.nodes.cov(keep))

        fields = self._fields(log_density)
        return LongPosterior(variance=variance, block=block, quantiles=self._quantiles, **fields)

    def _fields(self, log_density: Callable[[Array], Array]) -> dict[str, Any]:
        mean = self.nodes.moments[0].copy()
        mean[self.place] = self.outer.value[0]
        return {
            "names": self.names,
            "value": mean,
            "marginal": self._marginal,
            "generate": self._generate,
            "log_density": log_density,
            "notes": self.outer.notes,
        }

    def _rule(self, fineness: float) -> Nodes:
        t, weights = self.outer.tables[0].rule(fineness)
        t, weights = t[weights > LEAST_WEIGHT], weights[weights > LEAST_WEIGHT]
        return Nodes(t, weights, self.given(t), self.place, len(self.names))

    @cached_property
    def narrowness(self) -> float:
        """How many times narrower the parts are than their sum, for the worst parameter."""
        nodes, inner = self.nodes, np.delete(np.arange(len(self.names)), self.place)
        sharpness = nodes.each(lambda part: nodes.weights @ part.variance**-0.5, inner)
        return float(np.max(sharpness * np.sqrt(nodes.moments[1, inner])))

    @cached_property
    def _fine(self) -> Nodes:
        """The narrower the parts are, the more of them make their sum smooth."""
        return self._rule(min(2 * self.narrowness, MOST_FINENESS))

    def _marginal(self, i: int) -> Marginal:
        if i == self.place:
            return self.outer.tables[0]
        part = self._fine.parts(np.array([i]))
        parts = Normal(part.mean[:, 0], np.sqrt(part.variance[:, 0]))
        return NormalMixture(self._fine.weights, parts)

    def _quantiles(self, keep: Indices, q: Array) -> Array:
        def of(part: Gaussians) -> Array:
            return mixture_quantiles(self._fine.weights, part.mean.T, np.sqrt(part.variance).T, q)

        found, inner = np.tile(self.outer.quantile(0, q), (len(keep), 1)), keep != self.place
        if inner.any():
            found[inner] = self._fine.each(of, keep[inner])
        return found

    def _generate(self, n: int, rng: np.random.Generator) -> Array:
        every = np.arange(len(self.names) - 1)

        def complete(t: Array) -> Array:
            return np.insert(self.given(t)[every].draw(rng), self.place, t, axis=1)

        return in_chunks(complete, self.outer.draw(n, rng)[:, 0], len(self.names))
