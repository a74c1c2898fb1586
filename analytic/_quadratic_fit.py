"""The maximum of the quadratic density's likelihood, anywhere in the region, and its profiles.

The density is linear in (a₁, a₂) / (2 + 2a₂/3), so ln L is concave there, and its level sets are
convex in (a₁, a₂) too. Along any line, and along either profile, there is therefore one maximum.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from bothways.results import Array, Estimate
from bothways.results.levels import normal_quantile
from bothways.validate.angular import A2_RANGE, largest_a1

NAMES = ["a1", "a2"]
TINY = 1e-100  # stands for a density of zero at an event, on the edge of the region
LOWEST, HIGHEST = A2_RANGE
WIDEST = largest_a1(HIGHEST)


@dataclass(frozen=True, eq=False)
class Events:
    """`powers` has the rows x and x². With q = 1 + a₁x + a₂x², ln L = Σ ln q − n ln(2 + 2a₂/3)."""

    powers: Array

    @property
    def n(self) -> int:
        return int(self.powers.shape[1])

    def log_likelihood(self, a1: float, a2: float) -> float:
        return float(np.log(self._q(a1, a2)).sum() - self.n * math.log(2 + 2 * a2 / 3))

    def score(self, a1: float, a2: float) -> Array:
        """Σ x/q and Σ x²/q − n/(3 + a₂)."""
        return np.asarray(self.powers @ (1 / self._q(a1, a2)) - [0, self.n / (3 + a2)])

    def curvature(self, a1: float, a2: float) -> Array:
        """Minus the Hessian."""
        ratios = self.powers / self._q(a1, a2)
        return np.asarray(ratios @ ratios.T - np.diag([0, self.n / (3 + a2) ** 2]))

    def best_a1(self, a2: float) -> float:
        return _peak(lambda a1: self.score(a1, a2)[0], -largest_a1(a2), largest_a1(a2))

    def best_a2(self, a1: float) -> float:
        least = abs(a1) - 1 if abs(a1) <= 2 else min(a1 * a1 / 4, HIGHEST)
        return _peak(lambda a2: self.score(a1, a2)[1], least, HIGHEST)

    def _q(self, a1: float, a2: float) -> Array:
        return np.asarray(np.maximum(1 + np.array([a1, a2]) @ self.powers, TINY))


def maximum_likelihood(events: Events) -> Estimate:
    x, square = events.powers
    if np.linalg.matrix_rank(np.column_stack([x, square - 1 / 3])) < 2 and x.min() < 0 < x.max():
        why = "These events fit equally well all along a line through the region."
        return Estimate.missing("mle", NAMES, "not_identifiable", why)

    def profile_slope(a2: float) -> float:
        a1 = events.best_a1(a2)
        along_a1, along_a2 = events.score(a1, a2)
        return float(along_a2 + abs(along_a1) * _edge_slope(a2) * (abs(a1) == largest_a1(a2)))

    a2 = _peak(profile_slope, LOWEST, HIGHEST)
    a1 = events.best_a1(a2) + 0.0
    cov = _covariance(events, a1, a2)
    return Estimate(
        kind="mle",
        names=NAMES,
        value=np.array([a1, a2]),
        cov=cov,
        ends=lambda level: _profile_intervals(events, a1, a2, normal_quantile(level) ** 2 / 2),
        raised=frozenset({"at_bound"} if np.isnan(cov).any() else ()),
    )


def _covariance(events: Events, a1: float, a2: float) -> Array:
    """On an edge, the other parameter's variance comes from the curvature along that edge."""
    curvature, cov = events.curvature(a1, a2), np.full((2, 2), np.nan)
    a1_free, a2_free = abs(a1) < largest_a1(a2), LOWEST < a2 < HIGHEST
    if a1_free and a2_free:
        return np.asarray(np.linalg.inv(curvature), dtype=float)
    if a1_free:
        cov[0, 0] = 1 / curvature[0, 0]
    elif a2_free:
        tangent = np.array([math.copysign(_edge_slope(a2), a1), 1])
        bend = 0.5 * a2**-1.5 if a2 > 1 else 0.0
        cov[1, 1] = 1 / (tangent @ curvature @ tangent + bend * abs(events.score(a1, a2)[0]))
    return cov


def _profile_intervals(events: Events, a1: float, a2: float, drop: float) -> Array:
    floor = events.log_likelihood(a1, a2) - drop

    def over_a1(value: float) -> float:
        return events.log_likelihood(value, events.best_a2(value)) - floor

    def over_a2(value: float) -> float:
        return events.log_likelihood(events.best_a1(value), value) - floor

    def end(above: Callable[[float], float], best: float, bound: float) -> float:
        return bound if above(bound) >= 0 else float(brentq(above, best, bound, xtol=1e-13))

    return np.array(
        [
            [end(over_a1, a1, -WIDEST), end(over_a1, a1, WIDEST)],
            [end(over_a2, a2, LOWEST), end(over_a2, a2, HIGHEST)],
        ]
    )


def _edge_slope(a2: float) -> float:
    return 1 / math.sqrt(max(a2, 1))


def _peak(slope: Callable[[float], float], low: float, high: float) -> float:
    """The maximum on [low, high] of a function that has only one, from its slope."""
    if slope(low) <= 0:
        return low
    if slope(high) >= 0:
        return high
    return float(brentq(lambda at: math.asinh(slope(at)), low, high, xtol=1e-14))
