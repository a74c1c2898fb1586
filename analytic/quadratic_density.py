"""Events from a quadratic density, such as the cosine of a scattering angle."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bothways.results import Array, PointEstimate, Theory
from bothways.solvers.pair import Pair, Surface
from bothways.solvers.quadrature.panels import FINE, FINE_WEIGHTS, between
from bothways.solvers.scalar import condense, in_chunks, peak
from bothways.validate.angular import A2_RANGE, AREA, coefficients, events, largest_a1
from bothways.validate.arrays import positive, random_generator, whole

NAMES = ["a1", "a2"]
LOWEST, HIGHEST = A2_RANGE
WIDEST = largest_a1(HIGHEST)
TINY = 1e-100  # stands for a density of zero at an event, on the edge of the region
GROUP = 16  # events whose densities are multiplied before one logarithm is taken
BLOCK = 4096  # events at a time; more than this are binned for quadrature
BINS, ORDER = 256, 7
LEAST_BINNED = 0.03  # q over its largest: below this, ln q is no polynomial across a bin
HALVINGS = 2.0 ** -np.arange(53)
LARGE_SAMPLE = 0.05  # the error of a₂ over 3 + a₂, below which the large-sample theory holds
NO_OPTIMUM = "These events fit equally well all along a line through the region."


def quadratic_density(x: ArrayLike) -> "EventSolution":
    """Events on [−1, 1] with density q / (2 + 2a₂/3), where q = 1 + a₁x + a₂x².

    The MLE solves the score equations, Σ x/q = 0 and Σ x²/q = n/(3 + a₂), or lies on the edge of
    the region where q ≥ 0 and a₂ ≤ 10. The prior is uniform there, so the MAP is the MLE.

    The density itself is offered as attributes of this function: `pdf(x, a1, a2)`, `cdf`,
    `generate(n, a1, a2, seed)`, `accept_reject` and `fisher_information(a1, a2, n)`.

    Returns a Solution for `a1` and `a2`.

    >>> print(bw.analytic.quadratic_density([-0.9, -0.4, 0.1, 0.5, 0.7, 0.8, 0.95]).mle)
    """
    sample = Events(events(x))
    mle = sample.mle()
    start = 0.999 * np.nan_to_num(mle.value)
    return EventSolution.solve(
        sample,
        mle,
        log_prior=-math.log(AREA),
        prior="uniform where the density is not negative and a2 ≤ 10",
        starts=start,
        quick=sample.binned(start) if len(sample.x) > BLOCK else None,
        n=len(sample.x),
        x=sample.x,
    )


@dataclass(frozen=True, eq=False)
class Events(Surface):
    """ln L = Σ ln q − n·ln(2 + 2a₂/3).

    The density is linear in (a₁, a₂) / (2 + 2a₂/3), so ln L is concave there, and its level sets
    are convex in (a₁, a₂) too. Along any line, or either profile, there is therefore one maximum.
    """

    x: Array
    box = np.array([(-WIDEST, WIDEST), A2_RANGE])

    def log_likelihood(self, points: Array) -> Array:
        return self._normalised(self._sum_of_logs, min(len(self.x), BLOCK), points)

    def score(self, a1: float, a2: float) -> Array:
        return np.asarray(self._powers @ (1 / self._q(a1, a2)) - [0, len(self.x) / (3 + a2)])

    def best_first(self, second: float) -> float:
        return _peak(lambda a1: self.score(a1, second)[0], -largest_a1(second), largest_a1(second))

    def best_second(self, first: float) -> float:
        least = abs(first) - 1 if abs(first) <= 2 else min(first * first / 4, HIGHEST)
        while largest_a1(least) < abs(first) <= WIDEST:  # rounding left it just outside
            least += math.ulp(1 + abs(least))
        return _peak(lambda a2: self.score(first, a2)[1], least, HIGHEST)

    def mle(self) -> PointEstimate:
        x, square = self._powers
        rank = np.linalg.matrix_rank(np.column_stack([x, square - 1 / 3]))
        if rank < 2 and x.min() < 0 < x.max():
            return PointEstimate.missing("mle", NAMES, "not_identifiable", NO_OPTIMUM)

        def profile_slope(a2: float) -> float:
            a1 = self.best_first(a2)
            along_a1, along_a2 = self.score(a1, a2)
            return float(along_a2 + abs(along_a1) * _edge_slope(a2) * (abs(a1) == largest_a1(a2)))

        a2 = _peak(profile_slope, LOWEST, HIGHEST)
        a1 = self.best_first(a2) + 0.0
        steps = np.full(2, (3 + a2) / math.sqrt(len(x)))
        return self.optimum(NAMES, np.array([[a1, a2]]), steps, cov=self._covariance(a1, a2))

    def binned(self, best: Array) -> Callable[[Array], Array]:
        """ln L wherever the posterior has mass, at a cost that does not grow with n.

        Within a narrow bin ln q is a polynomial to rounding error, unless q nearly vanishes there.
        """
        n = len(self.x)
        nodes, (weights,) = condense(self.x, np.ones((1, n)), BINS, ORDER)
        powers = np.vander(nodes, 3, increasing=True).T
        negligible = self.log_likelihood(best)[0] - 1000 - 0.05 * n

        def sum_of_logs(terms: Array) -> Array:
            q = np.abs(terms @ powers)
            total, norm = np.log(q) @ weights, n * np.log(2 + 2 * terms[:, 2] / 3)
            vanishes = q.min(axis=1) < LEAST_BINNED * np.abs(terms).sum(axis=1)
            if (unsafe := vanishes & ~(total - norm < negligible)).any():
                total[unsafe] = self._sum_of_logs(terms[unsafe])
            return np.asarray(total)

        return lambda points: self._normalised(sum_of_logs, len(nodes), points)

    @cached_property
    def _powers(self) -> Array:
        return np.array([self.x, self.x**2])

    @cached_property
    def _padded(self) -> Array:
        """Rows (1, x, x²). Events at 0, where q = 1, fill the last group."""
        return np.vander(np.pad(self.x, (0, -len(self.x) % GROUP)), 3, increasing=True)

    def _q(self, a1: float, a2: float) -> Array:
        return np.asarray(np.maximum(1 + np.array([a1, a2]) @ self._powers, TINY))

    def _sum_of_logs(self, terms: Array) -> Array:
        """Σ ln q, at rows (1, a₁, a₂)."""
        total = np.zeros(len(terms))
        for first in range(0, len(self.x), BLOCK):
            q = self._padded[first : first + BLOCK] @ terms.T
            total += np.log(np.abs(q.reshape(GROUP, -1, len(terms)).prod(axis=0))).sum(axis=0)
        return total

    def _normalised(
        self, sum_of_logs: Callable[[Array], Array], width: int, points: Array
    ) -> Array:
        points = np.atleast_2d(points)
        result = np.full(len(points), -np.inf)
        if (inside := allowed(points)).any():
            terms = np.column_stack([np.ones(inside.sum()), points[inside]])
            norm = len(self.x) * np.log(2 + 2 * terms[:, 2] / 3)
            with np.errstate(divide="ignore"):
                result[inside] = in_chunks(sum_of_logs, terms, width) - norm
        return result

    def _covariance(self, a1: float, a2: float) -> Array:
        """On an edge, the other parameter's variance comes from the curvature along that edge."""
        ratios, cov = self._powers / self._q(a1, a2), np.full((2, 2), np.nan)
        curvature = ratios @ ratios.T - np.diag([0, len(self.x) / (3 + a2) ** 2])
        a1_free, a2_free = abs(a1) < largest_a1(a2), LOWEST < a2 < HIGHEST
        if a1_free and a2_free:
            return np.asarray(np.linalg.inv(curvature), dtype=float)
        if a1_free:
            cov[0, 0] = 1 / curvature[0, 0]
        elif a2_free:
            tangent = np.array([math.copysign(_edge_slope(a2), a1), 1])
            bend = 0.5 * a2**-1.5 if a2 > 1 else 0.0
            cov[1, 1] = 1 / (tangent @ curvature @ tangent + bend * abs(self.score(a1, a2)[0]))
        return cov


