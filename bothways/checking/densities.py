"""Two log densities of one problem should differ by one constant, wherever they are evaluated."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bothways.checking.estimates import DENSITY_TOLERANCE, ROUNDINGS
from bothways.errors import InputError
from bothways.results import Array, Check, Row
from bothways.results.verdict import combine
from bothways.validate.arrays import EPSILON

type LogDensity = Callable[[Array], Array]

IDENTITY = "density identity"
MISMATCHES = {
    IDENTITY: "the two sides do not state the same likelihood and prior",
    "likelihood identity": "the two sides do not state the same likelihood",
    "reference identity": "the reference is not the posterior of the model as PyMC evaluates it",
}
# Shares of the way to the highest point. Over so short a way a true difference between two
# densities hardly changes, and rounding changes completely. Uneven, so as to miss any period.
NUDGES = np.array([0, 0.0013, 0.0029, 0.0047, 0.0071, 0.01])
SMALLEST_NUDGE = 1e-300
# In ln p: rounding that is larger than this would hide a fault that matters.
MOST_ROUNDING = 0.5


def compare_densities(
    found: LogDensity,
    expected: LogDensity,
    points: Array,
    resolution: float = 0.0,
    statistic: str = IDENTITY,
) -> tuple[Check, float]:
    """`check_density` at `points`, and the typical rounding in ln p, which it measures.

    A sum of large terms that cancel, or a parameter taken through a logarithm and back, has far
    more rounding than its size suggests. A point within rounding of an edge says nothing.
    """
    step = np.maximum(ROUNDINGS * np.spacing(np.abs(points)), SMALLEST_NUDGE)
    with np.errstate(all="ignore"):
        exact = expected(np.vstack([points, points - step, points + step])).reshape(3, -1)
        exact = np.where(np.isnan(exact), -np.inf, exact)
        usable = np.isfinite(exact).all(axis=0) | np.isneginf(exact).all(axis=0)
        points, exact = points[usable], exact[:, usable]
        if np.isfinite(exact[0]).sum() < 2:
            return Check.skipped(statistic, "too few points had a density that is not zero"), 0.0
        near = points + NUDGES[:, None, None] * (points[np.argmax(exact[0])] - points)
        ours, theirs = (f(np.vstack(near)).reshape(len(NUDGES), -1) for f in (found, expected))
        jitter, wobble = np.ptp(ours - theirs, axis=0), np.ptp(exact, axis=0)
    measured = np.isfinite(jitter)
    typical = ROUNDINGS * float(np.median(jitter[measured])) if measured.any() else 0.0
    rounding = typical + ROUNDINGS * np.where(measured, jitter, 0) + np.nan_to_num(wobble)
    check = check_density(ours[0], exact[0], resolution, rounding, statistic)
    if check.verdict == "disagree":
        return check, 0.0
    if typical > MOST_ROUNDING:
        reason = (
            f"Rounding changes the log density by about {typical / ROUNDINGS:.1g}, which is too "
            "much to compare the two sides. Rescale the data, or narrow the parameters' ranges."
        )
        check = combine([check, Check.doubtful(reason)])
    return check, typical


def check_density(
    found: ArrayLike,
    expected: ArrayLike,
    resolution: float = 0.0,
    rounding: ArrayLike = 0.0,
    statistic: str = IDENTITY,
) -> Check:
    """Two log densities at the same points should differ by one constant.

    `resolution` is the `rounding_allowance` of an estimate near the points, and `rounding` any
    more that was measured at each, in ln p.
    """
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    if found.shape != expected.shape or found.ndim != 1:
        raise InputError(
            "found and expected must be vectors of log densities at the same points, but they "
            f"have shapes {found.shape} and {expected.shape}"
        )
    finite = np.isfinite(found) & np.isfinite(expected)
    if lopsided := np.count_nonzero(~finite & (found != expected)):
        reason = (
            f"At {lopsided} of {len(found)} points the density is undefined, or zero on one side "
            f"only: {MISMATCHES[statistic]}."
        )
        return Check.mismatch(statistic, "the support", reason)
    if finite.sum() < 2:
        return Check.doubtful(f"The {statistic} needs two points at which the density is not zero.")

    found, expected = found[finite], expected[finite]
    rounding = np.broadcast_to(np.asarray(rounding, dtype=float), finite.shape)[finite]
    # Heights are measured from a high point, but not from one whose own is unsure.
    peak = np.argmax(np.where(rounding <= np.median(rounding), expected, -np.inf))
    drop, exact_drop = found - found[peak], expected - expected[peak]
    size = np.abs(found) + np.abs(expected) + abs(found[peak]) + abs(expected[peak])
    depth = np.abs(exact_drop)
    # A log density falls as z²/2, so a rounding of r sd in a residual z changes it by r·z.
    limit = DENSITY_TOLERANCE * (1 + depth) + 100 * EPSILON * size + rounding + rounding[peak]
    limit += resolution * (2 + np.sqrt(size + depth))
    worst = np.argmax(np.abs(drop - exact_drop) / limit)
    row = Row(
        statistic=statistic,
        parameter=f"{len(found)} points",
        found=float(drop[worst]),
        expected=float(exact_drop[worst]),
        distance=float(drop[worst] - exact_drop[worst]),
        limit=float(limit[worst]),
        unit="in ln p",
    )
    if row.passed:
        return Check(verdict="agree", rows=(row,))
    reason = (
        f"The two log densities should differ by a constant, but their difference changes by "
        f"{abs(row.distance):.2g} from one point to another: {MISMATCHES[statistic]}."
    )
    return Check(verdict="disagree", rows=(row,), reasons=(reason,))


def spread_out(points: Array) -> Array:
    """Every other point pushed outwards, to try the tails and the edges of the support."""
    pushed = points.copy()
    pushed[::2] += 2 * (points[::2] - points[1::2])
    return pushed
