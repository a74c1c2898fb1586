"""The measurement errors: each point's own, and those that all points share."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.datafiles import DataTable, read_covariance
from bothways.datafiles.wording import quoted
from bothways.errors import InputError
from bothways.fitting.columns import Columns
from bothways.fitting.options import Options, flag
from bothways.results import Array
from bothways.results.rounding import percent, plain
from bothways.validate import arrays

# Correlated errors are an n × n matrix, which costs n³ to factorise.
MAX_CORRELATED_ROWS = 3000


@dataclass(frozen=True, eq=False, kw_only=True)
class Errors:
    """`offset` is the sd of a shift of all points, and `scale` that of a factor on them all."""

    sigma: Array | float | None
    x_sigma: Array | float | None
    cov: Array | None
    offset: float
    scale: float
    poisson: bool
    description: str

    @property
    def known(self) -> bool:
        return self.sigma is not None or self.cov is not None or self.poisson

    def own(self) -> dict[str, Any]:
        """Keywords for either side, without the shared errors."""
        given = {"sigma": self.sigma, "noise_cov": self.cov, "x_sigma": self.x_sigma}
        return {name: value for name, value in given.items() if value is not None}

    def total(self, fitted: Array) -> Array:
        """The covariance with the shared errors.

        A scale error multiplies the curve `fitted` without it. Multiplying each reading instead
        would pull the fit low (Peelle's puzzle).
        """
        own = np.diag(np.square(self.bars(fitted))) if self.cov is None else self.cov
        return np.asarray(own + self.offset**2 + self.scale**2 * np.outer(fitted, fitted))

    def bars(self, fitted: Array) -> Array:
        """Each point's own error, when errors are `known`."""
        if self.poisson:
            return np.asarray(np.sqrt(np.maximum(fitted, 0)))
        return np.full(len(fitted), self.sigma) if self.cov is None else np.diag(self.cov) ** 0.5


def read_errors(options: Options, table: DataTable, columns: Columns) -> Errors:
    selection, words = columns.selection, []

    def own(name: str, axis: str) -> Array | float | None:
        if name in columns.errors:
            words.append(f"on {axis} from column {quoted(selection.labels[columns.errors[name]])}")
            return selection.values[columns.errors[name]]
        if getattr(options, name) is None:
            return None
        value = _positive(name, getattr(options, name))
        words.append(f"{plain(value)} on each {axis}")
        return value

    sigma, x_sigma = own("sigma", "y"), own("x_sigma", "x")
    correlated = [
        name for name in ("cov", "offset_error", "scale_error") if name in options.given()
    ]
    if correlated and selection.n > MAX_CORRELATED_ROWS:
        raise InputError(
            f"{flag(correlated[0])} takes at most {MAX_CORRELATED_ROWS:,} rows, "
            f"but there are {selection.n:,}"
        )
    cov, offset, scale = None, 0.0, 0.0
    if options.cov is not None:
        cov, matched = _covariance(options.cov, table, selection.kept)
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
    return Errors(
        sigma=sigma,
        x_sigma=x_sigma,
        cov=cov,
        offset=offset,
        scale=scale,
        poisson=options.poisson,
        description=description,
    )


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
