"""One quantity of an estimate, as `estimate["slope"]` gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results.display import Block, Result
from bothways.results.levels import DEFAULT_LEVEL, Array
from bothways.results.rounding import with_error


@dataclass(frozen=True, eq=False, repr=False)
class Quantity(Result):
    """`value` and `sd` are numbers, or arrays in the shape of a whole variable."""

    name: str
    value: Any
    sd: Any
    ends: Callable[[float], Array]
    cdfs: Callable[[Array], Array] | None = None

    def interval(self, level: float = DEFAULT_LEVEL) -> Array:
        """(low, high), after the axes of a whole variable."""
        return self.ends(level).reshape(*np.shape(self.value), 2)

    def cdf(self, x: ArrayLike) -> Any:
        """The posterior probability of a value up to `x`, after the axes of a whole variable."""
        if self.cdfs is None:
            raise InputError(f"only a posterior gives {self.name} a cdf; this is a point estimate")
        points = np.asarray(x, dtype=float)
        return self.cdfs(points).reshape(np.shape(self.value) + points.shape)[()]

    def blocks(self) -> list[Block]:
        numbers = map(with_error, np.ravel(self.value), np.ravel(self.sd))
        return [f"{self.name} = {', '.join(numbers)}"]
