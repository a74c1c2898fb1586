"""A goodness of fit for sparse counts, where Pearson's sum does not follow the χ² distribution."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bothways.formula.curve import Curve
from bothways.formula.descent import decompose
from bothways.results import Array

# A row's term of Pearson's sum has the variance 2 + 1/mean, where χ² assumes 2.
MOST_EXCESS_VARIANCE = 0.5
EXPECTED_PER_GROUP = 5


@dataclass(frozen=True)
class Pooled:
    chi2: float
    dof: int
    groups: int
    pools: NDArray[np.intp]

    def __str__(self) -> str:
        if not self.dof:
            return "there are too few counts to test the fit with χ²"
        return (
            f"for χ², neighbouring rows are pooled into {self.groups:,} groups that each expect at "
            f"least {EXPECTED_PER_GROUP} counts"
        )


def pooled_chi2(curve: Curve, mean: Array, jacobian: Array) -> Pooled | None:
    """Pearson's χ² of pooled rows, or None if the rows expect enough counts as they are.

    The fit was made to the single rows, so the part of the pooled residuals that its parameters
    could still absorb is taken out (Dzhaparidze and Nikulin). What is left follows χ².
    """
    if mean.min() > 0 and np.mean(1 / mean) <= MOST_EXCESS_VARIANCE:
        return None
    order = np.lexsort([*curve.columns.values()][::-1]) if curve.columns else np.arange(len(mean))
    return pooled(curve.y, mean, jacobian, order)


def pooled(counts: Array, mean: Array, jacobian: Array, order: NDArray[np.intp]) -> Pooled:
    """The same for any counts, whose neighbours `order` gives."""
    firsts = _first_rows(mean[order])
    pools = np.searchsorted(firsts[1:], np.argsort(order), side="right")
    if len(firsts) <= jacobian.shape[1]:
        return Pooled(0.0, 0, len(firsts), pools)
    expected, counts, slopes = (
        np.add.reduceat(own[order], firsts) for own in (mean, counts, jacobian)
    )
    residual = (counts - expected) / np.sqrt(expected)
    absorbed = decompose(slopes / np.sqrt(expected)[:, None])[0]
    residual -= absorbed @ (absorbed.T @ residual)
    return Pooled(float(residual @ residual), len(firsts) - absorbed.shape[1], len(firsts), pools)


def _first_rows(mean: Array) -> list[int]:
    """Where each group begins. Rows that are left over join the last group."""
    firsts, first, expected = [], 0, 0.0
    for row, own in enumerate(mean.tolist()):
        expected += own
        if expected >= EXPECTED_PER_GROUP - 1e-6:  # a tie must not turn on the last digits of a fit
            firsts.append(first)
            first, expected = row + 1, 0.0
    return firsts
