"""Draws as an Estimate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bothways.checking.estimates import estimate_rows
from bothways.diagnostics.chains import diagnose
from bothways.diagnostics.draws import read_draws
from bothways.results import DEFAULT_LEVEL, Array, Check, Estimate
from bothways.results.failures import judged

# Beyond this a variance overflows.
LARGEST = 1e150


def summarise(draws: Any, names: Sequence[str] | None = None) -> Estimate:
    """The draws' mean, covariance and central intervals, with notes on how they mixed.

    `names` are whole variables or elements of them, and default to the free variables.
    """
    read = read_draws(draws, names)
    finite = np.isfinite(read.points).all(axis=0)
    points = np.where(finite, read.points, 0)
    with np.errstate(all="ignore"):
        # Summing offsets from one draw keeps the digits of a large value with a small spread.
        offsets = points - points[0]
        mean = offsets.mean(axis=0)
        factor = np.linalg.qr(offsets - mean, mode="r").T / np.sqrt(read.count - 1)
        factor[~finite] = np.nan
        cov = factor @ factor.T
    return Estimate(
        kind="posterior",
        names=read.names,
        value=np.where(finite, points[0] + mean, np.nan),
        cov=cov,
        factor=factor,
        ends=partial(_central, np.where(finite, points, np.nan)),
        interval_kind="credible",
        notes=diagnose(read).notes,
    )


def check_summary(summary: Estimate, draws: Any, level: float = DEFAULT_LEVEL) -> Check:
    """Hold the numbers shown for some draws to NumPy's own moments of them."""
    points = read_draws(draws, summary.names).points
    if len(points) < 2 or not (np.abs(points) < LARGEST).all():
        return Check.skipped("summary of the draws", "they are too few, or too large to square")
    offsets, shown = points - points[0], np.isfinite(summary.sd)
    direct = replace(
        summary,
        value=np.where(np.isnan(summary.value), np.nan, points[0] + offsets.mean(axis=0)),
        cov=np.where(np.outer(shown, shown), np.cov(offsets.T), np.nan),
        ends=partial(_central, points),
    )
    rows = estimate_rows(summary, direct, 0.0, level)
    # These test arithmetic and not the sampler, so only a failure is worth a row.
    failed = [replace(row, statistic=f"sampled {row.statistic}") for row in rows if not row.passed]
    return judged(failed, ("the table", "a direct calculation"))


def _central(points: Array, level: float) -> Array:
    return np.asarray(np.quantile(points, [(1 - level) / 2, (1 + level) / 2], axis=0).T)
