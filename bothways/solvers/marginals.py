"""One quantity's distribution, as a weighted sum of points or of other distributions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bothways.results import Array, Marginal
from bothways.solvers.laws import Independent
from bothways.solvers.quadrature.panels import zero_densities
from bothways.solvers.scalar import in_chunks

type Curve = Callable[[Array], Array]

MOST_STEPS = 200  # of a search for a quantile: enough to bisect across every float
SETTLED = 1e-5  # in normal score; Newton's last step squares it
UNSEEN = 1e-9  # as a share of a tail: the lightest parts, which together cannot move its quantile
MOST_TERMS = 200_000  # points times parts, past which a cdf is interpolated
FIRST_KNOTS = 24
SCORE_ERROR = 1e-5  # of an interpolated cdf, before its last halving
LAST_DIGITS = 1e-15  # of a cdf near 1


@dataclass(frozen=True, eq=False)
class Atoms:
    """A discrete distribution. `pdf` is the probability of each of the sorted `values`."""

    values: Array
    masses: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Atoms":
        distinct, which = np.unique(values, return_inverse=True)
        return cls(distinct.astype(float), np.bincount(which, weights) / weights.sum())

    @cached_property
    def _below(self) -> Array:
        below = np.append(0, np.cumsum(self.masses))
        return np.asarray(below / below[-1])

    def pdf(self, x: Any) -> Any:
        index = np.minimum(np.searchsorted(self.values, x), len(self.values) - 1)
        return np.where(self.values[index] == x, self.masses[index], 0.0)

    def cdf(self, x: Any) -> Any:
        return np.where(np.isnan(x), np.nan, self._below[np.searchsorted(self.values, x, "right")])

    def ppf(self, q: Any) -> Any:
        q = np.asarray(q, dtype=float)
        index = np.where(q < 1, np.searchsorted(self._below[1:], q), -1)
        return np.where((q >= 0) & (q <= 1), self.values[index], np.nan)


@dataclass(frozen=True, eq=False)
class Blend:
    """A few distributions of any kind, in these `shares`."""

    shares: Array
    parts: Sequence[Marginal]

    def pdf(self, x: Any) -> Any:
        return np.tensordot(self.shares, [part.pdf(x) for part in self.parts], 1)

    def cdf(self, x: Any) -> Any:
        return np.minimum(np.tensordot(self.shares, [part.cdf(x) for part in self.parts], 1), 1)

    def ppf(self, q: Any) -> Any:
        from scipy.optimize.elementwise import find_root

        each = np.array([part.ppf(q) for part in self.parts])
        low, high, q = each.min(axis=0), each.max(axis=0), np.asarray(q, dtype=float)
        with zero_densities():
            found = find_root(lambda x, own: self.cdf(x) - own, (low, high), args=(q,)).x
        return np.where((q > 0) & (q < 1) & ~np.isnan(found), found, np.where(q < 0.5, low, high))


@dataclass(frozen=True, eq=False)
class Mixed:
    """A part for each of `weights`: `parts` has one column."""

    weights: Array
    parts: Independent

    def pdf(self, x: Any) -> Any:
        return self._average(self.parts.pdf, x)

    def cdf(self, x: Any) -> Any:
        if np.size(x) > 4 * FIRST_KNOTS and np.size(x) * len(self.weights) > MOST_TERMS:
            return interpolated_cdf(self._cdf, self.pdf, np.asarray(x, dtype=float))
        return self._cdf(x)

    def ppf(self, q: Any) -> Any:
        return quantiles(self.weights, self.parts, np.ravel(q)).reshape(np.shape(q))

    @zero_densities()
    def _average(self, function: Any, x: Any) -> Any:
        points = np.ravel(x).astype(float)
        averages = in_chunks(lambda some: self.weights @ function(some), points, len(self.weights))
        return averages.reshape(np.shape(x))

    def _cdf(self, x: Any) -> Any:
        return np.minimum(self._average(self.parts.cdf, x), 1.0)


@zero_densities()
def interpolated_cdf(cdf: Curve, pdf: Curve, given: Array, error: float = SCORE_ERROR) -> Array:
    """Cubics in the normal score between some of the points, with more until they agree."""
    x, back = np.unique(given, return_inverse=True)
    score, slope = np.full((2, len(x)), np.nan)

    def measure(rows: Any) -> None:
        score[rows] = special.ndtri(cdf(x[rows]))
        slope[rows] = pdf(x[rows]) / _normal_pdf(score[rows])

    def cubic(left: Any, right: Any, rows: Any) -> Array:
        width, rise = x[right] - x[left], score[right] - score[left]
        t = (x[rows] - x[left]) / width
        bow = (1 - t) * (width * slope[left] - rise) - t * (width * slope[right] - rise)
        return np.asarray(score[left] + t * rise + t * (1 - t) * bow)

    knots = np.unique(np.linspace(0, len(x) - 1, FIRST_KNOTS).astype(int))
    measure(knots)
    left, right = knots[:-1], knots[1:]
    while (wide := right - left > 1).any():
        left, right = left[wide], right[wide]
        middle = np.clip(np.searchsorted(x, x[left] / 2 + x[right] / 2), left + 1, right - 1)
        measure(middle)
        knots, digits = np.union1d(knots, middle), LAST_DIGITS / _normal_pdf(score[middle])
        allowed = error + np.where(score[middle] > 0, digits, 0)
        wrong = ~(np.abs(cubic(left, right, middle) - score[middle]) < allowed)
        wrong &= score[left] != score[right]
        left, right = np.append(left[wrong], middle[wrong]), np.r_[middle[wrong], right[wrong]]
    rest = np.setdiff1d(np.arange(len(x)), knots)
    left, right = knots[np.searchsorted(knots, rest) - np.array([[1], [0]])]
    score[rest] = np.fmin(np.fmax(cubic(left, right, rest), score[left]), score[right])
    return np.asarray(special.ndtr(score)[back].reshape(given.shape))


@zero_densities()
def quantiles(weights: Array, parts: Independent, q: Array) -> Array:
    """A row of quantiles for each column of `parts`, by Newton's method within a bracket.

    It works on the normal score of the cdf against an unbounded form of x, which is nearly a line.
    """
    q = np.asarray(q, dtype=float)
    if len(weights) == 1:
        return np.asarray(parts.ppf(q[:, None]).T)
    (low, high), inside = parts.support, (q > 0) & (q < 1)
    order = np.argsort(weights)
    used = order[np.cumsum(weights[order]) > UNSEEN * np.minimum(q, 1 - q)[inside].min(initial=1)]
    weights, numbers = weights[used] / weights[used].sum(), [own[used] for own in parts.numbers]
    centre, spread = type(parts)(*numbers).extent()
    # Means of absolute values, which a faint and far tail does not upset.
    middle = centre[-1] + weights @ (centre - centre[-1])
    scale = np.hypot(1.25 * weights @ np.abs(centre - middle), weights @ spread)
    start = _unbounded(middle, low, high)
    column, which = (own.ravel() for own in np.indices((parts.size, len(q))))
    target = special.ndtri(np.where(inside, q, 0.5))[which]
    stride = np.minimum(scale / _value(start, low, high)[1], np.inf if np.isinf(low) else 2)[column]
    y = start[column] + stride * target
    under, over, rows = np.full(len(y), -np.inf), np.full(len(y), np.inf), np.arange(len(y))

    def measure(some: Any) -> Array:
        own = type(parts)(*(number[:, column[some]] for number in numbers))
        x, slope = _value(y[some], low, high)
        return np.column_stack([weights @ own.cdf(x), weights @ own.pdf(x) * slope])

    for _ in range(MOST_STEPS):
        cdf, pdf = in_chunks(measure, rows, len(weights)).T
        score, here = special.ndtri(np.minimum(cdf, 1)), y[rows]
        miss = score - target[rows]
        under[rows] = np.where(miss < 0, here, under[rows])
        over[rows] = np.where(miss < 0, over[rows], here)
        newton = here - np.clip(miss * _normal_pdf(score) / pdf, -stride[rows], stride[rows])
        halfway = np.clip(
            under[rows] / 2 + over[rows] / 2, here - stride[rows], here + stride[rows]
        )
        settled = np.abs(miss) < SETTLED + LAST_DIGITS / _normal_pdf(target[rows]) * (score > 0)
        bracketed = (under[rows] < newton) & (newton < over[rows])
        y[rows] = np.where(bracketed, newton, np.where(settled, here, halfway))
        stride[rows] *= 2
        rows = rows[~settled & (y[rows] != here)]
        if not len(rows):
            break
    ends = np.where(q == 0, low, np.where(q == 1, high, np.nan))
    return np.where(inside, _value(y, low, high)[0].reshape(parts.size, -1), ends)


def _unbounded(x: Array, low: float, high: float) -> Any:
    return x if np.isinf(low) else np.log(x) if np.isinf(high) else special.logit(x)


def _value(y: Array, low: float, high: float) -> tuple[Any, Any]:
    """The inverse of `_unbounded`, and its slope."""
    if np.isinf(low):
        return y, 1.0
    x = np.exp(y) if np.isinf(high) else special.expit(y)
    return x, x if np.isinf(high) else x * special.expit(-y)


def _normal_pdf(score: Any) -> Any:
    return np.exp(-score * score / 2) / np.sqrt(2 * np.pi)
