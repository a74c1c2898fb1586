"""A posterior: an estimate that also has densities, quantiles and draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bothways.errors import InputError
from bothways.results.credible import (
    Empirical,
    Marginal,
    shortest,
    shortest_of_draws,
    shortest_of_steps,
)
from bothways.results.estimate import Estimate, Kind
from bothways.results.levels import DEFAULT_LEVEL, Array, checked_level
from bothways.results.names import shape_of, variable_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Distribution(Estimate):
    """A posterior, exact or sampled. `value` is the mean and `interval` the central credible one.

    `marginal` maps a parameter's index to its distribution, and `generate(n, rng)` makes draws of
    shape (n, k). The names in `discrete` have a cdf of steps, and a `pdf` that is a probability.
    """

    kind: Kind = "posterior"
    interval_kind: str = "credible"
    marginal: Callable[[int], Marginal] | None = None
    generate: Callable[[int, np.random.Generator], Array] | None = None
    discrete: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.marginal is not None and self.ends is None:
            object.__setattr__(self, "ends", self._central)

    @property
    def proper(self) -> bool:
        return self.marginal is not None

    @property
    def is_whole(self) -> NDArray[np.bool_]:
        """For each of `names`, whether it is `discrete`."""
        return np.isin(self.names, list(self.discrete))

    def rounded(self, points: Array) -> Array:
        """These points, with each discrete value moved to the nearest whole number."""
        return np.where(self.is_whole, np.rint(points), points)

    def pdf(self, name: str | int, x: ArrayLike) -> Array:
        return np.asarray(self._marginal(name).pdf(x), dtype=float)

    def cdf(self, name: str | int, x: ArrayLike) -> Array:
        return np.asarray(self._marginal(name).cdf(x), dtype=float)

    def quantile(self, name: str | int, probability: ArrayLike) -> Array:
        return np.asarray(self._marginal(name).ppf(probability), dtype=float)

    def shortest_interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """Rows of (low, high): the shortest single interval that holds `level` of each marginal."""
        return np.array([self.shortest_at(i, checked_level(level)) for i in range(len(self.names))])

    def upper_limit(self, level: float = DEFAULT_LEVEL) -> Array:
        """For each of `names`, the value with `level` of the posterior below it."""
        return np.array([self.quantile(i, checked_level(level)) for i in range(len(self.names))])

    def lower_limit(self, level: float = DEFAULT_LEVEL) -> Array:
        """For each of `names`, the value with `level` of the posterior above it."""
        return self.upper_limit(1 - checked_level(level))

    def shortest_at(self, row: int, level: float) -> Array:
        law = self._marginal(row)
        if isinstance(law, Empirical):
            return shortest_of_draws(law.draws, level)
        return (shortest_of_steps if self.names[row] in self.discrete else shortest)(law, level)

    def draw(self, n: int, seed: int | np.random.Generator | None = None) -> Array:
        """Draws of shape (n, k): new ones if this is exact, and otherwise picked from its own."""
        if self.generate is None:
            raise self._refusal()
        return self.generate(n, np.random.default_rng(seed))

    def chains(
        self, draws: int = 1000, chains: int = 4, seed: int | None = None
    ) -> dict[str, Array]:
        """Draws as `bw.check` takes them: each variable as (chain, draw, …)."""
        return by_variable(self.names, self.draw(chains * draws, seed).reshape(chains, draws, -1))

    def subset(self, names: Sequence[str]) -> "Distribution":
        """The same posterior, of `names` alone."""
        keep = [self.index(name) for name in names]
        return self._family()(
            **self._fields_at(keep),
            marginal=(lambda i: self._marginal(keep[i])) if self.proper else None,
            generate=(lambda n, rng: self.draw(n, rng)[:, keep]) if self.proper else None,
            discrete=self.discrete,
        )

    def _family(self) -> type["Distribution"]:
        return Distribution

    def _posterior(self) -> "Distribution":
        return self

    def _central(self, level: float) -> Array:
        tails = [(1 - level) / 2, (1 + level) / 2]
        return np.array([self.quantile(i, tails) for i in range(len(self.names))])

    def _marginal(self, name: str | int) -> Marginal:
        owner = self.owner_of(name)
        if owner is not self and isinstance(owner, Distribution):
            return owner._marginal(name)
        if self.marginal is None:
            raise self._refusal()
        return self.marginal(self.index(name))

    def _refusal(self) -> InputError:
        return InputError(" ".join(["there is no posterior distribution.", *self.remarks()]))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior(Distribution):
    """An exact posterior, whose draws are independent. Only this can be a sampler's reference.

    `log_density` maps points (m, k) to the log density up to a constant. `log_evidence` is ln of
    the integral of the density that its builder was given. An improper posterior is
    `Posterior.missing("posterior", names, "improper", why)`.
    """

    log_density: Callable[[Array], Array] | None = None
    log_evidence: float | None = None

    def __post_init__(self) -> None:
        if self.marginal is not None:
            object.__setattr__(self, "ends", self._central)

    def _family(self) -> type[Distribution]:
        return Posterior


def by_variable(names: Sequence[str], values: Array) -> dict[str, Array]:
    """Fold the last axis, which follows the flat `names`, back into whole variables."""
    columns: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        columns.setdefault(variable_of(name), []).append(column)
    return {
        variable: values[..., own].reshape(values.shape[:-1] + shape_of([names[i] for i in own]))
        for variable, own in columns.items()
    }
