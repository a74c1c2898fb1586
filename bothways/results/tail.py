"""A p-value from simulated statistics, with its Monte Carlo error."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bothways.results.rounding import counted, plain, with_error

# Two fits of equivalent data, such as the same counts in another order, give values of −2 ln L
# that differ by their convergence alone. Closer than this, they tie.
TIE = 1e-5


@dataclass(frozen=True)
class Tail:
    """Of `n` simulated statistics, `extreme` reach the observed one and `failed` are unknown."""

    n: int
    extreme: int
    failed: int = 0

    @classmethod
    def of(cls, simulated: ArrayLike, observed: ArrayLike, tie: ArrayLike = TIE) -> "Tail":
        """`observed` is one number, or one for each of `simulated`. NaN marks a failure."""
        failed = np.isnan(simulated) | np.isnan(observed)
        extreme = reaches(simulated, observed, tie) & ~failed
        return cls(failed.size, int(extreme.sum()), int(failed.sum()))

    @property
    def p_value(self) -> float:
        """Ties, failures and the observed data themselves all count as extreme.

        So under the null, the chance that this is at most α never exceeds α, for any `n`.
        """
        return (self.extreme + self.failed + 1) / (self.n + 1)

    @property
    def error(self) -> float:
        # Pulled towards one half, so that a p-value of 1 does not claim certainty.
        rate = (self.extreme + self.failed + 1) / (self.n + 2)
        return math.sqrt(rate * (1 - rate) / self.n)

    def __str__(self) -> str:
        if self.extreme + self.failed == 0:
            return f"at most {plain(self.p_value, 2)}"
        return with_error(self.p_value, self.error, digits=2)

    def remarks(self) -> list[str]:
        if not self.failed:
            return []
        least = plain((self.extreme + 1) / (self.n + 1), 2)
        return [
            f"Of {counted(self.n, 'simulated data set')}, {self.failed:,} gave no statistic. They "
            f"count as extreme; if none of them is, the p-value is {least}."
        ]


def reaches(simulated: ArrayLike, observed: ArrayLike, tie: ArrayLike = TIE) -> NDArray[np.bool_]:
    """Which of `simulated` are at least `observed`, or tie with it, or are unknown."""
    return np.asarray(~(np.asarray(simulated) < np.subtract(observed, tie)))
