"""The measurement errors: each point's own, and those that all points share.

An error that is given for a column is carried through to an expression of it, to first order.
"""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bothways.datafiles import DataTable, read_covariance
from bothways.datafiles.wording import quoted
from bothways.errors import InputError
from bothways.fitting.columns import Columns, OwnError
from bothways.fitting.expressions import cells_of, columns_in, described, require
from bothways.fitting.options import CORRELATED, Options, flag
from bothways.formula.numeric import linearise, value_of
from bothways.formula.scatter import STUDENT_DOF
from bothways.formula.tree import HUNDRED_PERCENT
from bothways.results import Array
from bothways.results.rounding import percent, plain
from bothways.validate import arrays

# Correlated errors are an n × n matrix, which costs n³ to factorise.
MAX_CORRELATED_ROWS = 3000
NEWTON_STEPS = 12  # from a reading to the one that lies on the curve


@dataclass(frozen=True, eq=False, kw_only=True)
class Errors:
    """`x_sigma` goes by axis. `offset` is the sd of a shift of all readings, and `scale` that of a
    factor on them all. If `relative`, `sigma` follows the curve: see `around`."""

    sigma: Array | float | None
    x_sigma: dict[str, Array | float]
    cov: Array | None
    offset: float
    scale: float
    poisson: bool
    relative: bool
    description: str

    @property
    def known(self) -> bool:
        return self.sigma is not None or self.cov is not None or self.poisson

    def around(self, columns: Columns, fitted: Array) -> "Errors":
        """With percentages taken of this curve. Of the readings, they would pull the fit low."""
        sigma = y_error(columns, fitted)
        if not np.all(sigma > 0):
            row = columns.selection.rows[np.argmin(sigma > 0)]
            raise InputError(
                f"the curve is zero in row {row}, so a percentage of it is no error: add the least "
                'error that a reading has, as in --sigma "3%+0.01", or --exclude that row'
            )
        return replace(self, sigma=sigma)

    def total(self, columns: Columns, fitted: Array) -> Array:
        """The covariance with the shared errors.

        A scale error multiplies the curve `fitted` without it. Multiplying each reading instead
        would pull the fit low (Peelle's puzzle).
        """
        own = np.diag(np.square(self.bars(fitted))) if self.cov is None else self.cov
        reading, slope = _on_the_curve(columns, _source(columns), fitted)
        shifts = np.array([self.offset * slope, self.scale * slope * reading])
        return np.asarray(own + shifts.T @ shifts)

    def bars(self, fitted: Array) -> Array:
        """Each point's own error, when errors are `known`."""
        if self.poisson:
            return np.asarray(np.sqrt(np.maximum(fitted, 0)))
        return np.full(len(fitted), self.sigma) if self.cov is None else np.diag(self.cov) ** 0.5


def read_errors(options: Options, table: DataTable, columns: Columns) -> Errors:
    selection, choice = columns.selection, columns.choice
    words = [_in_words(columns, own) for own in choice.errors]
    on_y = [own for own in choice.errors if own.axis == choice.y]
    on_x = {own.axis: _carried(columns, own.axis) for own in choice.errors if own not in on_y}
    sigma = _carried(columns, choice.y) if on_y else None
    if relative := any(own.relative for own in on_y):  # until there is a curve
        sigma = np.where(sigma, sigma, np.min(sigma, where=np.not_equal(sigma, 0), initial=1))  # type: ignore[arg-type]
    if sigma is not None:
        some = np.logical_or.reduce(
            [np.full(selection.n, own) > 0 for own in (sigma, *on_x.values())]
        )
        if isinstance(sigma, float) and not on_x:
            arrays.positive("--sigma", sigma)
        blamed = on_y[0].tree if on_y[0].of == choice.y else choice.axes[choice.y]
        require(selection, blamed, some, "sigma must be positive")
    correlated = [name for name in CORRELATED if getattr(options, name) is not None]
    if correlated and selection.n > MAX_CORRELATED_ROWS:
        raise InputError(
            f"{flag(correlated[0])} takes at most {MAX_CORRELATED_ROWS:,} rows, "
            f"but there are {selection.n:,}"
        )
    cov, offset, scale = None, 0.0, 0.0
    if options.cov is not None:
        cov, matched = _covariance(options.cov, table, selection.kept)
        slope = _on_the_curve(columns, _source(columns), columns.y)[1]
        cov = cov * np.outer(slope, slope)
        named = isinstance(options.cov, str | os.PathLike)
        origin = f" from {os.fsdecode(options.cov)}" if named else ""
        words.append(f"a covariance matrix{origin}{matched}")
    if options.offset_error is not None:
        offset = _positive("offset_error", options.offset_error)
        words.append(f"a common offset error of {plain(offset)}")
    if options.scale_error is not None:
        scale = _fraction(options.scale_error)
        words.append(f"a common scale error of {percent(scale)} of the curve fitted without it")
    description = f"{'; '.join(words)}, taken as absolute and not rescaled by χ²"
    if not words:
        description = "Poisson" if options.poisson else "unknown, equal, and estimated from the fit"
    if options.robust:
        description += (
            f"; Student's t with {STUDENT_DOF} degrees of freedom, so outliers count for less"
        )
    return Errors(
        sigma=sigma,
        x_sigma=on_x,
        cov=cov,
        offset=offset,
        scale=scale,
        poisson=options.poisson,
        relative=relative,
        description=description,
    )


