"""The integral of a density from draws of it, by bridge sampling (Meng and Wong 1996).

Half of each chain fits a Gaussian. The other half, and draws of that Gaussian, then give the ratio
of the two integrals. The density is first made symmetric about the Gaussian's mean, which removes
its skew and keeps its integral (Meng and Schilling 2002).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq
from scipy.special import expit

from bothways.diagnostics.mixing import autocorrelation_time
from bothways.inference.discrete.grid import at_values
from bothways.inference.model.density import Density, Mask
from bothways.inference.model.transforms import unwrapped
from bothways.results import Array

# Draws of the Gaussian for each one of the density: they cost less, and are independent.
PROPOSALS = 4
# How far the correlations may be pulled towards zero. With many parameters they are mostly noise.
SHRINKAGES = (1e-12, 0.01, 0.1, 0.5, 1.0)
# An error in ln Z above this rests on a few draws, and is itself too uncertain to be stated.
MOST_ERROR = 0.25
# Past this many e-folds, a ratio of densities counts as zero or infinite.
DECISIVE = 700.0


class Bridge(NamedTuple):
    """`error` is infinite if the draws and the Gaussian hardly overlap."""

    log_integral: float
    error: float


class _Gaussian(NamedTuple):
    """`root` is the Cholesky factor of the correlations."""

    mean: Array
    sd: Array
    root: Array

    def logpdf(self, points: Array) -> Array:
        z = solve_triangular(self.root, ((points - self.mean) / self.sd).T, lower=True)
        volume = np.log(self.sd * np.diag(self.root) * math.sqrt(2 * math.pi)).sum()
        return np.asarray(-np.square(z).sum(axis=0) / 2 - volume)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        z = rng.standard_normal((count, len(self.mean)))
        return np.asarray(self.mean + self.sd * (z @ self.root.T))


def bridge(density: Density, draws: Array, rng: np.random.Generator) -> Bridge:
    """`draws` is (chain, draw, parameter), of the parameters as written. Whole ones are summed."""
    angles, half = unwrapped(density.graphs.transforms), draws.shape[1] // 2
    density = density.with_transforms(angles) if angles else density
    first = draws[:, :half].reshape(-1, draws.shape[2])
    points, usable = _coordinates(density, first)
    if not usable.any() or not (np.ptp(points[usable], axis=0) > 0).all():
        return Bridge(math.nan, math.inf)
    gaussian, whole = _best_gaussian(points[usable]), _whole(density)
    seen = first[usable]

    def log_ratios(values: Array, points: Array) -> Array:
        """Discrete values are proposed as often as they were `seen`."""
        each, rows = at_values(density, values)[0], np.arange(len(points))
        costs = [each(own, rows)[0] for own in (points, 2 * gaussian.mean - points)]
        logs = np.logaddexp(*np.where(np.isnan(costs), -np.inf, np.negative(costs))) - math.log(2)
        return np.asarray(
            logs - gaussian.logpdf(points) - _log_shares(seen[:, whole], values[:, whole])
        )

    every = draws.reshape(-1, draws.shape[2])
    points, usable = _coordinates(density, every)
    # A draw that was rounded on to a bound lies beyond the Gaussian's reach.
    of_draws = np.full(len(every), np.inf)
    of_draws[usable] = log_ratios(every[usable], points[usable])
    count = PROPOSALS * (len(every) - len(first))
    of_proposals = log_ratios(seen[rng.integers(len(seen), size=count)], gaussian.draw(count, rng))
    chains = of_draws.reshape(len(draws), -1)
    return _balance(chains[:, :half], chains[:, half:], of_proposals)


def _balance(of_fitted: Array, of_draws: Array, of_proposals: Array) -> Bridge:
    """From the logs of density/proposal. The error is Frühwirth-Schnatter's (2004)."""
    if not np.isfinite(centre := float(np.median(of_draws))):
        return Bridge(math.nan, math.inf)
    ours, theirs = (np.clip(own - centre, -DECISIVE, DECISIVE) for own in (of_draws, of_proposals))
    share = math.log(ours.size / _time(expit(-ours)) / theirs.size)

    def terms(shift: float) -> tuple[Array, Array]:
        """The chances that each point came from the other side."""
        return expit(shift - share - ours), expit(theirs - shift + share)

    def excess(shift: float) -> float:
        first, second = terms(shift)
        return float(math.exp(share) * first.mean() - second.mean())

    shift = brentq(excess, -2 * DECISIVE, 2 * DECISIVE, xtol=1e-10)
    first, second = terms(shift)
    if not first.mean() > 0 < second.mean():
        return Bridge(math.nan, math.inf)
    # A half that missed a tail is both off and too sure of itself. The other half shows that.
    other = expit(shift - share - (of_fitted - centre))
    spread = max(_time(own) * own.var() for own in (first, other)) / first.mean() ** 2
    error = math.sqrt(spread / first.size + second.var() / second.mean() ** 2 / second.size)
    return Bridge(centre + shift, error if error < MOST_ERROR else math.inf)


def _time(series: Array) -> float:
    """Draws per effective draw. Times below 1 are measured too poorly to take credit for."""
    return max(float(autocorrelation_time(series)[0]), 1.0)


def _best_gaussian(points: Array) -> _Gaussian:
    """With the shrinkage that best predicts one half of the points from the other."""
    trial, test = np.array_split(points, 2)
    scores = [_gaussian(trial, own).logpdf(test).mean() for own in SHRINKAGES]
    return _gaussian(points, SHRINKAGES[int(np.argmax(scores))])


def _gaussian(points: Array, shrinkage: float) -> _Gaussian:
    mean, sd = points.mean(axis=0), points.std(axis=0)
    sd = np.where(sd > 0, sd, 1.0)
    z = (points - mean) / sd
    correlation = (1 - shrinkage) * z.T @ z / len(z) + shrinkage * np.eye(len(sd))
    return _Gaussian(mean, sd, np.linalg.cholesky(correlation))


def _coordinates(density: Density, values: Array) -> tuple[Array, Mask]:
    each, continuous = at_values(density, values)
    points = each.coordinates(continuous, np.arange(len(values)))
    return points, np.isfinite(points).all(axis=1)


def _whole(density: Density) -> Mask:
    view = density.all_parameters
    sizes = [math.prod(shape) for shape in view.shapes]
    return np.repeat([rv in density.graphs.parts.discrete for rv in view.variables], sizes)


def _log_shares(seen: Array, values: Array) -> Array | float:
    """Of each row of `values` among those `seen`."""
    if not seen.shape[1]:
        return 0.0
    kinds = np.unique(np.vstack([seen, values]), axis=0, return_inverse=True)[1].ravel()
    counts = np.bincount(kinds[: len(seen)], minlength=kinds.max() + 1)[kinds[len(seen) :]]
    return np.log(counts / len(seen), out=np.full(len(values), -np.inf), where=counts > 0)
