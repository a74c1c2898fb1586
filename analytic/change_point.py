"""The time at which a rate of counts changed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bothways.results import (
    Array,
    Block,
    Heading,
    Kind,
    PointEstimate,
    Solution,
    Table,
)
from bothways.results.discrete import TIED
from bothways.solvers.discrete import discrete_optimum
from bothways.solvers.families import Gamma, count_deviance, log_poisson, means_within
from bothways.solvers.laws import Gammas
from bothways.solvers.mixture import solve
from bothways.solvers.scalar import in_chunks
from bothways.validate.arrays import EPSILON
from bothways.validate.irregular import change_point_input

NAMES = ["change", "early", "late"]
LIKELIEST_SHOWN = 5
NO_MODE = (
    "With no counts on one side, a prior of shape below 1 grows without limit at a rate of zero."
)


def change_point(counts: ArrayLike, prior: ArrayLike = (1, 1)) -> "ChangePoint":
    """The first `change` counts are Poisson(early), and the rest Poisson(late).

    Each change from 1 to n − 1 is equally likely, and each rate has a Gamma(shape a, rate b) prior.
    Given the change, a side with S counts in T steps has the MLE S/T and the posterior
    Gamma(S + a, T + b).

    Returns a Solution for the whole number `change`, and for `early` and `late`.
    `mle.likelihood_set("change")` lists the changes that fit nearly as well as the best.

    >>> print(bw.analytic.change_point([4, 5, 3, 6, 1, 0, 2, 1]).posterior.pdf("change", 4))
    """
    counts, (a, b) = change_point_input(counts, prior)
    n, before = len(counts), np.cumsum(counts)[:-1]
    changes = np.arange(1.0, n)
    sums = np.column_stack([before, counts.sum() - before])
    steps = np.column_stack([changes, n - changes])
    # Heights are counted from the fit with no change, which keeps their digits at large counts.
    pooled = counts.mean()
    unchanged, gains = log_poisson(counts, pooled).sum(), count_deviance(sums, steps * pooled)

    def log_likelihood(points: Array) -> Array:
        change, rates = np.clip(np.rint(points[:, 0]), 1, n - 1), np.maximum(points[:, 1:], 0)
        row, inside = (
            change.astype(int) - 1,
            (np.column_stack([change, rates]) == points).all(axis=1),
        )
        heights = (gains[row] - count_deviance(sums[row], steps[row] * rates)).sum(axis=1) / 2
        return np.where(inside, unchanged + heights, -np.inf)

    def log_density(points: Array) -> Array:
        priors = Gamma(a, b).log_pdf(np.abs(points[:, 1:])).sum(axis=1) - math.log(n - 1)
        return np.asarray(log_likelihood(points) + priors)

    def given(points: Array) -> list[Gammas]:
        row = points[:, 0].astype(int) - 1
        return [Gammas(sums[row] + a, steps[row] + b)]

    def log_weight(points: Array) -> Array:
        """Prior × likelihood over the rates' posterior, at any rates: here their means."""
        (rates,) = given(points)
        peak = np.log(rates.rate) + log_poisson(rates.shape - 1, rates.shape)
        return np.asarray(log_density(np.hstack([points, rates.moments()[0]])) - peak.sum(axis=1))

    posterior = solve(
        log_weight, given, outer=NAMES[:1], values=changes, inner=NAMES[1:], log_density=log_density
    )
    return ChangePoint(
        mle=_optimum("mle", sums, steps, log_likelihood),
        map=_optimum("map", sums + (a - 1), steps + b, log_density),
        posterior=posterior,
        method="closed form, summed over the change",
        log_likelihood=log_likelihood,
        log_evidence=posterior.log_evidence,
        support={"change": (1, n - 1), "early": (0, math.inf), "late": (0, math.inf)},
        prior=f"uniform on the change, and Gamma(shape {a:g}, rate {b:g}) on each rate",
        n=n,
        counts=counts,
    )


def _optimum(kind: Kind, sums: Array, steps: Array, log_density: Any) -> PointEstimate:
    """At each change, `log_density` is that of two Poisson counts `sums` in these `steps`."""
    if (sums < 0).any():
        return PointEstimate.missing(kind, NAMES, "not_converged", NO_MODE)
    changes = range(1, len(sums) + 1)
    peaks = np.column_stack([changes, sums / steps])
    heights = log_density(peaks)
    rises = 2 * (heights.max() - heights)
    rises[rises <= 2 * TIED + 8 * EPSILON * abs(heights.max())] = 0
    best = rises.argmin()

    def deviance(element: int, values: Array) -> Array:
        if not element:
            return np.asarray(rises[values.astype(int) - 1])

        def least(rates: Array) -> Array:
            own = count_deviance(sums[:, element - 1], np.outer(rates, steps[:, element - 1]))
            return np.asarray((rises + own).min(axis=1))

        return np.where(values < 0, np.inf, in_chunks(least, np.abs(values), len(rises)))

    def ends(rise: float) -> Array:
        """At each change that is within the rise, a rate may use up what is left of it."""
        (rows,) = np.nonzero(rises <= rise)
        low, high = means_within(sums[rows], rise - rises[rows, None]) / steps[rows]
        return np.vstack([rows[[0, -1]] + 1, np.column_stack([low.min(axis=0), high.max(axis=0)])])

    return discrete_optimum(
        kind,
        NAMES,
        peaks[rises == 0],
        heights[best],
        allowed=changes,
        possible=changes,
        deviance=deviance,
        ends=ends,
        errors=np.where(sums[best], np.sqrt(sums[best]) / steps[best], np.nan),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChangePoint(Solution):
    counts: Array

    def extras(self) -> list[Block]:
        changes = np.arange(1, self.n)
        chances = self.posterior.pdf("change", changes)
        likeliest = np.argsort(-chances, kind="stable")[:LIKELIEST_SHOWN]
        rows = [(str(changes[i]), f"{chances[i]:.6f}") for i in likeliest]
        return [Heading("The likeliest changes"), Table(("early counts", "probability"), rows)]
