"""A confidence interval for one quantity, and the belt that it was read from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bothways.results.display import Block, Result
from bothways.results.levels import Array
from bothways.results.rounding import percent, plain, span

METHODS = {
    "profile": "profile interval (large-sample)",
    "wald": "Wald interval (large-sample)",
    "neyman": "Neyman interval, with Feldman and Cousins's ordering",
    "bootstrap": "parametric bootstrap interval, from the likelihood ratio",
    "percentile": "parametric bootstrap interval, from the estimates' percentiles (large-sample)",
}


@dataclass(frozen=True, eq=False)
class Belt:
    """A row for each true value that was tested, in rising order.

    A value is in the interval if the observed `deviance` there is at most the `critical` one, so
    that its p-value is above 1 − level. `estimates` has the (low, high) of those that it accepts.
    """

    values: Array
    deviance: Array
    critical: Array
    p_values: Array
    p_errors: Array
    estimates: Array


class ConfidenceInterval(Result, tuple[float, float]):
    """The pair (low, high). `error` has the Monte Carlo errors of the two.

    `n` counts the data sets that were fitted for it, and `failed` those that gave no fit.
    """

    name: str
    estimate: float
    level: float
    method: str
    error: tuple[float, float] = (0.0, 0.0)
    n: int = 0
    failed: int = 0
    belt: Belt | None = None
    notes: tuple[str, ...] = ()

    def __new__(cls, ends: Iterable[float], **fields: Any) -> Self:
        low, high = map(float, ends)
        self = super().__new__(cls, (low, high))
        vars(self).update(fields)
        return self

    def __reduce__(self) -> Any:
        return type(self), (tuple(self),), vars(self)

    def blocks(self) -> list[Block]:
        lines = [f"{self.name} in {span(*self)}: {percent(self.level)} {METHODS[self.method]}."]
        if np.any(self.error):
            low, high = (plain(error, 2) for error in self.error)
            lines.append(f"The ends are good to ± {low} and ± {high}, from {self.n:,} data sets.")
        return [*lines, *self.notes]
