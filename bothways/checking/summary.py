"""Draws as an Estimate."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bothways.diagnostics.chains import diagnose
from bothways.diagnostics.draws import read_draws
from bothways.results import Array, Estimate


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


def _central(points: Array, level: float) -> Array:
    return np.asarray(np.quantile(points, [(1 - level) / 2, (1 + level) / 2], axis=0).T)
