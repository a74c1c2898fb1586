"""An exact posterior, held to the log density as PyMC itself evaluates it, uncompiled."""

import math

import numpy as np

from bothways.checking import check_density, compare_densities, rounding_allowance
from bothways.checking.densities import spread_out
from bothways.discovery.density import ModelDensity
from bothways.errors import InputError
from bothways.inference import OUT_OF_REACH
from bothways.results import Array, Check, Posterior

IDENTITY = "reference identity"
# PyMC's own density is interpreted a point at a time, so it gets few of them.
POINTS = 8
# Some draws are tried this many times as far from another, where a hidden mode or wall would be.
FAR = np.array([5.0, -5.0, 30.0, -30.0])
# The rounding of a long posterior is judged from so many parameters, as it takes an SVD.
MOST_DECOMPOSED = 100


def check_identity(posterior: Posterior, density: ModelDensity, rng: np.random.Generator) -> Check:
    """At its own draws, round them and far out. It must have the model's `names`, in order."""
    draws = posterior.draw(POINTS, rng)
    points = np.vstack([spread_out(draws), draws[0] + np.outer(FAR, draws[1] - draws[0])])
    return _identity(posterior, density, points)


def require_identity(posterior: Posterior, density: ModelDensity, draws: Array) -> None:
    """The least that audits a compiled density: a draw, and a point beyond another."""
    check = _identity(posterior, density, spread_out(draws[:2]))
    if check.verdict != "agree":
        check = check_identity(posterior, density, np.random.default_rng(0))
    if check.verdict != "agree":
        raise InputError(" ".join(["no exact answer can be vouched for.", *check.reasons]))


def _identity(posterior: Posterior, density: ModelDensity, points: Array) -> Check:
    stated = posterior.log_density
    assert stated is not None

    def ours(points: Array) -> Array:
        return stated(density.rounded(points))

    def theirs(points: Array) -> Array:
        return np.asarray(np.fmax(density.uncompiled(density.rounded(points)), -np.inf))

    found, expected, resolution = ours(points), theirs(points), _resolution(posterior)
    # Where neither has any mass to speak of, one may overflow or be cut off before the other.
    level = OUT_OF_REACH / 2
    weighty = (found > found.max() - level) | (expected > expected.max() - level)
    keep = weighty | (np.isfinite(found) & np.isfinite(expected))
    check = check_density(found[keep], expected[keep], resolution, statistic=IDENTITY)
    if check.verdict == "agree":
        return check
    # Measuring the rounding takes nine times as many points, so it waits for a reason.
    return compare_densities(ours, theirs, points[keep], resolution, IDENTITY)[0]


def _resolution(posterior: Posterior) -> float:
    if (stride := math.ceil(len(posterior.names) / MOST_DECOMPOSED)) == 1:
        return rounding_allowance(posterior)
    return stride * rounding_allowance(posterior.subset(posterior.names[::stride]))
