"""A column that is far from zero, as Unix time is, measured from its first value instead.

As written, the amplitude of exp(-t/tau) and the phase of a wave refer to t = 0. From far enough
away the data say nothing about those: the amplitude overflows, and a flat prior on it bends tau.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bothways.formula.descent import column_norms
from bothways.formula.numeric import linearise
from bothways.formula.parse import with_offset
from bothways.formula.problem import Curve
from bothways.formula.tree import Call, Tree, degree, names_in, walk
from bothways.results import Array, LeastSquares
from bothways.results.rounding import listed

FAR = 10  # times the column's own range
# An error, in radians or in the logarithm of an amplitude, that leaves no digit known.
UNKNOWN = 1.0
ROUNDING = 1e-7


@dataclass(frozen=True)
class Origin:
    """`formula` has `column - first` in place of the column."""

    column: str
    first: float
    formula: str


def far_origin(formula: str, curve: Curve) -> Origin | None:
    """The origin to try, if a far column enters a wave or an exponential with no offset."""
    for column, values in curve.columns.items():
        far = np.abs(values).min() > FAR * np.ptp(values) > 0
        if far and any(_rates(curve.tree, column)) and not _has_offset(curve, column):
            first = float(f"{values.min():.15g}")
            return Origin(column, first, with_offset(formula, column, first))
    return None


def why_moved(origin: Origin, moved: Curve, fit: LeastSquares) -> str | None:
    """A sentence, if the fit from `origin` is the same curve and should replace the written one."""
    if fit.factor is None or not np.isfinite(fit.value).all():
        return None
    values = moved.columns | dict(zip(fit.names, fit.value, strict=True))
    errors_at_zero = (
        np.linalg.norm(
            linearise(part, values | {origin.column: np.zeros(1)}, fit.names, moved.y.shape)[1]
            @ np.nan_to_num(fit.factor),
            axis=1,
        ).max()
        for part in _rates(moved.tree, origin.column)
    )
    changed = _absorbing_a_shift(moved, values, origin.column)
    # A prior on an amplitude is a statement about its value at zero.
    stated = [n for n in changed if moved.priors[n].proper and degree(moved.tree, [n]) == 1]
    if not changed or stated or max(errors_at_zero) < UNKNOWN:
        return None
    return (
        f"{origin.column} is so far from zero that the data do not fix {listed(changed)} there. It "
        f"is measured from its first value instead, so the values and any priors of "
        f"{listed(changed)} refer to {origin.column} = {origin.first:.15g}."
    )


def _rates(tree: Tree, column: str) -> Iterator[Tree]:
    """The angles and exponents that change in proportion to the column."""
    for node in walk(tree):
        if isinstance(node, Call) and node.op in ("exp", "sin", "cos", "**"):
            part = node.args[-1]
            if degree(part, [column]) == 1:
                yield part


def _has_offset(curve: Curve, column: str) -> bool:
    sums = (node for node in walk(curve.tree) if isinstance(node, Call) and node.op in ("+", "-"))
    return any(
        own == column and not curve.columns.keys() & names_in(other)
        for node in sums
        for own, other in (node.args, node.args[::-1])
    )


def _absorbing_a_shift(curve: Curve, values: dict[str, Array], column: str) -> list[str]:
    """The parameters that make up for a shift of the column; none if they cannot."""
    slopes = linearise(curve.tree, values, [*curve.names, column], curve.y.shape)[1]
    slopes /= np.maximum(column_norms(slopes), np.finfo(float).tiny)
    shares = np.linalg.lstsq(slopes[:, :-1], slopes[:, -1])[0]
    if np.linalg.norm(slopes[:, :-1] @ shares - slopes[:, -1]) > ROUNDING:
        return []
    return [name for name, share in zip(curve.names, shares, strict=True) if abs(share) > ROUNDING]
