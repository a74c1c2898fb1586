"""Draws as an Estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bothways.checking.estimates import estimate_rows
from bothways.diagnostics.chains import diagnose
from bothways.diagnostics.draws import names_in, read_draws, variables_of
from bothways.results import DEFAULT_LEVEL, Array, Check, Estimate, Sampled
from bothways.results.failures import judged
from bothways.results.names import variable_of
from bothways.results.sampled import central, derived_from, without_jitter

# Beyond this a variance overflows.
LARGEST = 1e150


def summarise(
    draws: Any, names: Sequence[str] | None = None, *, derived: Sequence[str] | None = None
) -> Sampled:
    """The draws' mean, covariance and central intervals, with notes on how they mixed.

    `names` are whole variables or elements of them, and default to the free variables. The
    variables named in `derived`, by default all the others, are in the result's `derived`.

    Returns an Estimate.

    >>> print(bw.summarise(comparison.draws))
    """
    read = read_draws(draws, names)
    variables = variables_of(draws)
    summarised = {*read.names, *map(variable_of, read.names)}
    if derived is None:
        derived = [name for name in variables if name not in summarised]
    others = {name: variables[name] for name in derived if name in variables}
    finite = np.isfinite(read.points).all(axis=0)
    points = np.where(finite, read.points, 0)
    with np.errstate(all="ignore"):
        # Summing offsets from one draw keeps the digits of a large value with a small spread.
        offsets = points - points[0]
        mean = offsets.mean(axis=0)
        factor = np.linalg.qr(offsets - mean, mode="r").T / np.sqrt(read.count - 1)
        factor[~finite] = np.nan
        cov = factor @ factor.T
    diagnostics, points = diagnose(read), np.where(finite, points, np.nan)
    return Sampled(
        names=read.names,
        value=points[0] + mean,
        cov=cov,
        factor=factor,
        points=points,
        labels=_labels({name: own for name, own in variables.items() if name in summarised}),
        derive=partial(_derived, others, points) if others else None,
        problems=diagnostics.problems,
        notes=diagnostics.notes,
    )


def _derived(variables: Mapping[str, Any], parents: Array) -> Sampled:
    read = read_draws(variables)
    return derived_from(read.names, read.points, parents, labels=_labels(variables))


def _labels(variables: Mapping[str, Any]) -> dict[str, str]:
    return {name: label for name, label in names_in(variables).items() if label != name}


def check_summary(summary: Estimate, draws: Any, level: float = DEFAULT_LEVEL) -> Check:
    """Hold the numbers shown for some draws to NumPy's own moments of them."""
    points = read_draws(draws, summary.names).points
    if len(points) < 2 or not (np.abs(points) < LARGEST).all():
        return Check.skipped("summary of the draws", "they are too few, or too large to square")
    points = np.where(summary.sd == 0, without_jitter(points), points)
    offsets, shown = points - points[0], np.isfinite(summary.sd)
    direct = Estimate(
        kind=summary.kind,
        names=summary.names,
        interval_kind=summary.interval_kind,
        value=np.where(np.isnan(summary.value), np.nan, points[0] + offsets.mean(axis=0)),
        cov=np.where(np.outer(shown, shown), np.cov(offsets.T), np.nan),
        ends=partial(central, points),
    )
    rows = estimate_rows(summary, direct, 0.0, level)
    # These test arithmetic and not the sampler, so only a failure is worth a row.
    failed = [replace(row, statistic=f"sampled {row.statistic}") for row in rows if not row.passed]
    return judged(failed, ("the table", "a direct calculation"))
