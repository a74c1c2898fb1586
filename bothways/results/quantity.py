"""One quantity of an estimate, as `estimate["slope"]` gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results.display import Block, Result
from bothways.results.levels import DEFAULT_LEVEL, Array, checked_level
from bothways.results.rounding import with_error


class Marginals(Protocol):
    """What a posterior knows of the quantity in each of its rows."""

    def cdf(self, name: int, x: ArrayLike) -> Array: ...
    def quantile(self, name: int, probability: ArrayLike) -> Array: ...
    def shortest_at(self, row: int, level: float) -> Array: ...


@dataclass(frozen=True, eq=False, repr=False)
class Quantity(Result):
    """`value` and `sd` are numbers, or arrays in the shape of a whole variable."""

    name: str
    value: Any
    sd: Any
    ends: Callable[[float], Array]
    rows: list[int]
    posterior: Marginals | None = None

    def interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high), after the axes of a whole variable."""
        return self.ends(level).reshape(*np.shape(self.value), 2)

    def cdf(self, x: ArrayLike) -> Any:
        """The posterior probability of a value up to `x`, after the axes of a whole variable."""
        return self._each("a cdf", lambda posterior, row: posterior.cdf(row, x))

    def shortest_interval(self, level: float = DEFAULT_LEVEL) -> Any:
        """(low, high): the shortest single interval that holds `level` of the posterior."""
        level = checked_level(level)
        return self._each("a shortest interval", lambda own, row: own.shortest_at(row, level))

    def upper_limit(self, level: float = DEFAULT_LEVEL) -> Any:
        """The value with `level` of the posterior below it."""
        level = checked_level(level)
        return self._each("a credible limit", lambda own, row: own.quantile(row, level))

    def lower_limit(self, level: float = DEFAULT_LEVEL) -> Any:
        """The value with `level` of the posterior above it."""
        return self.upper_limit(1 - checked_level(level))

    def _each(self, what: str, find: Callable[[Marginals, int], Array]) -> Any:
        if self.posterior is None:
            raise InputError(f"only a posterior gives {self.name} {what}; this is a point estimate")
        found = np.array([find(self.posterior, row) for row in self.rows])
        return found.reshape(np.shape(self.value) + found.shape[1:])[()]

    def blocks(self) -> list[Block]:
        numbers = map(with_error, np.ravel(self.value), np.ravel(self.sd))
        return [f"{self.name} = {', '.join(numbers)}"]