def allowed(points: Array) -> Any:
    """Whether each row (a₁, a₂) is in the region."""
    a1, a2 = points.T
    limit = np.where(a2 <= 1, 1 + a2, 2 * np.sqrt(np.abs(a2)))
    return (np.abs(a1) <= limit) & (a2 <= HIGHEST)


def _edge_slope(a2: float) -> float:
    return 1 / math.sqrt(max(a2, 1))


def _peak(slope: Callable[[float], float], low: float, high: float) -> float:
    """Begin away from the edges, where the slope can be all but infinite."""
    return peak(slope, max(low, min(0, high)), (high - low) / 16, (low, high))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EventSolution(Pair):
    x: Array

    def _at_truth(self, values: Array, estimator: str) -> Theory | None:
        """The large-sample limit, where that holds: far from the edge, with small errors."""
        information = fisher_information(values[0], values[1], self.n)
        if not np.isfinite(information).all():
            return None
        cov = np.linalg.inv(information)
        angles = np.linspace(0, 2 * np.pi, 64)
        ring = values + 3 * (np.linalg.cholesky(cov) @ [np.cos(angles), np.sin(angles)]).T
        variance = np.diag(cov)
        if not allowed(ring).all() or np.sqrt(variance[1]) > LARGE_SAMPLE * (3 + values[1]):
            return None
        # To order 1/n, (a₁, a₂) / (3 + a₂) is unbiased, and the bias is from that map's bend.
        bias = cov[1] / (3 + values[1])
        return Theory(
            names=NAMES,
            mean=values + bias,
            bias=bias if estimator != "posterior" else np.full(2, np.nan),
            spread=np.sqrt(variance),
            mse=variance,
            bound=variance,
            exact=False,
        )


