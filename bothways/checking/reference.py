"""Exact draws, for expectations that have no formula, and the coordinates to compare them in."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from bothways.results import Array, Posterior

SEED = 0xB07B_3A75
PER_DRAW = 4
FEWEST = 4000
MOST_VALUES = 4_000_000
PILOT = 2000
TIED_SHARE = 1e-3
POINTS_PER_CALL = 1000
# Scores stop at the outer knots, so that no product of them has heavy tails.
KNOTS = np.linspace(-2.75, 2.75, 23)


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Near-normal scores of each parameter, and of its residual given the earlier ones."""

    origin: Array
    triangle: Array
    knots: Array
    residual_knots: Array

    def scores(self, points: Array) -> tuple[Array, Array]:
        residuals = _whiten(points - self.origin, self.triangle)
        return to_scores(points.T, self.knots), to_scores(residuals, self.residual_knots)


@dataclass(frozen=True, eq=False)
class Reference:
    """`steps` and `residual_steps` are the gaps between floats, in sd along each coordinate."""

    points: Array
    coordinates: Coordinates
    scores: Array
    residual_scores: Array
    steps: Array
    residual_steps: Array
    tied: Array
    log_density: Array | None


@lru_cache(maxsize=1)
def make_reference(exact: Posterior, count: int) -> Reference:
    """What `count` draws are held against. The same posterior always gives the same one."""
    k = len(exact.names)
    rng = np.random.default_rng(SEED)
    # Coordinates fitted to the reference itself would make it look tighter than fresh draws.
    pilot = exact.draw(max(PILOT, 4 * k), rng)
    points = exact.draw(max(min(PER_DRAW * count, MOST_VALUES // k), FEWEST), rng)
    origin, triangle = _robust_whitening(pilot)
    knots = knots_of(pilot.T)
    residual_knots = knots_of(_whiten(pilot - origin, triangle))
    coordinates = Coordinates(origin, triangle, knots, residual_knots)
    gaps = np.spacing(np.median(np.abs(pilot), axis=0))
    residual_gaps = np.abs(_whiten(np.diag(gaps), triangle)).sum(axis=1)
    # The log density can cost a pass over the data for each point, so it gets fewer of them.
    some = points[: max(count, FEWEST)]
    scores, residual_scores = coordinates.scores(points)
    return Reference(
        points=points,
        coordinates=coordinates,
        scores=scores,
        residual_scores=residual_scores,
        steps=_in_sd(gaps, knots),
        residual_steps=_in_sd(residual_gaps, residual_knots),
        tied=(np.diff(np.sort(points[:FEWEST].T), axis=1) == 0).mean(axis=1) > TIED_SHARE,
        log_density=log_density_at(exact, some),
    )


def log_density_at(exact: Posterior, points: Array) -> Array | None:
    if exact.log_density is None:
        return None
    parts = np.array_split(points, -(-len(points) // POINTS_PER_CALL))
    with np.errstate(all="ignore"):
        return np.concatenate([exact.log_density(part) for part in parts])


def knots_of(series: Array) -> Array:
    """Each row's quantiles at the normal scores `KNOTS`."""
    return np.sort(series)[:, (ndtr(KNOTS) * series.shape[1]).astype(int)]


def to_scores(series: Array, knots: Array) -> Array:
    scores = np.empty(series.shape, dtype=np.float32)
    for own, values, places in zip(scores, series, knots, strict=True):
        own[:] = np.interp(values, places, KNOTS)
    return np.nan_to_num(scores, copy=False)


def _in_sd(lengths: Array, knots: Array) -> Array:
    """`lengths` over half the central 68% range, and 10 at most."""
    low, high = knots[:, np.abs(KNOTS) == 1].T
    return np.asarray(lengths / np.maximum((high - low) / 2, lengths / 10))


def _whiten(offsets: Array, triangle: Array) -> Array:
    return np.asarray(solve_triangular(triangle, offsets.T, trans="T", check_finite=False))


def _robust_whitening(points: Array) -> tuple[Array, Array]:
    """A centre and the R of a QR factorisation, with far points weighted down.

    A covariance would lose the narrow direction of a near-perfect correlation to rounding, and
    with heavy tails would describe the few farthest points.
    """
    anchor = points[np.argsort(points[:, 0])[len(points) // 2]]
    offsets, weights = points - anchor, np.ones(len(points))
    floor = np.maximum(np.spacing(np.abs(anchor)), 1e-150)
    for _ in range(3):
        centre = np.average(offsets, axis=0, weights=weights**2)
        triangle = np.linalg.qr((offsets - centre) * weights[:, None], mode="r")
        np.fill_diagonal(triangle, np.where(np.diag(triangle) == 0, floor, np.diag(triangle)))
        radius = np.linalg.norm(_whiten(offsets - centre, triangle), axis=0)
        weights = 1 / np.maximum(radius / (2 * np.median(radius) or 1), 1)
    return anchor + centre, triangle * np.sign(np.diag(triangle))[:, None]
