"""A column that is far from zero, as Unix time is, measured from its first value instead.

As written, the amplitude of exp(-t/tau) and the phase of a wave refer to t = 0. From far enough
away the data say nothing about those: the amplitude overflows, and a flat prior on it bends tau.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.descent import column_norms
from bothways.formula.numeric import linearise
from bothways.formula.parse import with_offset
from bothways.formula.roles import is_far
from bothways.formula.tree import Call, Tree, degree, names_in, walk
from bothways.results import Array, LeastSquares
from bothways.results.rounding import listed

# At zero, a phase with this error in radians says nothing.
VAGUE_PHASE = 1.0
# A flat prior on an amplitude with this relative error moves the rate by as many sd.
VAGUE_AMPLITUDE = 0.1
HUGE_EXPONENT = 100.0  # well before an amplitude's variance overflows
ROUNDING = 1e-7
RATES = "exp", "sin", "cos", "**"


@dataclass(frozen=True)
class Origin:
    """`formula` has `column - first` in place of the column."""

    column: str
    first: float
    formula: str


def far_origin(formula: str, curve: Curve) -> Origin | None:
    """The origin to try, if a far column enters a wave or an exponential with no offset."""
    for column, values in curve.columns.items():
        if is_far(values) and any(_rates(curve.tree, column)) and not _has_offset(curve, column):
            first = float(f"{values.min():.15g}")
            return Origin(column, first, with_offset(formula, column, first))
    return None


def why_moved(origin: Origin, moved: Curve, fit: LeastSquares) -> str | None:
    """A sentence, if the fit from `origin` is the same curve and should replace the written one."""
    if fit.factor is None or not np.isfinite(fit.value).all():
        return None
    values = moved.columns | dict(zip(fit.names, fit.value, strict=True))
    changed = _absorbing_a_shift(moved, values, origin.column)
    # A prior on an amplitude is a statement about its value at zero.
    stated = [n for n in changed if moved.priors[n].proper and degree(moved.tree, [n]) == 1]
    at_zero = values | {origin.column: np.zeros(1)}
    lost = (_is_lost(part, at_zero, fit, moved) for part in _rates(moved.tree, origin.column))
    if not changed or stated or not any(lost):
        return None
    return (
        f"{origin.column} is so far from zero that {listed(changed)} would mean little there. It "
        f"is measured from its first value instead, so the values and any priors of "
        f"{listed(changed)} refer to {origin.column} = {origin.first:.15g}."
    )


def _is_lost(part: Call, at_zero: dict[str, Array], fit: LeastSquares, curve: Curve) -> bool:
    """Whether a wave's phase, or an exponential's size, is out of the data's reach at zero."""
    is_wave = part.op in ("sin", "cos")
    inner = part.args[-1]
    if part.op == "**":
        inner = Call("*", (inner, Call("log", part.args[:1])))
    value, slopes = linearise(inner, at_zero, fit.names, curve.y.shape)
    error = np.linalg.norm(slopes @ np.nan_to_num(np.asarray(fit.factor)), axis=1).max()
    if is_wave:
        return bool(error > VAGUE_PHASE)
    return bool(error > VAGUE_AMPLITUDE or np.abs(value).max() > HUGE_EXPONENT)


def _rates(tree: Tree, column: str) -> Iterator[Call]:
    """The waves and exponentials whose argument changes in proportion to the column."""
    calls = (node for node in walk(tree) if isinstance(node, Call) and node.op in RATES)
    return (node for node in calls if degree(node.args[-1], [column]) == 1)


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