@dataclass(frozen=True, eq=False)
class Trials:
    """Points thrown uniformly into a box as high as the density's peak, `ceiling`."""

    x: Array
    height: Array
    accepted: NDArray[np.bool_]
    ceiling: float

    @property
    def events(self) -> Array:
        return self.x[self.accepted]


def pdf(x: ArrayLike, a1: float, a2: float) -> Array:
    a1, a2 = coefficients(a1, a2)
    x = np.asarray(x, dtype=float)
    inside = np.clip(x, -1, 1)
    density = np.maximum(1 + inside * (a1 + a2 * inside), 0) / (2 + 2 * a2 / 3)
    return np.where(np.abs(x) > 1, 0.0, density)


def cdf(x: ArrayLike, a1: float, a2: float) -> Array:
    a1, a2 = coefficients(a1, a2)
    x = np.clip(np.asarray(x, dtype=float), -1, 1)
    area = (x + 1) * (1 + a1 * (x - 1) / 2 + a2 * (x * x - x + 1) / 3)
    return np.asarray(np.clip(area / (2 + 2 * a2 / 3), 0, 1))


def accept_reject(
    n: int, a1: float, a2: float, seed: int | np.random.Generator | None = None
) -> Trials:
    """Every trial up to the one that gives the nth event. A point under the density is kept."""
    n, (a1, a2) = whole("n", n, least=1), coefficients(a1, a2)
    rng = seed if isinstance(seed, np.random.Generator) else random_generator(seed)
    ceiling = float(pdf([-1, 1, _vertex(a1, a2)], a1, a2).max())
    points = np.empty((0, 2))
    while len(hits := np.flatnonzero(points[:, 1] < pdf(points[:, 0], a1, a2))) < n:
        count = int(2.2 * ceiling * (n - len(hits))) + 20
        points = np.vstack([points, rng.uniform([-1, 0], [1, ceiling], (count, 2))])
    x, height = points[: hits[n - 1] + 1].T
    return Trials(x, height, height < pdf(x, a1, a2), ceiling)


def generate(n: int, a1: float, a2: float, seed: int | np.random.Generator | None = None) -> Array:
    """n events, by accept-reject."""
    return accept_reject(n, a1, a2, seed).events


def fisher_information(a1: float, a2: float, n: float = 1) -> Array:
    """n·∫ s·sᵀ·density, for the score s = (x/q, x²/q − 1/(3 + a₂)) of one event.

    It is infinite on the edge of the region, where the density touches zero.
    """
    n, (a1, a2) = positive("n", n), coefficients(a1, a2)
    if abs(a1) >= largest_a1(a2):
        return np.full((2, 2), np.inf)
    # q can nearly vanish at an end or at its vertex, so the panels close in on those.
    places, steps = [-1, 1, _vertex(a1, a2)], np.append(-HALVINGS, HALVINGS)
    edges = np.unique(np.clip(np.add.outer(places, steps), -1, 1))
    x, weights = between(edges[:-1], edges[1:], FINE), np.outer(np.diff(edges), FINE_WEIGHTS)
    q = np.maximum(1 + x * (a1 + a2 * x), np.finfo(float).eps)
    score = np.array([x / q, x**2 / q - 1 / (3 + a2)]).reshape(2, -1)
    return np.asarray(n * (score * (weights * q).ravel()) @ score.T / (2 + 2 * a2 / 3))


def _vertex(a1: float, a2: float) -> float:
    return -a1 / (2 * a2) if a2 else 0.0


vars(quadratic_density).update(
    pdf=pdf,
    cdf=cdf,
    generate=generate,
    accept_reject=accept_reject,
    fisher_information=fisher_information,
)