def y_error(columns: Columns, heights: Array) -> Array:
    """The error that each row's y would have, if it were at that height."""
    return np.full(len(heights), _carried(columns, columns.choice.y, heights))


def _carried(columns: Columns, axis: str, heights: Array | None = None) -> Array | float:
    """An axis's whole error. Percentages are of the readings, or of those that give `heights`."""
    selection, parts = columns.selection, []
    for own in (own for own in columns.choice.errors if own.axis == axis):
        if any(name in selection.origins for name in columns_in(own.tree)):
            raise InputError(f"an error must be a number, but {quoted(own.text)} holds dates")
        on_curve = heights is not None and own.relative
        reading, slope = _on_the_curve(columns, own.of, heights if on_curve else None, axis)
        error = value_of(own.tree, cells_of(selection) | {HUNDRED_PERCENT: np.abs(reading)})
        option = "sigma" if axis == columns.choice.y else "x_sigma"
        if isinstance(own.tree, float) and own.tree < 0:
            arrays.positive(flag(option), own.tree)
        require(
            selection, own.tree, np.isfinite(error) & (error >= 0), f"{option} must be positive"
        )
        parts.append(error if own.of == axis else np.where(error, np.abs(slope) * error, 0))
        finite = np.isfinite(parts[-1])
        require(selection, own.of, finite, f"the error carried through {axis} must be finite")
    total = parts[0] if len(parts) == 1 else np.hypot.reduce(np.broadcast_arrays(*parts))
    return total if total.ndim else float(total)


def _source(columns: Columns) -> str:
    """What the errors that have no column named are of: y's one column, or else y itself."""
    used = columns_in(columns.choice.axes[columns.choice.y])
    return used[0] if len(used) == 1 else columns.choice.y


def _on_the_curve(
    columns: Columns, column: str, heights: Array | None, axis: str | None = None
) -> tuple[Array, Array]:
    """The column's values at which the axis has these heights, and the axis's slope in it there."""
    axis, values = axis or columns.choice.y, columns.selection.values
    if column == axis:
        return values[axis] if heights is None else heights, np.ones(columns.selection.n)
    tree, cells = columns.choice.axes[axis], cells_of(columns.selection)

    def at(reading: Array) -> tuple[Array, Array]:
        height, slope = linearise(tree, cells | {column: reading}, [column], reading.shape)
        return height, slope[:, 0]

    reading = values[column]
    if heights is None:
        return reading, at(reading)[1]
    for _ in range(NEWTON_STEPS):
        height, slope = at(reading)
        with np.errstate(divide="ignore", invalid="ignore"):  # at a turning point
            trial = reading + (heights - height) / slope
        nearer = np.abs(at(trial)[0] - heights) < np.abs(height - heights)
        reading = np.where(nearer, trial, reading)
    return reading, at(reading)[1]


def _in_words(columns: Columns, own: OwnError) -> str:
    choice, labels = columns.choice, columns.selection.labels
    part = "y" if own.axis == choice.y else "x" if own.axis == choice.x else labels[own.axis]
    of = part if own.of == own.axis else labels[own.of]
    said = f"on {of} from {described(columns.selection, own.tree, own.text)}"
    if not columns_in(own.tree):
        said = f"{own.text.strip()} on each {of}"
    if own.relative and own.axis == choice.y:
        said += " (the percentage is of the fitted curve)"
    return said + f", carried through to {labels[own.axis]}" * (own.of != own.axis)


def _positive(name: str, given: Any) -> float:
    return arrays.positive(flag(name), given.replace("−", "-") if isinstance(given, str) else given)


def _fraction(given: str | float) -> float:
    if isinstance(given, str) and given.strip().endswith("%"):
        return _positive("scale_error", given.strip()[:-1]) / 100
    if (fraction := _positive("scale_error", given)) >= 1:
        raise InputError(
            f"--scale-error is a fraction, so {given} would be {percent(fraction)}; "
            f"write {plain(fraction)}% if that is meant"
        )
    return fraction


def _covariance(source: Any, table: DataTable, kept: Any) -> tuple[Array, str]:
    matrix, matched = read_covariance(source, table, kept)
    if matrix.ndim == 2 and len(matrix) != kept.sum():
        raise InputError(f"--cov has {len(matrix):,} rows, but the fit uses {kept.sum():,} points")
    return arrays.covariance("--cov", matrix, int(kept.sum())), matched
